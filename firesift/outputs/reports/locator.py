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
from firesift.core.region import Region
from firesift.features.sea import is_open_sea
from firesift.fires.facts.places import towns_in
from firesift.fires.user_places import user_areas
from firesift.storage.workspace import Workspace

WIDTH, HEIGHT = 400, 300
_LAND_AND_SEA = (244, 241, 232, 208, 224, 235)
_LEAST_DEGREES = 1.0
# One dot stands for all fires in a square of this many units.
_DOT_SPACING = 4
_LABEL_SPACING = 15
_MARGIN = 8
# Offsets on a spiral, as complex numbers.
_NEAREST_FIRST = 2 * np.sqrt(np.arange(600)) * np.exp(2.4j * np.arange(600))
_TOWNS_TRIED, _TOWNS_SHOWN = 150, 12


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
        """Each fire's place, and the nearest one for its number that hides no earlier number."""
        marks: list[Mark] = []
        for x, y in zip(*self._project(*schema.coordinates(fires)), strict=True):
            spots = complex(x, y) + _NEAREST_FIRST
            is_free = (np.abs(spots.real - WIDTH / 2) < WIDTH / 2 - _MARGIN) & (
                np.abs(spots.imag - HEIGHT / 2) < HEIGHT / 2 - _MARGIN
            )
            for mark in marks:
                is_free &= np.abs(spots - complex(mark.label_x, mark.label_y)) >= _LABEL_SPACING
            label = spots[is_free.argmax()]
            marks.append(Mark(*(round(each, 1) for each in (x, y, label.real, label.imag))))
        return marks

    def towns(self, workspace: Workspace, marks: list[Mark]) -> list[dict[str, object]]:
        """The largest that are in view, and whose names hide nothing."""
        wide, high = min(WIDTH / 2 / self._x_scale, 179.9), HEIGHT / 2 / self._y_scale
        west, east = ((self._east + side + 180) % 360 - 180 for side in (-wide, wide))
        towns = towns_in(workspace, (west, self._north - high, east, self._north + high))
        towns = towns[:_TOWNS_TRIED]
        taken = [shapely.Point(m.label_x, m.label_y).buffer(_MARGIN) for m in marks]
        frame, shown = shapely.box(0, 0, WIDTH, HEIGHT - 25), list[dict[str, object]]()
        for name, x, y in zip(
            towns["name"], *self._project(*schema.coordinates(towns)), strict=True
        ):
            label = shapely.box(x - 2, y - 5, x + 5 + 5 * len(name), y + 5)
            if frame.contains(label) and not shapely.intersects(label, taken).any():
                taken.append(label.buffer(_LABEL_SPACING))
                shown.append({"name": name, "x": round(x, 1), "y": round(y, 1)})
        return shown[:_TOWNS_SHOWN]

    def scale_bar(self) -> dict[str, float]:
        units_per_km = self._y_scale / KM_PER_DEGREE
        km = max(km for km in (10, 20, 50, 100, 200, 500, 1000, 2000) if km * units_per_km < 80)
        return {"km": km, "length": round(km * units_per_km, 1)}


def map_view(
    workspace: Workspace,
    region: Region | None,
    numbered: pd.DataFrame,
    dots: dict[str, pd.DataFrame],
) -> dict[str, object]:
    """What the templates' `map` draws. `dots` has the fires of each of its colours."""
    places = pd.concat([each[["longitude", "latitude"]] for each in dots.values()])
    locator = Locator(region.area if region else None, places)
    marks = locator.marks(numbered)
    return {name: locator.dots(fires) for name, fires in dots.items()} | {
        "land": locator.land(),
        "areas": locator.outlines(user_areas(workspace)["geometry"]),
        "marks": marks,
        "towns": locator.towns(workspace, marks),
        "scale": locator.scale_bar(),
    }
