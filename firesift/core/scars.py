"""The table of fires' scars, and the grid that one is mapped on."""

import math
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from affine import Affine
from shapely.geometry.base import BaseGeometry

from firesift.core import schema
from firesift.core.cells import Floats

# Scenes are looked for this long before a fire and after it. Later, the ground turns green again.
SCENES_WITHIN = timedelta(days=45)
# Nights map, and their layer shows, the scars of fires that ended within this time.
FOLLOWED_FOR = SCENES_WITHIN + timedelta(days=7)
# A scar is the best figure for its fire once no more than this share is hidden.
MOST_HIDDEN = 0.1
# How far a fire can have burnt beyond its pixels, between overpasses.
REACH_METRES = 4000
# Distances and land cover are worked out for blocks of so many pixels a side.
BLOCK = 5

SEVERITY_COLUMNS = ("low_severity_km2", "moderate_severity_km2", "high_severity_km2")
COVER_COLUMNS = ("forest_km2", "shrubs_km2", "grass_km2", "crops_km2", "other_km2")
RANGE_COLUMNS = ("burnt_km2", "burnt_low_km2", "burnt_high_km2")
_TIME = schema.DTYPES["acquired_at"]
SCAR_TYPES = {
    "id": "str",
    "first_seen": _TIME,
    "last_seen": _TIME,
    **dict.fromkeys((*RANGE_COLUMNS, *SEVERITY_COLUMNS, *COVER_COLUMNS), "float64"),
    "hidden_share": "float64",
    **dict.fromkeys(("scenes_before", "scenes_after", "severity_file"), "str"),
    "geometry": "object",
}

_PIXEL_METRES = 20
# A larger scar is mapped more coarsely, which bounds the memory.
_MOST_PIXELS = 40_000_000


@dataclass(frozen=True)
class ScarGrid:
    """Square pixels in a UTM zone, which coincide with Sentinel-2's own."""

    epsg: int
    transform: Affine
    shape: tuple[int, int]

    @classmethod
    def around(cls, perimeter: BaseGeometry) -> "ScarGrid":
        inside = perimeter.representative_point()
        epsg = (32601 if inside.y >= 0 else 32701) + int((inside.x + 180) // 6) % 60
        bounds = shapely.bounds(cls(epsg, Affine.identity(), (0, 0)).from_degrees(perimeter))
        west, south, east, north = bounds + REACH_METRES * np.array([-1, -1, 1, 1])
        coarsest = math.sqrt((east - west) * (north - south) / _MOST_PIXELS)
        metres = _PIXEL_METRES * math.ceil(coarsest / _PIXEL_METRES)
        step = metres * BLOCK
        west, north = math.floor(west / step) * step, math.ceil(north / step) * step
        rows, columns = (BLOCK * math.ceil(each / step) for each in (north - south, east - west))
        return cls(epsg, Affine(metres, 0, west, 0, -metres, north), (rows, columns))

    @property
    def metres(self) -> float:
        return float(self.transform.a)

    @property
    def outline(self) -> BaseGeometry:
        """In degrees."""
        box = shapely.box(
            *self.transform @ (0, self.shape[0]), *self.transform @ (self.shape[1], 0)
        )
        outline: BaseGeometry = self.to_degrees(box)
        return outline

    def in_blocks(self) -> "ScarGrid":
        rows, columns = (side // BLOCK for side in self.shape)
        return ScarGrid(self.epsg, self.transform @ Affine.scale(BLOCK), (rows, columns))

    def centres(self) -> tuple[Floats, Floats]:
        """The longitude and latitude of every pixel, row by row."""
        rows, columns = np.indices(self.shape).reshape(2, -1) + 0.5
        longitude, latitude = self._projection.transform(*self.transform @ (columns, rows))
        return longitude, latitude

    def from_degrees(self, shapes: Any) -> Any:
        def project(points: Floats) -> Floats:
            return np.column_stack(self._projection.transform(*points.T, direction="INVERSE"))

        return shapely.transform(shapes, project)

    def to_degrees(self, shapes: Any) -> Any:
        """Across the antimeridian, the shape stays in one piece, and passes 180°."""
        middle = self.epsg % 100 * 6 - 183

        def project(points: Floats) -> Floats:
            longitude, latitude = self._projection.transform(*points.T)
            return np.column_stack([(longitude - middle + 180) % 360 + middle - 180, latitude])

        return shapely.transform(shapes, project)

    @cached_property
    def _projection(self) -> Any:
        from pyproj import Transformer  # slow to load

        return Transformer.from_crs(self.epsg, 4326, always_xy=True)
