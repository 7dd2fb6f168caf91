"""Pack tables and shapes as compressed typed arrays, which `script/unpack.js` reads."""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray

from firesift.core.cells import Floats, Ints

# What stands in the page's data for one array.
Column = dict[str, Any]
# Higher levels save a tenth, and take three times as long.
_COMPRESSION = 2


@dataclass(frozen=True)
class Lines:
    """Rings, lines or single points, laid end to end."""

    # Longitude and latitude.
    points: Floats
    sizes: Ints
    # For each line, the number of the shape that it is part of, in rising order.
    shape: Ints


def lines_of(shapes: NDArray[np.object_], centre: float) -> Lines:
    """Each part is moved by whole turns to lie within 180° of the `centre`."""
    parts, shape = shapely.get_parts(shapes, return_index=True)
    is_polygon = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    has_holes = is_polygon & (shapely.get_num_interior_rings(parts) > 0)
    rings, part = shapely.get_rings(parts[has_holes], return_index=True)
    lines = np.concatenate([parts[~has_holes], rings])
    shape = np.concatenate([shape[~has_holes], shape[has_holes][part]])
    order = np.argsort(shape, kind="stable")
    order = order[~shapely.is_empty(lines[order])]
    lines, shape = lines[order], shape[order]
    points, sizes = shapely.get_coordinates(lines), shapely.get_num_coordinates(lines)
    middle = shapely.bounds(lines)[:, [0, 2]].mean(axis=1)
    points[:, 0] += np.repeat(360 * np.round((centre - middle) / 360), sizes)
    return Lines(points, sizes.astype(np.int64), shape.astype(np.int64))


class Packer:
    """Gathers arrays, and gives for each a description to put in the data in its place."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def numbers(self, values: ArrayLike, decimals: int = 0, as_steps: bool = False) -> Column:
        """`as_steps` suits values that are near the one before, and allows no nulls."""
        whole = np.round(np.asarray(values, np.float64) * 10**decimals)
        if as_steps:
            whole = np.diff(whole, prepend=0)
        is_null = ~np.isfinite(whole)
        largest = np.abs(whole[~is_null]).max(initial=0)
        width = 1 if largest < 2**7 else 2 if largest < 2**15 else 4
        lowest = -(2 ** (8 * width - 1))
        stored = np.where(is_null, lowest, whole.clip(lowest + 1, -lowest - 1)).astype(f"<i{width}")
        offset = len(self._bytes)
        # Each byte of the numbers is stored with its like, which compresses far better.
        self._bytes += stored.view(np.uint8).reshape(-1, width).T.tobytes()
        return {
            "offset": offset,
            "length": len(stored),
            "width": width,
            "decimals": decimals,
            "steps": as_steps,
        }

    def texts(self, values: pd.Series) -> Column:
        codes, words = pd.factorize(values.astype("str").fillna(""))
        return self.numbers(codes) | {"words": words.tolist()}

    def minutes(self, times: pd.Series) -> Column:
        return self.numbers(times.to_numpy("datetime64[m]").astype(np.int64), as_steps=True)

    def lines(self, lines: Lines, decimals: int) -> dict[str, Column]:
        return {
            "longitude": self.numbers(lines.points[:, 0], decimals, as_steps=True),
            "latitude": self.numbers(lines.points[:, 1], decimals, as_steps=True),
            "size": self.numbers(lines.sizes),
            "shape": self.numbers(lines.shape, as_steps=True),
        }

    def finish(self, data: Mapping[str, object]) -> str:
        """The length of the data's JSON, that JSON and the arrays, deflated and in base 64."""
        text = json.dumps(data, allow_nan=False, separators=(",", ":")).encode()
        whole = len(text).to_bytes(4, "little") + text + self._bytes
        return base64.b64encode(zlib.compress(whole, _COMPRESSION)).decode()
