"""NDVI tiles as the networks see them, in training and in scoring alike."""

import numpy as np
from numpy.typing import NDArray

from firesift.core.context import TILE_PIXELS

ImageArray = NDArray[np.float32]
SMALL_PIXELS = 40
PAPER_PIXELS = 224
# Red at NDVI -1, yellow at 0 and green at 1.
_COLOURS = np.array([(0.65, 0, 0.15), (1, 1, 0.75), (0, 0.41, 0.22)])


def small_image(tile: ImageArray | None) -> ImageArray:
    """Two channels at 50 m: the mean NDVI, and the share of its pixels that were seen."""
    if tile is None:
        return np.zeros((2, SMALL_PIXELS, SMALL_PIXELS), np.float32)
    side, seen = TILE_PIXELS // SMALL_PIXELS, ~np.isnan(tile)
    blocks = np.stack([np.where(seen, tile, 0), seen]).reshape(
        2, SMALL_PIXELS, side, SMALL_PIXELS, side
    )
    total, count = blocks.sum(2).sum(3)
    return np.stack([total / np.maximum(count, 1), count / side**2]).astype(np.float32)


def paper_image(tile: ImageArray | None) -> ImageArray:
    """A colour picture, which is black where nothing was seen."""
    if tile is None:
        return np.zeros((3, PAPER_PIXELS, PAPER_PIXELS), np.float32)
    nearest = (np.arange(PAPER_PIXELS) * 2 + 1) * TILE_PIXELS // (2 * PAPER_PIXELS)
    channels = [np.interp(tile[nearest][:, nearest], (-1, 0, 1), shades) for shades in _COLOURS.T]
    return np.nan_to_num(np.stack(channels)).astype(np.float32)
