"""The open-sea test: more than about 2 km from any land.

The margin matters, because shoreline wildfires fall on the "sea" pixels of a plain land mask.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

MARGIN_KM = 2.0
CELLS_PER_DEGREE = 120
COLUMNS = 360 * CELLS_PER_DEGREE
ROWS = 180 * CELLS_PER_DEGREE


@cache
def _shore_crossings() -> NDArray[np.int64]:
    """Positions, in a row-by-row scan of the globe, at which sea turns to land or back.

    `scripts/build_sea_mask.py` writes them. The full bitmap takes a second to load.
    """
    with (files("firesift.features") / "data" / "near_land.npz").open("rb") as file:
        return np.cumsum(np.load(file)["run_lengths"], dtype=np.int64)


def is_open_sea(longitude: NDArray[np.float64], latitude: NDArray[np.float64]) -> NDArray[np.bool_]:
    row = np.minimum(((latitude + 90) * CELLS_PER_DEGREE).astype(np.int64), ROWS - 1)
    column = ((longitude + 180) * CELLS_PER_DEGREE).astype(np.int64) % COLUMNS
    crossed = np.searchsorted(_shore_crossings(), row * COLUMNS + column, side="right")
    return np.asarray(crossed % 2 == 0)
