"""Coasts, lakes and borders, cut to a box. `scripts/build_coasts.py` makes their file."""

from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from firesift.core.region import Box
from firesift.outputs.map.packing import Lines

UNITS_A_DEGREE = 1000


@dataclass(frozen=True)
class Resolution:
    # GSHHG's name for it.
    letter: str
    # The zoom from which the coarser one shows its corners.
    from_zoom: float


RESOLUTIONS = (Resolution("c", 0), Resolution("l", 3), Resolution("i", 5.5), Resolution("h", 8))


def lines_in(kind: str, resolution: Resolution, box: Box) -> Lines:
    """The `land` rings or `borders`, true within the box, which may reach past 180°."""
    with (files("firesift.outputs.map") / "coasts.npz").open("rb") as file, np.load(file) as arrays:
        steps = arrays[f"{kind}_{resolution.letter}"].T.copy().view("<i4")
        sizes = arrays[f"{kind}_{resolution.letter}_sizes"]
    points = steps.cumsum(axis=0, dtype=np.int32)
    starts = sizes.cumsum() - sizes
    least = np.minimum.reduceat(points, starts) / UNITS_A_DEGREE
    most = np.maximum.reduceat(points, starts) / UNITS_A_DEGREE
    kept_points, kept_sizes = [], []
    for turn in (-360, 0, 360):
        is_near = (most + np.array([turn, 0]) > [box.west, box.south]).all(axis=1)
        is_near &= (least + np.array([turn, 0]) < [box.east, box.north]).all(axis=1)
        near = points[np.repeat(is_near, sizes)] / UNITS_A_DEGREE + np.array([turn, 0])
        line = np.repeat(np.arange(is_near.sum()), sizes[is_near])
        across = np.digitize(near[:, 0], [box.west, box.east])
        up = np.digitize(near[:, 1], [box.south, box.north])
        # Of a run of points in one of the eight zones around the box, only the ends matter.
        zone = line * 9 + across * 3 + up
        is_end = (np.diff(zone, prepend=-1) != 0) | (np.diff(zone, append=-1) != 0)
        is_kept = is_end | ((across == 1) & (up == 1))
        kept_points.append(near[is_kept])
        kept_sizes.append(np.bincount(line[is_kept]))
    line_sizes = np.concatenate(kept_sizes)
    return Lines(np.concatenate(kept_points), line_sizes, np.zeros(len(line_sizes), np.int64))
