"""A part of the Earth that firesift works on."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from firesift.core.errors import InputError
from firesift.core.schema import coordinates

_EDGE = re.compile(r"([nsew+-]?)(\d+\.?\d*|\.\d+)°?([nsew]?)")
# Parts further apart than this are asked for one by one.
_SEPARATE_PARTS_DEGREES = 30


@dataclass(frozen=True)
class Box:
    west: float
    south: float
    east: float
    north: float

    def holds(self, rows: pd.DataFrame, margin: float = 0) -> NDArray[np.bool_]:
        longitude, latitude = coordinates(rows)
        is_between = (longitude >= self.west - margin) & (longitude <= self.east + margin)
        return is_between & (latitude >= self.south - margin) & (latitude <= self.north + margin)


@dataclass(frozen=True)
class Region:
    """A named area in WGS 84, cut at the antimeridian. `name` is safe as a folder's name."""

    name: str
    area: BaseGeometry
    # A country's own outline. Its `area` adds a margin.
    land: BaseGeometry | None = None

    def boxes(self) -> list[Box]:
        """Boxes that hold the region, none of them across the antimeridian."""
        boxes: list[Box] = []
        for west, south, east, north in sorted(
            shapely.bounds(shapely.get_parts(self.area)).tolist()
        ):
            if boxes and west - boxes[-1].east <= _SEPARATE_PARTS_DEGREES:
                last = boxes.pop()
                west, south = last.west, min(south, last.south)
                east, north = max(east, last.east), max(north, last.north)
            boxes.append(Box(west, south, east, north))
        return boxes

    def holds(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        """Whether each row's coordinates lie in the region."""
        shapely.prepare(self.area)
        return np.asarray(shapely.intersects_xy(self.area, *coordinates(rows)))


def folder_name(text: str) -> str:
    """Lower case, without accents, and with a hyphen for all that is no letter or digit."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(r"[\W_]+", "-", "".join(letters).lower()).strip("-")


def _edges(text: str) -> list[float] | None:
    """Read west, south, east and north. A comma is a decimal sign if `;` or spaces separate."""
    text = " ".join(text.lower().replace("−", "-").split()).strip("[]() ,;")
    text = re.sub(r"(?<=[\d°]) (?=°|[nsew]\b)", "", text)
    for separator in (" ?[,;] ?| ", " ?; ?|, | "):
        parts = re.split(separator, text)
        matches = [_EDGE.fullmatch(part.replace(",", ".")) for part in parts]
        edges = [match for match in matches if match]
        if len(parts) == len(edges) == 4:
            west, south, east, north = edges
            return [
                _signed_degrees(west, positive="e", negative="w"),
                _signed_degrees(south, positive="n", negative="s"),
                _signed_degrees(east, positive="e", negative="w"),
                _signed_degrees(north, positive="n", negative="s"),
            ]
    return None


def _signed_degrees(edge: re.Match[str], positive: str, negative: str) -> float:
    """The value of one edge of a box, or NaN if it has a compass letter of the other axis."""
    prefix, number, suffix = edge.groups()
    if prefix + suffix in ("", "+", positive):
        return float(number)
    if prefix + suffix in ("-", negative):
        return -float(number)
    return np.nan


def _edge_name(degrees: float, positive: str, negative: str) -> str:
    letter = negative if degrees < 0 else positive
    return f"{abs(degrees):g}{letter}"


def box_region(text: str) -> Region | None:
    """Read `world` or `west,south,east,north`. West may exceed east, across the antimeridian."""
    if text.strip().lower() in ("world", "global"):
        return Region("world", shapely.box(-180, -90, 180, 90))
    if not (edges := _edges(text)):
        return None
    west, south, east, north = edges
    # A web map that has been dragged across the antimeridian counts on beyond 180.
    # In a box of half the world or more, such a number is likelier a slip.
    if -540 < west < east < 540 and east - west < 180:
        west = west if abs(west) <= 180 else round((west + 180) % 360 - 180, 7)
        east = east if abs(east) <= 180 else round((east + 180) % 360 - 180, 7)
    spans = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    spans = [(w, e) for w, e in spans if w != e]
    if not (spans and -90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise InputError(
            f"The region {text!r} is no box. Give west,south,east,north in degrees, "
            "such as 19,34,29,42."
        )
    south_west = f"{_edge_name(west, 'e', 'w')}-{_edge_name(south, 'n', 's')}"
    north_east = f"{_edge_name(east, 'e', 'w')}-{_edge_name(north, 'n', 's')}"
    name = f"{south_west}-{north_east}"
    return Region(name, shapely.union_all([shapely.box(w, south, e, north) for w, e in spans]))
