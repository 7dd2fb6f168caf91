"""On which days each place was watched, so that a quiet place differs from an unseen one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from firesift.core import schema
from firesift.core.cells import DegreeGrid, Ints
from firesift.core.coverage import Coverage
from firesift.core.sensors import SENSORS, sensor_of

_GRID = DegreeGrid(0.25)
# Degrees by which a cell is drawn in, so that an area which only touches it doesn't count.
_INSET = 1e-6


class WatchedDays:
    """Counts, for each detection, the days on which its place was watched."""

    def __init__(self, rows: pd.DataFrame, coverage: Sequence[Coverage], reach_days: int) -> None:
        day = schema.days(rows)
        first = int(day.min()) - reach_days
        areas = {area: n for n, area in enumerate(dict.fromkeys(c.area for c in coverage))}
        day_count = int(day.max()) + 1 - first
        watched = np.zeros((len(SENSORS), len(areas), day_count), np.float32)
        for part in coverage:
            start = max(schema.day_number(part.days.first) - first, 0)
            stop = max(schema.day_number(part.days.last) + 1 - first, 0)
            watcher = sensor_of(part.satellite)
            for number, sensor in enumerate(SENSORS):
                # A coarser sensor misses most of what this one sees, so its silence says nothing.
                if watcher.feeds_history and watcher.sees_as_much_as(sensor):
                    watched[number, areas[part.area], start:stop] = 1
        memberships, group = _area_memberships(rows, list(areas))
        instrument = rows["instrument"].astype(schema.DTYPES["instrument"]).cat.codes.to_numpy()
        totals = (memberships @ watched > 0).cumsum(axis=2, dtype=np.int32)
        self._totals = np.pad(totals, ((0, 0), (0, 0), (1, 0)))
        # The same number for detections that share their instrument, their areas and their day.
        self.kind = np.ravel_multi_index((instrument, group, day - first), self._totals.shape)

    def at_ages(self, kinds: Ints, ages: Ints) -> Ints:
        """The number of days watched until then, with a row for each age and a column a kind."""
        instrument, group, day = np.unravel_index(kinds, self._totals.shape)
        return np.asarray(self._totals[instrument, group, np.maximum(day - ages[:, None], 0)])


def _area_memberships(rows: pd.DataFrame, areas: list[BaseGeometry]) -> tuple[Ints, Ints]:
    """The distinct sets of areas that detections lie in, and each detection's set."""
    cell_of_row, cells = pd.factorize(_GRID.cells(*schema.coordinates(rows)))
    west, south = _GRID.corners(cells)
    east, north = west + _GRID.degrees, south + _GRID.degrees
    boxes = shapely.box(west + _INSET, south + _INSET, east - _INSET, north - _INSET)
    inside = np.zeros((len(cells), len(areas)), bool)
    if areas:
        area, cell = shapely.STRtree(boxes).query(areas, predicate="intersects")
        inside[cell, area] = True
    # Rows of bits are several times quicker to sort than rows of truth values.
    _, example, group_of_cell = np.unique(
        np.packbits(inside, axis=1), axis=0, return_index=True, return_inverse=True
    )
    return inside[example].astype(np.float32), group_of_cell.ravel()[cell_of_row]
