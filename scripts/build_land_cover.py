"""Rebuild features/data/land_cover.npz from MCD12C1: python -m scripts.build_land_cover"""

from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from firesift.features.land_cover import CELLS_PER_DEGREE, COLUMNS, ROWS, Cover
from scripts.modis_cover import igbp_classes

IGBP_SAVANNA = 9
IGBP_MOSAIC = 14
COVER_OF_IGBP = {
    0: Cover.WATER,
    **dict.fromkeys(range(1, 6), Cover.FOREST),
    6: Cover.SHRUBS,
    7: Cover.SHRUBS,
    8: Cover.FOREST,  # "woody savanna": 30-60% trees, as in Iberia's pines and much of the taiga
    IGBP_SAVANNA: Cover.FOREST,  # 10-30% trees; outside the zones below it is open woodland
    10: Cover.GRASS,
    11: Cover.WETLAND,
    12: Cover.CROPS,
    13: Cover.BUILT,
    IGBP_MOSAIC: Cover.CROPS,
    15: Cover.SNOW,
    16: Cover.BARE,
}
# West, south, east and north.
TROPICS = (-180, -30, 180, 30)
MEDITERRANEAN_CLIMATES = {
    "Mediterranean basin": (-19, 27, 40, 44),
    "California": (-125, 30, -115, 42),
    "Central Chile": (-74, -38, -70, -30),
    "Cape": (17, -35, 26, -31),
    "Southern Australia": (114, -38, 141, -30),
}
COAST_CELLS = 2


def cells_of(covers: NDArray[np.uint8], box: tuple[int, int, int, int]) -> NDArray[np.uint8]:
    west, south, east, north = box
    rows = slice((90 - north) * CELLS_PER_DEGREE, (90 - south) * CELLS_PER_DEGREE)
    return covers[rows, (west + 180) * CELLS_PER_DEGREE : (east + 180) * CELLS_PER_DEGREE]


def translated(igbp: NDArray[np.uint8]) -> NDArray[np.uint8]:
    covers = np.array([COVER_OF_IGBP[code] for code in range(17)], np.uint8)[igbp]
    cells_of(covers, TROPICS)[cells_of(igbp, TROPICS) == IGBP_SAVANNA] = Cover.GRASS
    for box in MEDITERRANEAN_CLIMATES.values():
        # These are maquis among groves. A wildfire there must not pass for a field burn.
        is_scrub = np.isin(cells_of(igbp, box), (IGBP_SAVANNA, IGBP_MOSAIC))
        cells_of(covers, box)[is_scrub] = Cover.SHRUBS
    return covers


def with_coasts(covers: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Water beside land takes the nearest land's cover, since what burns there is on the land."""
    filled = covers.copy()
    steps = product(range(-COAST_CELLS, COAST_CELLS + 1), repeat=2)
    for step in sorted(steps, key=lambda step: np.hypot(*step)):
        np.copyto(filled, np.roll(covers, step, axis=(0, 1)), where=filled == Cover.WATER)
    # The ocean hides islets, so the sea mask decides there.
    waters, _ = ndimage.label(covers == Cover.WATER)
    filled[(waters == waters[ROWS // 2, 0]) & (filled == Cover.WATER)] = Cover.UNKNOWN
    return filled


def main() -> None:
    covers = with_coasts(translated(igbp_classes())).ravel()
    is_start = np.r_[True, covers[1:] != covers[:-1]]
    is_start[::COLUMNS] = True  # so that a length fits in 16 bits
    starts = np.flatnonzero(is_start)
    np.savez_compressed(
        Path(__file__).parents[1] / "features" / "data" / "land_cover.npz",
        run_lengths=np.diff(starts, append=len(covers)).astype(np.uint16),
        covers=covers[starts],
    )


if __name__ == "__main__":
    main()
