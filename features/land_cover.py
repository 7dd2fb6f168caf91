"""What covers the ground, in the classes of ESA WorldCover, and a coarse world map of it."""

from enum import IntEnum
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from firesift.features.sea import is_open_sea

CELLS_PER_DEGREE = 20
COLUMNS = 360 * CELLS_PER_DEGREE
ROWS = 180 * CELLS_PER_DEGREE


class Cover(IntEnum):
    """WorldCover's codes. A name in lower case is the word in the layers."""

    UNKNOWN = 0
    FOREST = 10
    SHRUBS = 20
    GRASS = 30
    CROPS = 40
    BUILT = 50
    BARE = 60
    SNOW = 70
    WATER = 80
    WETLAND = 90
    MANGROVES = 95
    MOSS = 100


@cache
def _runs() -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each run of like cells ends, in a scan of the globe from the north, and its cover.

    `scripts/build_land_cover.py` writes them.
    """
    with (files("firesift.features") / "data" / "land_cover.npz").open("rb") as file:
        stored = np.load(file)
        return np.cumsum(stored["run_lengths"], dtype=np.int32), stored["covers"]


def coarse_cover(
    longitude: NDArray[np.float64], latitude: NDArray[np.float64]
) -> NDArray[np.uint8]:
    """The code of the main cover of each point's 0.05° cell.

    Water within about 10 km of land has that land's cover. An islet is `UNKNOWN`.
    """
    row = np.clip(((90 - latitude) * CELLS_PER_DEGREE).astype(np.int32), 0, ROWS - 1)
    column = ((longitude + 180) * CELLS_PER_DEGREE).astype(np.int32) % COLUMNS
    ends, covers = _runs()
    codes = covers[np.searchsorted(ends, row * COLUMNS + column, side="right")]
    unknown = np.flatnonzero(codes == Cover.UNKNOWN)
    if len(unknown):
        codes[unknown[is_open_sea(longitude[unknown], latitude[unknown])]] = Cover.WATER
    return codes
