"""Which detections are of one fire.

Whether two detections link depends on those two alone, so the order in which rows arrive can't
change the fires.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import Floats, Grid, Ints, place_keys
from firesift.core.fires import LINK_DAYS, LINK_KM
from firesift.core.sensors import sensor_values
from firesift.features.land_cover import is_open_farmland
from firesift.features.linking import connected
from firesift.features.points import pairs_in_blocks

# Farmland burns out in hours, and weak heat there is one field, which spreads to no other.
_FIELD_KM = 0.8
_FIELD_MEGAWATTS_PER_KM2 = 140
# Time is counted in quarters of a day.
_STEPS_A_DAY = 4
_FARMLAND_STEPS = 2
# Pixels are snapped to a lattice, or a dense fire would give many millions of pairs.
_LATTICE_DEGREES = 0.003
# A wide pixel reaches its neighbour in the scan, with this much to spare for the lattice.
_SPARE_KM = 0.4
_WIDE_KM, _WIDEST_KM = 1.0, 5.0
# More than any reach, in tenths of a kilometre.
_REACH_TENTHS = 100
_NODES_A_SEARCH = 300


def pixel_sizes(rows: pd.DataFrame) -> tuple[Floats, Floats]:
    """Kilometres from west to east and from south to north. Where unknown, as at nadir."""
    nadir = sensor_values(rows, "pixel_km")
    scan, track = rows["scan"].to_numpy(), rows["track"].to_numpy()
    return (
        np.where((scan > 0) & (scan <= _WIDEST_KM), scan, nadir),
        np.where((track > 0) & (track <= _WIDEST_KM), track, nadir),
    )


def linked(rows: pd.DataFrame) -> Ints:
    """For each row, the position of one row of its fire, which is the same for them all."""
    if rows.empty:
        return np.zeros(0, np.int64)
    longitude, latitude = schema.coordinates(rows)
    # The built-in map and not `land_cover`, which changes when finer context arrives.
    width, height = pixel_sizes(rows)
    is_fierce = rows["frp"].to_numpy() >= _FIELD_MEGAWATTS_PER_KM2 * width * height
    on_farmland = is_open_farmland(longitude, latitude)
    is_field = on_farmland & ~is_fierce
    # However fierce, a wide pixel on farmland holds many fields, and not one fire.
    is_brief = is_field | (on_farmland & (width >= _WIDE_KM))
    touching = np.maximum(width, height) + _SPARE_KM
    reach = np.maximum(np.where(is_field, _FIELD_KM, LINK_KM), touching.round(1))
    step = schema.minutes(rows) * _STEPS_A_DAY // schema.MINUTES_PER_DAY
    latitude = np.round(latitude / _LATTICE_DEGREES) * _LATTICE_DEGREES
    spacing = _LATTICE_DEGREES / np.maximum(np.cos(np.radians(latitude)), 0.01)
    longitude = np.round(longitude / spacing) * spacing

    # Of the rows at one point and step, only the furthest-reaching of each kind matters.
    point_and_kind = place_keys(longitude, latitude) * 3 + is_brief + is_field
    order = np.argsort(point_and_kind * _REACH_TENTHS - (reach * 10).round().astype(np.int64))
    order = order[np.argsort(step[order], kind="stable")]
    is_node = np.ones(len(rows), bool)
    is_node[1:] = (np.diff(point_and_kind[order]) != 0) | (np.diff(step[order]) != 0)
    nodes = order[is_node]
    day_after = (step // _STEPS_A_DAY + LINK_DAYS + 1) * _STEPS_A_DAY
    last_step = np.where(is_brief, step + _FARMLAND_STEPS, day_after - 1)
    fire = _linked_nodes(
        longitude[nodes],
        latitude[nodes],
        step[nodes],
        last_step[nodes],
        reach[nodes],
        is_field[nodes],
    )
    labels = np.empty(len(rows), np.int64)
    labels[order] = nodes[fire][np.cumsum(is_node) - 1]
    return labels


def _linked_nodes(
    longitude: Floats,
    latitude: Floats,
    step: Ints,
    last_step: Ints,
    reach: Floats,
    is_field: NDArray[np.bool_],
) -> Ints:
    """The nodes come in order of time. The earlier of two decides how far and how long it links."""
    day = step // _STEPS_A_DAY
    ones, others = [], []
    # A search has a fixed cost, and so quiet days share one.
    period = np.searchsorted(day, day) // _NODES_A_SEARCH
    # Wide pixels are looked up apart, so that they don't widen the search of all the rest.
    batches = pd.Series(day).groupby([period, is_field, reach > LINK_KM]).indices
    for batch in map(np.asarray, batches.values()):
        start = int(np.searchsorted(step, step[batch[0]]))
        end = int(np.searchsorted(step, last_step[batch].max(), side="right"))
        blocks = pairs_in_blocks(
            reach[batch].max(),
            (longitude[batch], latitude[batch]),
            (longitude[start:end], latitude[start:end]),
        )
        firsts, seconds = [], []
        for pairs in blocks:
            one, other = batch[pairs.row], pairs.point + start
            other_step = step[other]
            # Later on, a wide pixel would chain a field to all the others that lie under it.
            km = np.where(is_field[one] & (other_step > step[one]), _FIELD_KM, reach[one])
            links = (pairs.km <= km) & (other_step >= step[one])
            kept = np.flatnonzero(links & (other_step <= last_step[one]) & (one != other))
            firsts.append(one[kept] - start)
            seconds.append(pairs.point[kept])
        # A link from each node to its group's first says as much as all the pairs.
        group = connected(end - start, np.concatenate(firsts), np.concatenate(seconds))
        ones.append(np.arange(start, end))
        others.append(group + start)
    return connected(len(step), np.concatenate(ones), np.concatenate(others))


def within_reach(rows: pd.DataFrame, of: pd.DataFrame) -> NDArray[np.bool_]:
    """Which rows may link to one of the others. It errs towards more."""
    if of.empty or rows.empty:
        return np.zeros(len(rows), bool)
    grid = Grid(2 * (_WIDEST_KM + 3 * _SPARE_KM))
    day, their_days = schema.days(rows), schema.days(of)
    near = (day >= their_days.min() - LINK_DAYS) & (day <= their_days.max() + LINK_DAYS)
    longitude, latitude = schema.coordinates(rows)
    cells = pd.Index(grid.cells(longitude[near], latitude[near]))
    near[near] = cells.isin(grid.neighbourhoods(*schema.coordinates(of)).ravel())
    return np.asarray(near)
