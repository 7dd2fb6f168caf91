"""NDVI tiles as cloud-optimised GeoTIFF."""

import warnings
from collections.abc import Mapping

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile

# `decode_tile` asks for no georeference. A local filter would not be safe across threads.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio.io")


def encode_tile(
    ndvi: NDArray[np.float32], crs: object, transform: Affine, tags: Mapping[str, str]
) -> bytes:
    height, width = ndvi.shape
    with MemoryFile() as memory:
        with memory.open(
            driver="COG",
            count=1,
            height=height,
            width=width,
            dtype="float32",
            nodata=np.nan,
            crs=crs,
            transform=transform,
            compress="deflate",
            level=1,
            blocksize=208,
        ) as tile:
            tile.write(ndvi, 1)
            tile.update_tags(**tags)
            tile.set_band_description(1, "NDVI")
        return bytes(memory.read())


def decode_tile(geotiff: bytes) -> tuple[NDArray[np.float32], dict[str, str]]:
    """Pixels and tags. Looking up the projection would take most of the time, so it is left."""
    with MemoryFile(geotiff) as memory, memory.open(driver="GTiff", GEOREF_SOURCES="NONE") as tile:
        return tile.read(1), tile.tags()
