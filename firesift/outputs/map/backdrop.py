"""What the map is read by: its extent, coasts, borders and towns."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import shapely

from firesift.connectors.files.gazetteer import read_other_names
from firesift.core import schema
from firesift.core.region import Box
from firesift.fires.facts.places import towns_in
from firesift.outputs.map.coasts import RESOLUTIONS, lines_in
from firesift.outputs.map.packing import Packer, lines_of
from firesift.storage.workspace import Workspace

_WORLD = Box(-180, -58, 180, 75)
_MERCATOR_EDGE = 85
# No finer coast is tried for a box of more square degrees than this.
_MOST_SQUARE_DEGREES = {"i": 15_000, "h": 1_500}
_MOST_COAST_POINTS = 300_000
_MOST_TOWNS = 20_000
_WITH_OTHER_NAMES = 1000


def extent(area: shapely.Geometry | None, places: pd.DataFrame) -> Box:
    """Around the area, or else the places. Across the antimeridian, east is above 180°."""
    if area is None:
        west, south = schema.coordinates(places)
        east, north = west, south
    else:
        west, south, east, north = shapely.bounds(shapely.get_parts(area)).T
    if not len(west):
        return _WORLD
    turn = np.where(west + east < 0, 360, 0)
    if (east + turn).max() - (west + turn).min() + 90 < east.max() - west.min():
        west, east = west + turn, east + turn
    bottom, top = np.clip([south.min(), north.max()], -_MERCATOR_EDGE, _MERCATOR_EDGE)
    return Box(float(west.min()), float(bottom), float(east.max()), float(top))


def _widened(box: Box, share: float) -> Box:
    margin = max(box.east - box.west, box.north - box.south, 3) * share
    middle = (box.west + box.east) / 2
    return Box(
        max(box.west - margin, middle - 190),
        max(box.south - margin, -_MERCATOR_EDGE),
        min(box.east + margin, middle + 190),
        min(box.north + margin, _MERCATOR_EDGE),
    )


def coasts(packer: Packer, box: Box) -> list[dict[str, object]]:
    """From the whole Earth in outline to the box in as much detail as a page can hold."""
    boxes = {
        "c": _widened(box, 100),
        "l": _widened(box, 3),
        "i": _widened(box, 0.25) if box.east - box.west > 30 else _widened(box, 0.7),
        "h": _widened(box, 0.1),
    }
    sheets: list[dict[str, object]] = []
    for resolution in RESOLUTIONS:
        cut = boxes[resolution.letter]
        square_degrees = (cut.east - cut.west) * (cut.north - cut.south)
        if square_degrees > _MOST_SQUARE_DEGREES.get(resolution.letter, np.inf):
            break
        land = lines_in("land", resolution, cut)
        if len(land.points) > _MOST_COAST_POINTS:
            break
        sheet = {
            "box": astuple(cut),
            "fromZoom": resolution.from_zoom,
            "land": packer.lines(land, decimals=3),
            "borders": packer.lines(lines_in("borders", resolution, cut), decimals=3),
        }
        sheets.append(sheet)
    return sheets


def region_outline(packer: Packer, area: shapely.Geometry | None, box: Box) -> object:
    if area is None:
        return None
    outline = shapely.simplify(np.array([area], object), (box.east - box.west) / 5000)
    return packer.lines(lines_of(outline, (box.west + box.east) / 2), decimals=3)


def towns(packer: Packer, workspace: Workspace, box: Box) -> dict[str, object]:
    """The largest first."""
    wide = _widened(box, 0.25)
    west, east = (wide.west + 180) % 360 - 180, (wide.east + 180) % 360 - 180
    if wide.east - wide.west >= 360:
        west, east = -180, 180
    rows = towns_in(workspace, (west, wide.south, east, wide.north))[:_MOST_TOWNS]
    key = ["name", "population"]
    other_names = rows[:_WITH_OTHER_NAMES][key].merge(read_other_names(), "left", key)[
        "other_names"
    ]
    return {
        "other_names": packer.texts(other_names),
        **{name: packer.texts(rows[name]) for name in ("name", "province")},
        **{name: packer.numbers(rows[name], 3) for name in ("longitude", "latitude")},
        "population": packer.numbers(rows["population"]),
    }
