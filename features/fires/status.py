"""Whether each fire still burns. It is called no longer seen only on evidence.

That takes later overpasses that were really read, by a sensor as sharp as the one that saw the
fire, over all of it and its surroundings, with no heat there of any class.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, Floats, Grid, Ints
from firesift.core.fires import LINK_DAYS, LINK_KM, UNSEEN_HOURS, WATCHED_FOR, Status
from firesift.core.ids import positions
from firesift.core.sensors import sensor_values
from firesift.core.watch import BLIND_AFTER, DELIVERY_DELAY, Watch
from firesift.features.distances import Shapes, shapes_within

Mask = NDArray[np.bool_]
# Times are in minutes.
_MINUTE = timedelta(minutes=1)
_UNSEEN = UNSEEN_HOURS * 60
_QUIET = _UNSEEN - DELIVERY_DELAY // _MINUTE
_BLIND = BLIND_AFTER // _MINUTE
_ONE_ROUND_OF_OVERPASSES = 3 * 60
# Heat in the same or the next cell as one of a fire's pixels is on the fire.
_GRID = Grid(0.8)
_MINUTES_PER_CELL = 2**27
# How far a fire may have gone while nothing watched it.
_KM_PER_BLIND_DAY = 3
_MOST_KM_WHILE_BLIND = 15


def statuses(
    fires: pd.DataFrame,
    members: pd.DataFrame,
    heat: pd.DataFrame,
    watches: Sequence[Watch],
    now: datetime,
    scored_until: datetime,
) -> NDArray[np.str_]:
    """`heat` has all detections, of any class, from the fires' last sight on."""
    seen = schema.minutes(fires[["last_seen"]].set_axis(["acquired_at"], axis=1))
    end = np.minimum(seen + WATCHED_FOR // _MINUTE, now.timestamp() // 60).astype(np.int64)
    read_end = np.minimum(end, scored_until.timestamp() // 60).astype(np.int64)
    fire_of_member = positions(members["event_id"], fires["id"])
    hot = np.maximum(seen, _last_heat(members, fire_of_member, heat, read_end))
    sharpest = np.full(len(fires), np.inf)
    np.minimum.at(sharpest, fire_of_member, sensor_values(members, "pixel_km"))

    shapes = _surroundings(fires["geometry"].to_numpy(object), watches)
    looks = _looks(shapes, sharpest, watches, seen, hot, read_end)
    quiet = looks[looks["watched"] >= _QUIET]
    is_quiet = _are_covered(shapes, quiet)
    missed = quiet.groupby("fire")["missed"].min().reindex(range(len(fires))).to_numpy()
    may_have_moved = _has_heat_within_reach(fires, heat, missed, seen, read_end)
    at_edge = ~np.isnan(missed) & ~_are_covered(shapes, looks[looks["watched"] > 0])

    watched = looks.groupby("fire")["watched"].max().reindex(range(len(fires)), fill_value=0)
    is_blind = (end - hot - watched.to_numpy() > _BLIND) | (
        end - hot > LINK_DAYS * schema.MINUTES_PER_DAY
    )
    is_still_hot = (hot > seen + _ONE_ROUND_OF_OVERPASSES) & (end - seen > _UNSEEN)
    return np.select(
        [is_quiet & ~may_have_moved, at_edge, is_blind | is_quiet, is_still_hot],
        [Status.NO_LONGER_SEEN, Status.BEYOND_REGION, Status.NOT_WATCHED, Status.STILL_HOT],
        Status.BURNING,
    )


def _last_heat(members: pd.DataFrame, fire_of_member: Ints, heat: pd.DataFrame, end: Ints) -> Ints:
    """The last minute up to its `end` with any heat on each fire, or 0."""
    keys = _GRID.cells(*schema.coordinates(heat)) * _MINUTES_PER_CELL + schema.minutes(heat)
    keys = np.sort(np.append(keys, -1))
    cells = _GRID.neighbourhoods(*schema.coordinates(members))
    asked = cells * _MINUTES_PER_CELL + end[fire_of_member, None]
    cell, minute = np.divmod(keys[np.searchsorted(keys, asked, "right") - 1], _MINUTES_PER_CELL)
    last = np.zeros(len(end), np.int64)
    np.maximum.at(last, fire_of_member, np.where(cell == cells, minute, 0).max(axis=1, initial=0))
    return last


def _surroundings(perimeters: Shapes, watches: Sequence[Watch]) -> Shapes:
    """Where each fire would be seen next. A box is quicker, and will do well inside an area."""
    west, south, east, north = shapely.bounds(perimeters).T
    reach = LINK_KM / KM_PER_DEGREE / np.maximum(np.cos(np.radians(north)), 0.1)
    shapes: Shapes = shapely.box(west - reach, south - reach, east + reach, north + reach)
    areas = list({watch.area for watch in watches})
    is_near_edge = np.ones(len(shapes), bool)
    is_near_edge[shapely.STRtree(shapes).query(np.array(areas, object), "covers")[1]] = False
    buffered = shapely.buffer(perimeters[is_near_edge], reach[is_near_edge], quad_segs=2)
    shapes[is_near_edge] = shapely.clip_by_rect(buffered, -180, -90, 180, 90)
    return shapes


def _looks(
    shapes: Shapes, sharpest: Floats, watches: Sequence[Watch], seen: Ints, hot: Ints, end: Ints
) -> pd.DataFrame:
    """A row for each fire and each watch that can speak for some of it.

    `watched` are its minutes since the last heat, and `missed` those that it lacks between the
    fire's last sight and the end of the quiet time.
    """
    tree = shapely.STRtree(shapes)
    empty = np.zeros(0, np.int64)
    parts = [pd.DataFrame(dict.fromkeys(("fire", "area", "covers", "watched", "missed"), empty))]
    for watch in watches:
        fire = tree.query(watch.area, "intersects")
        fire = fire[sharpest[fire] >= watch.sensor.pixel_km]
        if not (watch.sensor.gives_all_clear and len(fire)):
            continue
        times = np.array([moment.timestamp() / 60 for span in watch.spans for moment in span])
        steps = np.diff(times) * (np.arange(len(times) - 1) % 2 == 0)
        so_far = np.append(0, np.cumsum(steps))
        by_seen, by_hot, by_end = (np.interp(at[fire], times, so_far) for at in (seen, hot, end))
        quiet_at = np.interp(by_hot + _QUIET, so_far, times)
        columns = {
            "fire": fire,
            "area": watch.area,
            "covers": np.isin(fire, tree.query(watch.area, "covers")),
            "watched": by_end - by_hot,
            "missed": quiet_at - seen[fire] - (by_hot + _QUIET - by_seen),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts[1:] or parts, ignore_index=True)


def _are_covered(shapes: Shapes, looks: pd.DataFrame) -> Mask:
    """Whether each shape lies in one of its looks' areas, or in several together."""
    is_covered = np.zeros(len(shapes), bool)
    is_covered[looks["fire"][looks["covers"].astype(bool)]] = True
    for _, own in looks[~is_covered[looks["fire"]]].groupby("fire"):
        fire = own["fire"].iloc[0]
        inside = shapely.union_all(shapely.intersection(own["area"].to_numpy(object), shapes[fire]))
        is_covered[fire] = inside.area > 0.999 * shapes[fire].area
    return is_covered


def _has_heat_within_reach(
    fires: pd.DataFrame, heat: pd.DataFrame, missed: Floats, seen: Ints, end: Ints
) -> Mask:
    """Whether later heat may be the same fire, which moved on during a blind spell."""
    found = np.zeros(len(fires), bool)
    fire = np.flatnonzero(missed > _BLIND)
    if len(fire):
        reach = missed[fire] / schema.MINUTES_PER_DAY * _KM_PER_BLIND_DAY + LINK_KM
        points = np.asarray(shapely.points(*schema.coordinates(heat)))
        pairs = shapes_within(
            _MOST_KM_WHILE_BLIND, fires["geometry"].to_numpy(object)[fire], points
        )
        minute, near = schema.minutes(heat)[pairs["target"]], fire[pairs["shape"]]
        is_later = (minute > seen[near] + _ONE_ROUND_OF_OVERPASSES) & (minute <= end[near])
        found[near[is_later & (pairs["km"].to_numpy() <= reach[pairs["shape"]])]] = True
    return found
