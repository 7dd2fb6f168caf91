"""Perimeters and fronts from pixels' footprints, for many fires at once.

Each fire is drawn in kilometres around a point of its own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from shapely.affinity import translate

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, Floats, Ints
from firesift.features.fires.links import pixel_sizes

Shapes = NDArray[Any]
# Holes and gaps under twice this are taken to have burnt between overpasses.
_CLOSING_KM = 0.3
# Up to this many, a buffer joins boxes faster than a union does.
_FEW_BOXES = 30
_FEW_CORNERS = 40
_DECIMALS = 5


@dataclass(frozen=True)
class Origins:
    """For each of several things, the point that its kilometres are counted from."""

    longitude: Floats
    latitude: Floats

    def __getitem__(self, positions: NDArray[Any]) -> "Origins":
        return Origins(self.longitude[positions], self.latitude[positions])

    def to_km(self, longitude: Floats, latitude: Floats) -> tuple[Floats, Floats]:
        east = ((longitude - self.longitude + 180) % 360 - 180) * self._km_per_degree_east
        return east, (latitude - self.latitude) * KM_PER_DEGREE

    def to_degrees(self, east: Floats, north: Floats) -> tuple[Floats, Floats]:
        """Longitudes may pass 180°."""
        longitude = self.longitude + east / self._km_per_degree_east
        return longitude, self.latitude + north / KM_PER_DEGREE

    @property
    def _km_per_degree_east(self) -> Floats:
        return np.asarray(KM_PER_DEGREE * np.maximum(np.cos(np.radians(self.latitude)), 0.01))


def footprints(pixels: pd.DataFrame, origins: Origins, margin: float = 0) -> Shapes:
    """Both satellites' orbits are near polar, so a scan runs about from west to east."""
    x, y = origins.to_km(*schema.coordinates(pixels))
    width, height = (size / 2 + margin for size in pixel_sizes(pixels))
    return np.asarray(shapely.box(x - width, y - height, x + width, y + height))


def joined(boxes: Shapes, group: Ints) -> Shapes:
    """The union of each group's boxes. The groups come in order, numbered from 0 with no gap."""
    sizes = np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    unions = boxes[starts]
    few = (sizes > 1) & (sizes <= _FEW_BOXES)
    if few.any():
        numbers = np.repeat(np.arange(few.sum()), sizes[few])
        unions[few] = shapely.buffer(shapely.multipolygons(boxes[few[group]], indices=numbers), 0)
    for at in np.flatnonzero(sizes > _FEW_BOXES):
        unions[at] = shapely.union_all(boxes[starts[at] : starts[at] + sizes[at]])
    return np.asarray(unions)


def perimeters(pixels: pd.DataFrame, origins: Origins, stage: Ints, rank: Ints) -> Shapes:
    """The perimeter after each stage of each fire, in kilometres.

    `origins` and `stage` are by pixel. `rank` is by stage: how many of its fire's precede it.
    """
    grown = joined(footprints(pixels, origins, _CLOSING_KM), stage)
    for each in range(1, rank.max() + 1):
        at = np.flatnonzero(rank == each)
        grown[at] = shapely.union(grown[at - 1], grown[at])
    sizes = np.bincount(stage)
    is_one_pixel = (sizes == 1) & (rank == 0)
    lone = is_one_pixel[stage]
    closed = np.empty(len(grown), object)
    closed[is_one_pixel] = footprints(pixels[lone], origins[lone])
    closed[~is_one_pixel] = shapely.buffer(grown[~is_one_pixel], -_CLOSING_KM, join_style="mitre")
    return closed


def on_the_map(shapes: Shapes, origins: Origins) -> Shapes:
    shapes = shapes.copy()
    intricate = shapely.get_num_coordinates(shapes) > _FEW_CORNERS
    shapes[intricate] = shapely.simplify(shapes[intricate], 0.03)
    corners, owner = shapely.get_coordinates(shapes, return_index=True)
    degrees = np.column_stack(origins[owner].to_degrees(*corners.T))
    return within_the_world(shapely.set_coordinates(shapes, degrees))


def within_the_world(shapes: Shapes) -> Shapes:
    """Valid multipolygons in degrees, cut at the antimeridian, and wound as RFC 7946 asks."""
    degrees, owner = shapely.get_coordinates(shapes, return_index=True)
    degrees = degrees.round(_DECIMALS)
    shapes = shapely.set_coordinates(shapes, degrees)
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    world = shapely.box(-180, -90, 180, 90)
    for at in np.unique(owner[(np.abs(degrees) > (180, 90)).any(axis=1)]):
        turns = [translate(shapes[at], turn) & world for turn in (-360, 0, 360)]
        shapes[at] = shapely.union_all(turns, grid_size=10**-_DECIMALS)
    parts, owner = shapely.get_parts(shapes, return_index=True)
    solid = shapely.area(parts) > 0
    whole = np.full(len(shapes), shapely.MultiPolygon())
    if solid.any():
        shapely.multipolygons(parts[solid], indices=owner[solid], out=whole)
    return np.asarray(shapely.orient_polygons(whole))
