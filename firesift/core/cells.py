"""Every grid that firesift lays over the globe. A cell is known by one integer, its key.

`DegreeGrid` is the plain one. The other three exist because stored data or models depend on them:
`Grid` has cells of equal size at every latitude, `PixelGrid` is exact on FIRMS coordinates, and
`WeatherGrid` rounds to the nearest point of the weather model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

KM_PER_DEGREE = 111.2
_EARTH_RADIUS_KM = 6371
# FIRMS gives coordinates to 0.00001°.
UNITS_PER_DEGREE = 100_000
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# More than the days from 1970 to 2200.
_DAYS_PER_CELL = 100_000


def cell_days(cells: Ints, days: Ints) -> Ints:
    """One key for each pair of a kilometre grid's cell and a day number."""
    return cells * _DAYS_PER_CELL + days


def in_space(longitude: Floats, latitude: Floats) -> Floats:
    """Points as kilometres from the Earth's centre, along three axes."""
    east, north = np.radians(longitude), np.radians(latitude)
    axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return np.asarray(np.stack(axes, axis=1) * _EARTH_RADIUS_KM)


def in_units(degrees: Floats) -> Ints:
    return np.round(degrees * UNITS_PER_DEGREE).astype(np.int64)


def place_keys(longitude: Floats, latitude: Floats) -> Ints:
    """A number for each place, to 0.00001°. They sort by latitude, then longitude."""
    return in_units(latitude) * 2**26 + in_units(longitude)


@dataclass(frozen=True)
class Rectangles:
    """Edges in units of 0.00001°. West and south belong to a rectangle, and east and north don't.

    One that crosses the antimeridian reaches beyond 180°, east or west.
    """

    west: Ints
    south: Ints
    east: Ints
    north: Ints

    def __getitem__(self, chosen: Ints) -> "Rectangles":
        return Rectangles(
            self.west[chosen], self.south[chosen], self.east[chosen], self.north[chosen]
        )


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
        row = np.floor(self._rows_from_pole(latitude)).astype(np.int64)
        return self._keys((longitude + 180) / 360, row, [0])[0]

    def neighbourhoods(self, longitude: Floats, latitude: Floats) -> Ints:
        """For each point, a row with every cell whose neighbourhood holds it."""
        turns, north = (longitude + 180) / 360, self._rows_from_pole(latitude)
        shifts = [step - (self.span - 1) / 2 for step in range(self.span)]
        keys = []
        for shift in shifts:
            keys += self._keys(turns, np.floor(north + shift).astype(np.int64), shifts)
        return np.stack(keys).T

    def rectangles(self, cells: Ints) -> Rectangles:
        """Each cell's neighbourhood: the points for which `neighbourhoods` lists it."""
        row, column = np.divmod(cells, self._keys_per_row)
        row -= self.span
        columns, reach = self._columns(row), (self.span - 1) / 2

        def parallel(edge: Ints, shift: float) -> Ints:
            degrees = (edge - shift) * (self.cell_km / KM_PER_DEGREE) - 90
            return _first_unit(degrees, lambda at: self._rows_from_pole(at) + shift >= edge)

        def meridian(edge: Ints, shift: float) -> Ints:
            degrees = (edge - shift) / columns * 360 - 180
            return _first_unit(degrees, lambda at: (at + 180) / 360 * columns + shift >= edge)

        return Rectangles(
            west=meridian(column, reach),
            south=parallel(row, reach),
            east=meridian(column + 1, -reach),
            north=parallel(row + 1, -reach),
        )

    @property
    def _around_equator(self) -> float:
        return 360 * KM_PER_DEGREE / self.cell_km

    @property
    def _keys_per_row(self) -> int:
        return int(self._around_equator) + 2

    def _rows_from_pole(self, latitude: Floats) -> Floats:
        return (latitude + 90) * (KM_PER_DEGREE / self.cell_km)

    def _columns(self, row: Ints) -> Ints:
        """Each row holds a whole number of cells, so that it closes at the antimeridian."""
        # Points often far outnumber the rows that they lie in.
        if len(row) and len(row) > 2 * (float(row.max()) - float(row.min()) + 1):
            of_each_row = self._columns(np.arange(row.min(), row.max() + 1))
            return np.asarray(of_each_row[row - row.min()])
        narrowing = np.sin((row + 0.5) * (2 * np.pi / self._around_equator))
        columns = np.maximum(np.ceil(self._around_equator * narrowing), self.span)
        return np.asarray(columns, np.int64)

    def _keys(self, turns: Floats, row: Ints, shifts: Sequence[float]) -> list[Ints]:
        """For each shift east, the cells in these rows. `turns` count from the antimeridian."""
        columns, first_key = self._columns(row), (row + self.span) * self._keys_per_row
        east = turns * columns
        keys = []
        for shift in shifts:
            column = np.floor(east + shift).astype(np.int64)
            wraps = np.flatnonzero((column < 0) | (column >= columns))
            column[wraps] %= columns[wraps]
            keys.append(first_key + column)
        return keys


def _first_unit(edge: Floats, is_past_edge: Callable[[Floats], NDArray[np.bool_]]) -> Ints:
    """The first unit past an edge. The test decides for a unit that lies on the edge."""
    nearest = in_units(edge)
    return np.where(is_past_edge(nearest / UNITS_PER_DEGREE), nearest, nearest + 1)


class PixelGrid:
    """Cells of 0.005°, about one VIIRS pixel. A point's neighbourhood is its own cell.

    It counts in the 0.00001° to which FIRMS gives coordinates, so no point on an edge is misplaced.
    """

    _UNITS_PER_CELL = 500
    _COLUMNS = 100_000

    def cells(self, longitude: Floats, latitude: Floats) -> Ints:
        return self._index(latitude + 90) * self._COLUMNS + self._index(longitude + 180)

    def rectangles(self, cells: Ints) -> Rectangles:
        row, column = np.divmod(cells, self._COLUMNS)
        west = column * self._UNITS_PER_CELL - 180 * UNITS_PER_DEGREE
        south = row * self._UNITS_PER_CELL - 90 * UNITS_PER_DEGREE
        return Rectangles(west, south, west + self._UNITS_PER_CELL, south + self._UNITS_PER_CELL)

    def _index(self, degrees: Floats) -> Ints:
        return in_units(degrees) // self._UNITS_PER_CELL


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
