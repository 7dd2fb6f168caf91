"""Rebuild features/data/near_land.npz (some minutes): python -m scripts.build_sea_mask

The shoreline is GSHHG's bitmap in roaring-landmask. That has the Caspian as land, so the Caspian
comes from MCD12C1. Lake Maracaibo is already sea. Other lakes stay land, since some have dried up.
"""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from roaring_landmask import LandmaskProvider, RoaringMask
from scipy import ndimage

from firesift.features import land_cover
from firesift.features.sea import CELLS_PER_DEGREE, COLUMNS, MARGIN_KM, ROWS
from scripts.modis_cover import IGBP_WATER, igbp_classes

KM_PER_DEGREE = 111.2
MASK = RoaringMask.new(LandmaskProvider.Gshhg)
LONGITUDES = np.arange(-180 + MASK.dx / 2, 180, MASK.dx)

CASPIAN_WEST, CASPIAN_SOUTH, CASPIAN_EAST, CASPIAN_NORTH = 46, 36, 55, 48
CASPIAN_MIDDLE_LATITUDE = 42
# The sea is falling, and reeds burn on what was its bed. The north is only a few metres deep, so
# its shore moves by tens of kilometres. The margin widens from the one latitude to the other.
CASPIAN_MARGIN_KM_BY_LATITUDE = {43.0: 12, 44.0: 35}
# West, south and north of the lagoon of Garabogazköl, which has been dry before.
LAGOON_WEST, LAGOON_SOUTH, LAGOON_NORTH = 52.7, 40.4, 42.3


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


@cache
def open_caspian() -> NDArray[np.bool_]:
    """The Caspian's box, from its south-west corner, in the cells of the mask."""
    coarse = land_cover.CELLS_PER_DEGREE
    water = (igbp_classes()[::-1] == IGBP_WATER)[
        (CASPIAN_SOUTH + 90) * coarse : (CASPIAN_NORTH + 90) * coarse,
        (CASPIAN_WEST + 180) * coarse : (CASPIAN_EAST + 180) * coarse,
    ]
    finer = CELLS_PER_DEGREE // coarse
    water = water.repeat(finer, axis=0).repeat(finer, axis=1)
    cell_km = KM_PER_DEGREE / CELLS_PER_DEGREE
    narrowing = np.cos(np.radians(CASPIAN_MIDDLE_LATITUDE))
    from_shore_km = ndimage.distance_transform_edt(water, sampling=(cell_km, cell_km * narrowing))
    latitudes = CASPIAN_SOUTH + (np.arange(len(water)) + 0.5) / CELLS_PER_DEGREE
    margins = CASPIAN_MARGIN_KM_BY_LATITUDE
    margin_km = np.interp(latitudes, list(margins), list(margins.values()))
    is_sea = from_shore_km > margin_km[:, None]
    lagoon_rows = (latitudes > LAGOON_SOUTH) & (latitudes < LAGOON_NORTH)
    is_sea[lagoon_rows, round((LAGOON_WEST - CASPIAN_WEST) * CELLS_PER_DEGREE) :] = False
    return np.asarray(is_sea)


def without_caspian(row: int, is_land: NDArray[np.bool_]) -> NDArray[np.bool_]:
    row_in_box = row - (CASPIAN_SOUTH + 90) * CELLS_PER_DEGREE
    if 0 <= row_in_box < len(open_caspian()):
        first = (CASPIAN_WEST + 180) * CELLS_PER_DEGREE
        is_land[first + np.flatnonzero(open_caspian()[row_in_box])] = False
    return is_land


def main() -> None:
    crossings = []
    for row in range(ROWS):
        is_land = without_caspian(row, near_land(row))
        changes = np.flatnonzero(np.diff(is_land, prepend=False, append=False))
        crossings.append(row * COLUMNS + changes)
    run_lengths = np.diff(np.concatenate(crossings), prepend=0).astype(np.uint32)
    target = Path(__file__).parents[1] / "features" / "data" / "near_land.npz"
    np.savez_compressed(target, run_lengths=run_lengths)


if __name__ == "__main__":
    main()
