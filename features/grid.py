"""Neighbourhoods on a grid of near-square cells, so that no query has to visit single rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

KM_PER_DEGREE = 111.2
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Grid:
    """A place's neighbourhood is a block `span` cells wide, centred on its own cell."""

    cell_km: float
    span: int = 2

    def cells(self, longitude: Floats, latitude: Floats) -> Ints:
        return self._keys(longitude, np.floor(self._north(latitude)), 0)

    def neighbourhoods(self, longitude: Floats, latitude: Floats) -> Ints:
        """For each point, a row with every cell whose neighbourhood holds it."""
        north = self._north(latitude)
        shifts: Floats = np.arange(self.span, dtype=np.float64) - (self.span - 1) / 2
        rows = (np.floor(north + shift)[:, None] for shift in shifts)
        return np.hstack([self._keys(longitude[:, None], row, shifts) for row in rows])

    def _north(self, latitude: Floats) -> Floats:
        return (latitude + 90) * (KM_PER_DEGREE / self.cell_km)

    def _keys(self, longitude: Floats, row: Floats, shift: Floats | int) -> Ints:
        around_equator = 360 * KM_PER_DEGREE / self.cell_km
        # Each row holds a whole number of cells, so that it closes at the antimeridian.
        narrowing = np.sin((row + 0.5) * (2 * np.pi / around_equator))
        columns = np.maximum(np.ceil(around_equator * narrowing), self.span).astype(np.int64)
        column = np.floor((longitude + 180) / 360 * columns + shift).astype(np.int64) % columns
        return (row.astype(np.int64) + self.span) * (int(around_equator) + 2) + column


class Nearby:
    """A quick, generous test of which places lie within `km`, north and east, of some points."""

    def __init__(self, longitude: Floats, latitude: Floats, km: float) -> None:
        self._grid = Grid(1.25 * km, 3)
        self._cells = distinct(self._grid.neighbourhoods(longitude, latitude))

    def holds(self, longitude: Floats, latitude: Floats) -> NDArray[np.bool_]:
        return np.asarray(self._cells.get_indexer(self._grid.cells(longitude, latitude)) >= 0)


def distinct(cells: Ints) -> Any:
    """As an index, whose hash table lasts from one look-up to the next."""
    return pd.Index(pd.unique(cells.ravel()))


class PlainCells:
    """Cells of 0.005°, with no neighbourhood: about one VIIRS pixel, and the unit of a dispute."""

    _UNITS = 500  # in the 0.00001° to which FIRMS gives coordinates

    def cells(self, longitude: Floats, latitude: Floats) -> Ints:
        east, north = (
            np.round(degrees * 1e5).astype(np.int64) // self._UNITS
            for degrees in (longitude + 180, latitude + 90)
        )
        return north * 100_000 + east

    def neighbourhoods(self, longitude: Floats, latitude: Floats) -> Ints:
        return self.cells(longitude, latitude)[:, None]


class Tally:
    """Rows summed by neighbourhood and tick of time (a day or a minute), in that order.

    Values are whole numbers, so that a sum is exact whatever other rows the tally holds.
    """

    _TICKS = 2**27  # more than the minutes from 1970 to 2200

    def __init__(self, neighbourhoods: Ints, ticks: Ints, values: Ints, asked: pd.Index) -> None:
        """The first and third have a row for each of `ticks`. Only `asked` cells are kept."""
        cells = neighbourhoods.ravel()
        kept = np.flatnonzero(asked.get_indexer(pd.Index(cells, copy=False)) >= 0)
        rows = kept // neighbourhoods.shape[1]
        keys = cells[kept] * self._TICKS + ticks[rows]
        order = np.argsort(keys)
        keys, rows = keys[order], rows[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        self._keys = keys[starts]
        self.sums = np.stack([np.add.reduceat(each[rows], starts) for each in values.T], axis=1)

    def before(self, cells: Ints, ticks: Ints) -> Ints:
        """The first entry of each cell at or after a tick. Fastest where the cells are sorted."""
        return np.searchsorted(self._keys, cells * self._TICKS + np.maximum(ticks, 0))


def running_totals(values: Ints) -> Ints:
    """Totals for which `totals[stop] - totals[start]` is the sum of `values[start:stop]`."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]), np.int64)
    np.cumsum(values, axis=0, out=totals[1:])
    return totals
