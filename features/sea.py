"""The open-sea test: more than about 2 km from any land.

The margin matters, because shoreline wildfires fall on the "sea" pixels of a plain land mask.
The Caspian is sea too, with a far wider margin, since it is shrinking.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from firesift.core.cells import KM_PER_DEGREE

MARGIN_KM = 2.0
# No shore has grown this far since it was mapped.
FAR_OFFSHORE_KM = 15.0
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


def km_from_land(
    longitude: NDArray[np.float64], latitude: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The distance to land, to about 2 km. It is 0 short of open sea, and stops at 15 km."""
    distance = np.where(is_open_sea(longitude, latitude), FAR_OFFSHORE_KM, 0.0)
    # With its margin the smallest islet is two margins wide, so rings of probes can't miss it.
    for radius in np.arange(MARGIN_KM, FAR_OFFSHORE_KM - MARGIN_KM, MARGIN_KM):
        far = np.flatnonzero(distance == FAR_OFFSHORE_KM)
        bearings = np.linspace(0, 2 * np.pi, int(2 * np.pi * radius / MARGIN_KM), endpoint=False)
        degrees = radius / KM_PER_DEGREE
        north = np.clip(latitude[far, None] + degrees * np.cos(bearings), -89.9, 89.9)
        east = longitude[far, None] + degrees * np.sin(bearings) / np.cos(np.radians(north))
        distance[far[~is_open_sea(east, north).all(axis=1)]] = radius + MARGIN_KM
    return distance


def is_far_offshore(
    longitude: NDArray[np.float64], latitude: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Too far out to be new land off an outdated shoreline."""
    return km_from_land(longitude, latitude) >= FAR_OFFSHORE_KM
