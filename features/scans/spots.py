"""Join hot pixels into spots, each with an id that lasts."""

import hashlib

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.ids import among, positions
from firesift.core.scans import SATURATED_MEGAWATTS, SPOT_LASTS, SPOT_TYPES
from firesift.core.tables import as_table
from firesift.features.linking import connected
from firesift.features.scans.neighbours import Neighbourhoods, Timeline

# Several satellites see a fire within this time. The strongest of them counts, and never their sum.
_ONE_ROUND = pd.Timedelta(minutes=9)


def unseen(stored: pd.DataFrame, pixels: pd.DataFrame) -> pd.DataFrame:
    """In order of time. Two sources round a pixel's place differently."""
    pixels = pixels.sort_values(["acquired_at", "satellite", "latitude", "longitude"])
    both = pd.concat([stored[pixels.columns], pixels]).drop(columns="frp")
    is_copy = both.round({"longitude": 2, "latitude": 2}).duplicated().to_numpy()
    return pixels[~is_copy[len(stored) :]].reset_index(drop=True)


def with_spots(
    stored: pd.DataFrame, new: pd.DataFrame, spots: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The new pixels with `spot` and `is_fresh`, and the spots with any that have run together."""
    scans = pd.concat([stored, new], ignore_index=True)
    near, minute = Neighbourhoods(scans, new), schema.minutes(new)
    timeline = Timeline(near.cell, schema.minutes(scans)[near.row])
    start, end = timeline.span(near.asked_cell, minute - SPOT_LASTS.days * 1440, minute)
    is_fresh, own = end - start == 1, np.arange(len(stored), len(scans))
    # Each pixel joins one neighbour of its own scan, one of the scan before, and its stored spot.
    beside = near.row[timeline.first_things(end - 1)]
    before = near.row[timeline.first_things(end[~is_fresh] - 2)]
    spot = positions(current_ids(spots, stored["spot"]), spots["id"])
    known = np.flatnonzero(spot >= 0)
    group = connected(
        len(scans) + len(spots),
        np.concatenate([own, own[~is_fresh], known]),
        np.concatenate([beside, before, len(scans) + spot[known]]),
    )

    # The id that people may know lives on.
    ranked = spots.assign(group=group[len(scans) :]).sort_values(["raised_at", "first_seen", "id"])
    ids = ranked.drop_duplicates("group").set_index("group")["id"]
    firsts = new.set_axis(group[own])
    firsts = firsts[~firsts.index.duplicated() & ~firsts.index.isin(ids.index)]
    ids = pd.concat([ids, _new_ids(firsts)])
    winner = ids.reindex(group[len(scans) :]).set_axis(spots.index)
    spots = spots.assign(part_of=winner.where(winner != spots["id"]).fillna(spots["part_of"]))
    spots = spots.assign(part_of=current_ids(spots, spots["part_of"]))
    return new.assign(spot=ids.reindex(group[own]).array, is_fresh=is_fresh), spots


def current_ids(spots: pd.DataFrame, ids: pd.Series) -> pd.Series:
    whole = spots["part_of"].array.take(positions(ids, spots["id"]), allow_fill=True)
    return pd.Series(pd.Series(whole, ids.index).fillna(ids))


def _new_ids(firsts: pd.DataFrame) -> pd.Series:
    """Of the form that fires have, since a fire keeps it."""
    pixels = schema.detection_ids(firsts).tolist()
    hashes = [hashlib.sha256(pixel.encode()).hexdigest()[:8] for pixel in pixels]
    days = firsts["acquired_at"].dt.strftime("%Y%m%d-")
    return pd.Series(days.astype("str") + pd.Series(hashes, firsts.index, "str"))


def power_by_scan(scans: pd.DataFrame, of: str) -> pd.DataFrame:
    """One row for a scan and a value of the column `of`, by time, at its strongest pixel."""
    scans = scans.assign(frp=scans["frp"].fillna(SATURATED_MEGAWATTS))
    by_scan = scans.sort_values("frp", ascending=False, kind="stable").groupby(
        ["acquired_at", of, "satellite"]
    )
    return by_scan.agg({"longitude": "first", "latitude": "first", "frp": "sum"}).reset_index()


def latest_power(passes: pd.DataFrame, of: str) -> pd.DataFrame:
    """By the column `of`: the strongest of the last round of scans, with that round's time."""
    newest = passes.groupby(of)["acquired_at"].transform("max")
    latest = passes.assign(acquired_at=newest)[passes["acquired_at"] >= newest - _ONE_ROUND]
    return latest.sort_values("frp").groupby(of)[["acquired_at", "satellite", "frp"]].last()


def brought_up_to_date(
    spots: pd.DataFrame, scans: pd.DataFrame, raised_at: pd.Series
) -> pd.DataFrame:
    """`scans` are the latest of the spots that have changed. `raised_at` is by their ids."""
    passes = power_by_scan(scans, "spot")
    # Each scan is a spot of its own, to be joined with the rest as stored parts are.
    parts = passes.assign(
        id=passes["spot"],
        **dict.fromkeys(("first_seen", "last_seen"), passes["acquired_at"]),
        peak_frp=passes["frp"],
        origin_longitude=passes["longitude"],
        origin_latitude=passes["latitude"],
        raised_at=raised_at.reindex(passes["spot"]).array,
    )
    stored = spots.assign(id=spots["part_of"].fillna(spots["id"]))
    parts = pd.concat([stored[among(stored["id"], passes["spot"])], as_table(parts, SPOT_TYPES)])
    by_age = parts.sort_values("first_seen", kind="stable").groupby("id")
    by_power = parts.sort_values("peak_frp", ascending=False, kind="stable").groupby("id")
    changed = by_age[["first_seen", "origin_longitude", "origin_latitude"]].first()
    changed = changed.join(by_power[["peak_frp", "longitude", "latitude", "satellite"]].first())
    changed = changed.assign(
        last_seen=by_age["last_seen"].max(), raised_at=by_age["raised_at"].min()
    )
    changed = changed.assign(frp=latest_power(passes, "spot")["frp"]).reset_index()
    kept = spots[~among(spots["id"], changed["id"])]
    return pd.concat([kept, as_table(changed, SPOT_TYPES)], ignore_index=True)
