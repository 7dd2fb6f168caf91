"""Rebuild features/data/near_land.npz from the GSHHG bitmap in roaring-landmask (some minutes)."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from roaring_landmask import LandmaskProvider, RoaringMask

from firesift.features.sea import CELLS_PER_DEGREE, COLUMNS, MARGIN_KM, ROWS

KM_PER_DEGREE = 111.2
MASK = RoaringMask.new(LandmaskProvider.Gshhg)
LONGITUDES = np.arange(-180 + MASK.dx / 2, 180, MASK.dx)


@lru_cache(maxsize=32)
def land_spans(mask_row: int) -> NDArray[np.float64]:
    """West and east edges of the land in one row of the bitmap, in degrees from 180°W."""
    latitude = np.clip((mask_row + 0.5) * MASK.dy - 90, -89.99, 89.99)
    land = MASK.contains_many(LONGITUDES, np.full_like(LONGITUDES, latitude))
    return np.flatnonzero(np.diff(land, prepend=False, append=False)).reshape(-1, 2) * MASK.dx


def near_land(row: int) -> NDArray[np.bool_]:
    from_pole = (row + 0.5) / CELLS_PER_DEGREE
    margin = MARGIN_KM / KM_PER_DEGREE
    depth = np.zeros(COLUMNS + 1, np.int64)
    for mask_row in range(
        int((from_pole - margin) / MASK.dy), int((from_pole + margin) / MASK.dy) + 1
    ):
        north = max(abs((mask_row + 0.5) * MASK.dy - from_pole) - MASK.dy / 2, 0)
        east = np.sqrt(max(margin**2 - north**2, 0)) / np.sin(np.radians(from_pole))
        for turn in (-360, 0, 360):
            edges = (land_spans(mask_row) + np.array([-east, east]) + turn) * CELLS_PER_DEGREE
            first, stop = edges.round().astype(np.int64).clip(0, COLUMNS).T
            np.add.at(depth, first, 1)
            np.add.at(depth, stop, -1)
    return depth.cumsum()[:-1] > 0


def main() -> None:
    crossings = [
        row * COLUMNS + np.flatnonzero(np.diff(near_land(row), prepend=False, append=False))
        for row in range(ROWS)
    ]
    run_lengths = np.diff(np.concatenate(crossings), prepend=0).astype(np.uint32)
    target = Path(__file__).parents[1] / "features" / "data" / "near_land.npz"
    np.savez_compressed(target, run_lengths=run_lengths)


if __name__ == "__main__":
    main()
