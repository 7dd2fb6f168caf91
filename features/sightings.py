"""What photos of fire amount to: which count, which are news, and which events they confirm."""

import os
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import shapely
from shapely.affinity import scale

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, in_space
from firesift.core.fires import ACTIVE_HOURS, BEFORE_AN_EVENT, LINK_KM

FRAMES_IN_A_ROW = 3
SAME_PLACE_KM = 1.0
SAME_PLACE_FOR = timedelta(hours=12)
SAME_FOLDER_FOR = timedelta(hours=1)


def sightings(rows: pd.DataFrame) -> pd.Series:
    """Which rows, given in order of time, are stills of fire or in a long enough run of frames."""
    is_fire = rows["class"] == "fire"
    run = (is_fire.ne(is_fire.shift()) | rows["path"].ne(rows["path"].shift())).cumsum()
    is_long = is_fire.groupby(run).transform("size") >= FRAMES_IN_A_ROW
    return is_fire & (is_long | rows["seconds"].isna())


def at_new_places(rows: pd.DataFrame, told: pd.DataFrame) -> pd.DataFrame:
    """The surest photo of each place that no photo in `told` showed. Both tables need a `time`."""
    both = pd.concat([told, rows.sort_values("p_fire", ascending=False, kind="stable")])
    points, times = in_space(*schema.coordinates(both)), both["time"].to_numpy("datetime64[s]")
    kept = list(range(len(told)))
    for at in range(len(told), len(both)):
        near = np.linalg.norm(points[kept] - points[at], axis=1) <= SAME_PLACE_KM
        recent = np.abs(times[kept] - times[at]) <= np.timedelta64(SAME_PLACE_FOR)
        if not (near & recent).any():
            kept.append(at)
    return both.iloc[kept[len(told) :]]


def in_new_folders(rows: pd.DataFrame, told: pd.DataFrame) -> pd.DataFrame:
    """Photos from folders with no recent photo in `told`. A folder stands for a camera."""
    rows, told = (
        each.assign(folder=each["path"].map(os.path.dirname).astype("str")).sort_values("time")
        for each in (rows, told)
    )
    earlier = told[["folder", "time"]].assign(was_told=True)
    near = pd.merge_asof(
        rows, earlier, "time", by="folder", tolerance=SAME_FOLDER_FOR, direction="nearest"
    )
    return rows[near["was_told"].isna().to_numpy()]


def with_confirmations(events: pd.DataFrame, photos: pd.DataFrame) -> pd.DataFrame:
    """Add `confirmed`, and `confirmed_by`: the id of the first photo of fire at the event."""
    seen = photos[photos["sighting"]].dropna(subset=["acquired_at", "longitude"])
    seen = seen.sort_values(["acquired_at", "id"])
    longitude, latitude = schema.coordinates(seen)

    def first_photo(event: Mapping[Any, Any]) -> str | None:
        start = event["first_seen"] - BEFORE_AN_EVENT
        during = seen["acquired_at"].between(
            start, event["last_seen"] + timedelta(hours=ACTIVE_HOURS)
        )
        narrowing = np.cos(np.radians(event["latitude"]))
        near = shapely.dwithin(
            scale(event["geometry"], narrowing, origin=(0, 0)),
            shapely.points(longitude * narrowing, latitude),
            LINK_KM / KM_PER_DEGREE,
        )
        return next(iter(seen["id"][during & near]), None)

    found = list(map(first_photo, events.to_dict("records"))) if len(seen) else None
    by = pd.Series(found, events.index, "str")
    return events.assign(confirmed=by.notna(), confirmed_by=by)
