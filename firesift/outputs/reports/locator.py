"""A small map for a report, as the numbers that its template draws in SVG."""

import base64
import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from PIL import Image
from shapely.geometry.base import BaseGeometry

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, Floats
from firesift.features.sea import is_open_sea

WIDTH, HEIGHT = 400, 300
_LAND_AND_SEA = (244, 241, 232, 208, 224, 235)
_LEAST_DEGREES = 1.0
# One dot stands for all fires in a square of this many units.
_DOT_SPACING = 4
_LABEL_SPACING = 15


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    label_x: float
    label_y: float


class Locator:
    """A plate carrée view, true to scale at its centre, of an area or else of some fires."""

    def __init__(self, area: BaseGeometry | None, fires: pd.DataFrame) -> None:
        longitude, latitude = schema.coordinates(fires)
        if area is not None:
            longitude, latitude = shapely.get_coordinates(area).T
        elif fires.empty:
            longitude, latitude = np.array([-170.0, 170.0]), np.array([-60.0, 70.0])
        is_world = np.ptp(longitude % 360) == 0
        if not is_world and np.ptp(longitude % 360) + 90 < np.ptp(longitude):
            longitude = longitude % 360  # in one piece across the antimeridian
        self._east = (longitude.min() + longitude.max()) / 2
        self._north = (latitude.min() + latitude.max()) / 2
        narrowing = np.cos(np.radians(self._north))
        wide = np.ptp(longitude) * narrowing * HEIGHT / WIDTH
        self._y_scale = HEIGHT / (1.1 * max(np.ptp(latitude), wide, _LEAST_DEGREES))
        self._x_scale = self._y_scale * narrowing

    def _project(self, longitude: Floats, latitude: Floats) -> tuple[Floats, Floats]:
        east = (longitude - self._east + 180) % 360 - 180
        return WIDTH / 2 + east * self._x_scale, HEIGHT / 2 - (
            latitude - self._north
        ) * self._y_scale

    def land(self) -> str:
        """Land and sea as a data address."""
        east = self._east + (np.arange(0, WIDTH, 2 / 3) - WIDTH / 2) / self._x_scale
        north = self._north - (np.arange(0, HEIGHT, 2 / 3) - HEIGHT / 2) / self._y_scale
        sea = is_open_sea(east[np.newaxis, :], north.clip(-89.9, 89.9)[:, np.newaxis])
        image = Image.fromarray(sea.astype(np.uint8))
        image.putpalette(_LAND_AND_SEA)
        png = io.BytesIO()
        image.save(png, "png")
        return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"

    def dots(self, fires: pd.DataFrame) -> str:
        """A path whose round caps are the fires."""
        points = np.column_stack(self._project(*schema.coordinates(fires)))
        first = ~pd.DataFrame(points // _DOT_SPACING).duplicated().to_numpy()
        return "".join(f"M{x:.1f} {y:.1f}h0" for x, y in points[first].tolist())

    def outlines(self, shapes: pd.Series) -> str:
        simple = shapely.simplify(shapes.to_numpy(), 0.5 / self._y_scale, preserve_topology=False)
        path = []
        for ring in shapely.get_rings(shapely.get_parts(simple)):
            points = zip(*self._project(*shapely.get_coordinates(ring).T), strict=True)
            path.append("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points))
        return "".join(path)

    def marks(self, fires: pd.DataFrame) -> list[Mark]:
        """Each fire's place, and one for its number that hides no earlier number."""
        marks: list[Mark] = []
        for x, y in zip(*self._project(*schema.coordinates(fires)), strict=True):
            label_x = x
            while any(np.hypot(label_x - m.label_x, y - m.label_y) < _LABEL_SPACING for m in marks):
                label_x += _LABEL_SPACING / 3 if x < WIDTH / 2 else -_LABEL_SPACING / 3
            marks.append(Mark(round(x, 1), round(y, 1), round(label_x, 1), round(y, 1)))
        return marks

    def scale_bar(self) -> dict[str, float]:
        units_per_km = self._y_scale / KM_PER_DEGREE
        km = max(km for km in (10, 20, 50, 100, 200, 500, 1000, 2000) if km * units_per_km < 80)
        return {"km": km, "length": round(km * units_per_km, 1)}


def map_view(
    area: BaseGeometry | None,
    user_areas: pd.DataFrame,
    numbered: pd.DataFrame,
    dots: dict[str, pd.DataFrame],
) -> dict[str, object]:
    """What the templates' `map` draws. `dots` has the fires of each of its colours."""
    locator = Locator(area, pd.concat([each[["longitude", "latitude"]] for each in dots.values()]))
    return {name: locator.dots(fires) for name, fires in dots.items()} | {
        "land": locator.land(),
        "areas": locator.outlines(user_areas["geometry"]),
        "marks": locator.marks(numbered),
        "scale": locator.scale_bar(),
    }
