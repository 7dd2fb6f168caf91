"""Every grid that firesift lays over the globe. A cell is known by one integer, its key.

`DegreeGrid` is the plain one. The other three exist because stored data or models depend on them:
`Grid` has cells of equal size at every latitude, `PixelGrid` is exact on FIRMS coordinates, and
`WeatherGrid` rounds to the nearest point of the weather model.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

KM_PER_DEGREE = 111.2
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# More than the days from 1970 to 2200.
_DAYS_PER_CELL = 100_000


def cell_days(cells: Ints, days: Ints) -> Ints:
    """One key for each pair of a kilometre grid's cell and a day number."""
    return cells * _DAYS_PER_CELL + days


@dataclass(frozen=True)
class DegreeGrid:
    """Cells whose edges are multiples of `degrees`. Keys sort west to east, then south to north."""

    degrees: float

    _ROWS = 2**30

    def cells(self, longitude: Floats, latitude: Floats) -> Ints:
        column = np.floor(longitude / self.degrees).astype(np.int64)
        row = np.floor(latitude / self.degrees).astype(np.int64)
        return column * self._ROWS + (row + self._ROWS // 2)

    def corners(self, cells: Ints) -> tuple[Floats, Floats]:
        """The west and south edge of each cell."""
        column, shifted_row = np.divmod(cells, self._ROWS)
        row = shifted_row - self._ROWS // 2
        return column * float(self.degrees), row * float(self.degrees)


@dataclass(frozen=True)
class Grid:
    """Near-square cells, `cell_km` wide. A point's neighbourhood is a block `span` cells wide."""

    cell_km: float
    span: int = 2

    def cells(self, longitude: Floats, latitude: Floats) -> Ints:
        return self._keys(longitude, np.floor(self._rows_from_pole(latitude)), 0)

    def neighbourhoods(self, longitude: Floats, latitude: Floats) -> Ints:
        """For each point, a row with every cell whose neighbourhood holds it."""
        north = self._rows_from_pole(latitude)
        shifts: Floats = np.arange(self.span, dtype=np.float64) - (self.span - 1) / 2
        keys = []
        for shift in shifts:
            row = np.floor(north + shift)
            keys.append(self._keys(longitude[:, None], row[:, None], shifts))
        return np.hstack(keys)

    def _rows_from_pole(self, latitude: Floats) -> Floats:
        return (latitude + 90) * (KM_PER_DEGREE / self.cell_km)

    def _keys(self, longitude: Floats, row: Floats, shift: Floats | int) -> Ints:
        around_equator = 360 * KM_PER_DEGREE / self.cell_km
        # Each row holds a whole number of cells, so that it closes at the antimeridian.
        narrowing = np.sin((row + 0.5) * (2 * np.pi / around_equator))
        columns = np.maximum(np.ceil(around_equator * narrowing), self.span).astype(np.int64)
        column = np.floor((longitude + 180) / 360 * columns + shift).astype(np.int64) % columns
        return (row.astype(np.int64) + self.span) * (int(around_equator) + 2) + column


class PixelGrid:
    """Cells of 0.005°, about one VIIRS pixel. A point's neighbourhood is its own cell.

    It counts in the 0.00001° to which FIRMS gives coordinates, so no point on an edge is misplaced.
    """

    _UNITS_PER_DEGREE = 1e5
    _UNITS_PER_CELL = 500
    _COLUMNS = 100_000

    def cells(self, longitude: Floats, latitude: Floats) -> Ints:
        return self._index(latitude + 90) * self._COLUMNS + self._index(longitude + 180)

    def neighbourhoods(self, longitude: Floats, latitude: Floats) -> Ints:
        return self.cells(longitude, latitude)[:, None]

    def _index(self, degrees: Floats) -> Ints:
        return np.round(degrees * self._UNITS_PER_DEGREE).astype(np.int64) // self._UNITS_PER_CELL


class WeatherGrid:
    """Cells centred on multiples of 0.1°, about the spacing of the weather model itself.

    Workspaces store these keys, so they must never change.
    """

    _CELLS_PER_DEGREE = 10
    _COLUMNS = 360 * _CELLS_PER_DEGREE

    def cells(self, longitude: Floats, latitude: Floats) -> Ints:
        column = np.round((longitude + 180) * self._CELLS_PER_DEGREE).astype(np.int64)
        row = np.round((latitude + 90) * self._CELLS_PER_DEGREE).astype(np.int64)
        return row * self._COLUMNS + column % self._COLUMNS

    def centres(self, cells: Ints | int) -> tuple[Floats, Floats]:
        """The longitude and latitude of each cell's centre."""
        row, column = np.divmod(cells, self._COLUMNS)
        return column / self._CELLS_PER_DEGREE - 180, row / self._CELLS_PER_DEGREE - 90
