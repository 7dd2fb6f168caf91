"""On which days each place was watched, so that a quiet place differs from an unseen one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from firesift.core import schema
from firesift.core.coverage import Coverage
from firesift.features.grid import Ints

_CELL_DEGREES = 0.25


class WatchedDays:
    """Counts, for each detection, the days on which its place was watched."""

    def __init__(self, rows: pd.DataFrame, coverage: Sequence[Coverage], reach_days: int) -> None:
        day = schema.days(rows)
        self._first = int(day.min()) - reach_days
        areas = {area: n for n, area in enumerate(dict.fromkeys(c.area for c in coverage))}
        # MODIS misses most of what VIIRS sees, so its silence says nothing to a VIIRS detection.
        watched = np.zeros((2, len(areas), int(day.max()) + 1 - self._first), np.float32)
        for part in coverage:
            start = max(schema.day_number(part.days.first) - self._first, 0)
            stop = max(schema.day_number(part.days.last) + 1 - self._first, 0)
            by_modis = schema.INSTRUMENTS[part.satellite] == "MODIS"
            watched[int(by_modis) :, areas[part.area], start:stop] = 1
        memberships, self._group = _area_memberships(rows, list(areas))
        self._instrument = (rows["instrument"] == "MODIS").to_numpy(np.intp)
        totals = (memberships @ watched > 0).cumsum(axis=2, dtype=np.int32)
        self._totals = np.pad(totals, ((0, 0), (0, 0), (1, 0)))

    def before(self, days: Ints) -> Ints:
        """Running totals before each of `days`, which has a row for each detection."""
        chosen = self._instrument[:, None], self._group[:, None]
        return np.asarray(self._totals[*chosen, np.maximum(days - self._first, 0)], np.int64)


def _area_memberships(rows: pd.DataFrame, areas: list[BaseGeometry]) -> tuple[Ints, Ints]:
    """The distinct sets of areas that detections lie in, and each detection's set."""
    longitude, latitude = schema.coordinates(rows)
    corners = np.floor(longitude / _CELL_DEGREES) + 1j * np.floor(latitude / _CELL_DEGREES)
    cell_of_row, cells = pd.factorize(corners)
    # Drawn in a little, so that an area which only touches a cell doesn't count.
    west, south = cells.real * _CELL_DEGREES + 1e-6, cells.imag * _CELL_DEGREES + 1e-6
    boxes = shapely.box(west, south, west + _CELL_DEGREES - 2e-6, south + _CELL_DEGREES - 2e-6)
    inside = np.zeros((len(cells), len(areas)), bool)
    if areas:
        area, cell = shapely.STRtree(boxes).query(areas, predicate="intersects")
        inside[cell, area] = True
    memberships, group_of_cell = np.unique(inside, axis=0, return_inverse=True)
    return memberships.astype(np.float32), group_of_cell.ravel()[cell_of_row]
