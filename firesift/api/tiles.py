"""NDVI tiles, in xarray."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rioxarray  # noqa: F401  (it gives arrays their `rio`)
import xarray as xr
from rasterio.crs import CRS
from rasterio.io import MemoryFile
from xarray.core import indexing

from firesift.api.row_checks import naming_damage, pixels_of, require_columns
from firesift.api.tile_reading import tile_store
from firesift.core.context import TILE_PIXELS
from firesift.core.errors import InputError
from firesift.core.settings import workspace_location
from firesift.storage.tile_store import TileStore


def load_tile(reference: str, workspace: str | Path | None = None) -> xr.DataArray:
    """The tile that a row's `ndvi_tile` names, with its coordinates and projection."""
    if not isinstance(reference, str):
        raise InputError("Give one row's ndvi_tile. If that is null, the row has no tile.")
    geotiff = _store_at(workspace_location(str(workspace or ""))).geotiff(reference)
    with naming_damage(reference), MemoryFile(geotiff) as file, file.open("GTiff") as tile:
        pixels, transform, tags, crs = tile.read(1), tile.transform, tile.tags(), tile.crs.wkt
    height, width = pixels.shape
    placed = _projection(crs) | {"GeoTransform": " ".join(map(str, transform.to_gdal()))}
    coordinates = {
        "x": transform.c + transform.a * (np.arange(width) + 0.5),
        "y": transform.f + transform.e * (np.arange(height) + 0.5),
        "spatial_ref": xr.Variable((), 0, placed),
    }
    described = tags | {"_FillValue": np.float32("nan"), "long_name": "NDVI"}
    array = xr.DataArray(pixels, coordinates, ("y", "x"), "ndvi", described)
    array.encoding["grid_mapping"] = "spatial_ref"
    return array


@cache
def _store_at(location: str) -> TileStore:
    """Opening a workspace takes a quarter as long as reading a tile."""
    return tile_store(location)


@cache
def _projection(wkt: str) -> dict[str, Any]:
    """As rioxarray describes it, which takes several times as long as reading a tile."""
    return dict(xr.DataArray().rio.write_crs(CRS.from_wkt(wkt))["spatial_ref"].attrs)


def load_tiles(rows: pd.DataFrame, workspace: str | Path | None = None) -> xr.DataArray:
    """The rows' tiles, stacked by `id`. Each is read when it is used, and is NaN if it has none."""
    require_columns(rows, ["id", "ndvi_tile"])
    options = {"rows": rows, "store": tile_store(workspace)}
    return xr.open_dataset("tiles", engine=_TilesBackend, backend_kwargs=options)["ndvi"]


class _Tiles(xr.backends.BackendArray):
    def __init__(self, store: TileStore, references: pd.Series) -> None:
        self._store, self._references = store, references.to_numpy(object)
        self.shape, self.dtype = (len(references), TILE_PIXELS, TILE_PIXELS), np.dtype(np.float32)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        # With less support, xarray may widen a list of rows to the whole span between them.
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        def window(reference: object) -> np.ndarray:
            return np.asarray(pixels_of(self._store, reference)[key[1]][..., key[2]])

        chosen, blank = np.asarray(self._references[key[0]], object), window(None)
        pixels = np.full((chosen.size, *blank.shape), np.nan, np.float32)
        references = pd.Series(chosen.ravel())
        for reference, positions in references.groupby(references).indices.items():
            pixels[positions] = window(reference)
        return pixels.reshape(chosen.shape + blank.shape)


class _TilesBackend(xr.backends.BackendEntrypoint):
    def open_dataset(  # type: ignore[override]
        self, name: str, *, rows: pd.DataFrame, store: TileStore, drop_variables: object = None
    ) -> xr.Dataset:
        pixels = indexing.LazilyIndexedArray(_Tiles(store, rows["ndvi_tile"]))
        return xr.Dataset({"ndvi": (("id", "y", "x"), pixels)}, {"id": rows["id"].to_numpy()})
