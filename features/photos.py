"""Photos as models see them, and which photos are near twins."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

# A copy that was resized, cropped a little or saved again differs in at most so many of 64 bits.
_TWIN_BITS = 8
_HISTOGRAM_BINS = 8


def squared(image: Image.Image, side: int) -> NDArray[np.uint8]:
    """The image as a square. It is squeezed and not cropped, since a fire can be at the edge."""
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))


def colour_histogram(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    bins = pixels.reshape(-1, 3) // (256 // _HISTOGRAM_BINS)
    colours = bins @ _HISTOGRAM_BINS ** np.arange(3)
    return np.sqrt(np.bincount(colours, minlength=_HISTOGRAM_BINS**3) / len(colours))


def perceptual_hashes(image: Image.Image) -> tuple[int, int]:
    """The 64-bit perceptual hashes of an image and of its mirror image."""
    from imagehash import phash  # scoring shouldn't load SciPy

    return int(str(phash(image)), 16), int(str(phash(ImageOps.mirror(image))), 16)


def twin_groups(hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
    """A number for each chain of near twins, from each photo's two hashes."""
    group = np.arange(len(hashes))
    for position, own in enumerate(hashes[:, 0]):
        near = (np.bitwise_count(hashes[:position] ^ own) <= _TWIN_BITS).any(axis=1)
        if near.any():
            group[np.isin(group, group[:position][near])] = position
    return group
