"""The assembled dataset and its tiles, for Python programs."""

from datetime import UTC, date, datetime
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rioxarray
import xarray as xr
from rasterio.io import MemoryFile

from firesift.core import schema
from firesift.core.context import TILE_PIXELS
from firesift.flows.detections.regions import find_region
from firesift.flows.detections.selection import Selection, day_range
from firesift.flows.export import dataset_chunks
from firesift.storage.tile_store import TileStore
from firesift.storage.tiles import decode_tile
from firesift.storage.workspace import Workspace

Location = str | Path | None


def load_dataset(
    workspace: Location = None,
    region: str | None = None,
    first: str | date | None = None,
    last: str | date | None = None,
) -> gpd.GeoDataFrame:
    """What `firesift export` writes. Days are UTC, and both ends are included."""
    opened = Workspace(workspace)
    days = day_range(*(date.fromisoformat(str(day)[:10]) if day else None for day in (first, last)))
    area = find_region(opened, region) if region else None
    chunks = dataset_chunks(Selection(opened, area, days, datetime.now(UTC)))
    rows = pd.concat(chunks, ignore_index=True)
    return gpd.GeoDataFrame(rows, geometry=gpd.points_from_xy(*schema.coordinates(rows)), crs=4326)


def load_tile(reference: str, workspace: Location = None) -> xr.DataArray:
    """The tile that a row's `ndvi_tile` names, with its coordinates and projection."""
    with (
        MemoryFile(TileStore(Workspace(workspace)).geotiff(reference)) as file,
        file.open() as tile,
    ):
        bands = rioxarray.open_rasterio(tile)
        assert isinstance(bands, xr.DataArray)
        return bands.load().squeeze("band", drop=True).rename("ndvi")


def load_tiles(rows: pd.DataFrame, workspace: Location = None) -> xr.DataArray:
    """The rows' tiles, stacked by `id`. All of a tile is NaN where a row has none."""
    store = TileStore(Workspace(workspace))
    pixels = np.full((len(rows), TILE_PIXELS, TILE_PIXELS), np.nan, np.float32)
    for reference, positions in rows.groupby("ndvi_tile").indices.items():
        pixels[positions] = decode_tile(store.geotiff(str(reference)))[0]
    return xr.DataArray(pixels, {"id": rows["id"].to_numpy()}, ("id", "y", "x"), "ndvi")
