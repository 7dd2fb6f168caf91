"""NDVI tiles, burn severity and danger grids, as cloud-optimised GeoTIFF."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from affine import Affine
from numpy.typing import NDArray
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile

from firesift.storage.files import write_bytes

# `decode_tile` asks for no georeference. A local filter would not be safe across threads.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio.io")


def encode_tile(
    ndvi: NDArray[np.float32], crs: object, transform: Affine, tags: Mapping[str, str]
) -> bytes:
    return _geotiff(ndvi[np.newaxis], ["NDVI"], crs, transform, tags)


def encode_severity(
    classes: NDArray[np.uint8], epsg: int, transform: Affine, tags: Mapping[str, str]
) -> bytes:
    return _geotiff(classes[np.newaxis], ["severity"], f"EPSG:{epsg}", transform, tags)


def _geotiff(
    pixels: NDArray[Any],
    names: list[str],
    crs: object,
    transform: Affine,
    tags: Mapping[str, str],
) -> bytes:
    count, height, width = pixels.shape
    with MemoryFile() as memory:
        with memory.open(
            driver="COG",
            count=count,
            height=height,
            width=width,
            dtype=pixels.dtype,
            nodata=255 if pixels.dtype == np.uint8 else np.nan,
            crs=crs,
            transform=transform,
            compress="deflate",
            level=1,
            blocksize=208,
            **({"resampling": "nearest"} if pixels.dtype == np.uint8 else {}),
        ) as tile:
            tile.write(pixels)
            tile.update_tags(**tags)
            tile.descriptions = names
        return bytes(memory.read())


def decode_tile(geotiff: bytes) -> tuple[NDArray[np.float32], dict[str, str]]:
    """Read a tile's pixels and tags, but not its projection, which would take most of the time."""
    with MemoryFile(geotiff) as memory, memory.open(driver="GTiff", GEOREF_SOURCES="NONE") as tile:
        return tile.read(1), tile.tags()


def write_grid(path: Path, bands: pd.DataFrame, degrees: float) -> None:
    """Write a GeoTIFF with a band per column. The index is each cell's longitude and latitude."""
    east, north = (bands.index.get_level_values(level).to_numpy(float) for level in (0, 1))
    columns = np.round((east - east.min()) / degrees).astype(int)
    rows = np.round((north.max() - north) / degrees).astype(int)
    pixels = np.full((bands.shape[1], rows.max() + 1, columns.max() + 1), np.nan, np.float32)
    pixels[:, rows, columns] = bands.to_numpy().T
    transform = Affine(degrees, 0, east.min() - degrees / 2, 0, -degrees, north.max() + degrees / 2)
    write_bytes(
        path,
        _geotiff(pixels, list(bands.columns), 4326, transform, {"credit": "Weather by Open-Meteo"}),
    )
