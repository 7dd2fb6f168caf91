"""NDVI from Sentinel-2's red, near-infrared and scene-class pixels."""

import numpy as np
from numpy.typing import NDArray

NdviArray = NDArray[np.float32]
MAX_CLOUD_SHARE = 0.4
# A tile on the edge of a granule or swath is passed over, since the next granule has all of it.
MAX_MISSING_SHARE = 0.05
OFFSET = 1000

# By scene class: 0 no data, 1 saturated, 3 cloud shadow, 4 vegetation, 6 water, 8 to 10 cloud.
_CLOUD = np.isin(np.arange(256), (8, 9, 10))
_HIDDEN = _CLOUD | np.isin(np.arange(256), (0, 1, 3))
_DARK_IN_RED = np.isin(np.arange(256), (4, 6))
# With the offset present, noise takes dark water a little under it, but hardly this far.
_IMPOSSIBLE_WITH_OFFSET = 800
_MANY = 0.05
# Steps finer than the sensor's noise would only make a tile larger.
_STEPS = 4096


def cloud_share(classes: NDArray[np.uint8]) -> float:
    return int(np.count_nonzero(_CLOUD.take(classes))) / max(int(np.count_nonzero(classes)), 1)


def missing_share(*bands: NDArray[np.generic]) -> float:
    """The share of pixels that some band lacks. Zero means no data, whatever a file says."""
    return float(1 - np.logical_and.reduce([band != 0 for band in bands]).mean())


def reflectance_offset(
    red: NdviArray, classes: NDArray[np.uint8], stated: int, certain: bool
) -> tuple[int, bool]:
    """The offset to subtract, and whether the pixels contradict metadata that claimed to know."""
    clear = (red > 0) & ~_HIDDEN.take(classes)
    if clear.any() and (red[clear] < _IMPOSSIBLE_WITH_OFFSET).mean() > _MANY:
        return 0, certain and stated > 0
    if not certain:
        dark = clear & _DARK_IN_RED.take(classes)
        if dark.mean() > _MANY:
            has_offset = (red[dark] < OFFSET).mean() < 0.5
            return (OFFSET if has_offset else 0), False
    return stated, False


def ndvi(red: NdviArray, infrared: NdviArray, classes: NDArray[np.uint8], offset: int) -> NdviArray:
    """Each pixel's NDVI. It is NaN under cloud and shadow, and where a band has no data."""
    hidden = _HIDDEN.take(classes) | (red == 0) | (infrared == 0)
    red, infrared = np.maximum(red - offset, 1), np.maximum(infrared - offset, 1)
    index = np.round((infrared - red) / (infrared + red) * _STEPS) / _STEPS
    return np.where(hidden, np.nan, index).astype(np.float32)
