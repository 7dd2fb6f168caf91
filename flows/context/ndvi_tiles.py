"""Cut NDVI tiles from one scene, reading each band once for all the tiles that lie together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from pyproj import Transformer
from rasterio.crs import CRS

from firesift.connectors.services.rasters import Raster
from firesift.connectors.services.sentinel2 import Scene
from firesift.core.context import TILE_PIXEL_METRES, TILE_PIXELS, TILE_SNAP_METRES
from firesift.features import ndvi
from firesift.storage.tile_store import TileStore
from firesift.storage.tiles import encode_tile

_HALF_METRES = TILE_PIXELS * TILE_PIXEL_METRES // 2
# EPSG codes of UTM zones.
_FIRST_NORTHERN_ZONE = 32601
_FIRST_SOUTHERN_ZONE = 32701
_UTM = range(_FIRST_NORTHERN_ZONE, _FIRST_SOUTHERN_ZONE + 60)
_PIXEL_CENTRES = (np.arange(TILE_PIXELS) + 0.5) * TILE_PIXEL_METRES
NdviRow = dict[str, object]


@cache
def _projection(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


@cache
def _crs(epsg: int) -> CRS:
    return CRS.from_epsg(epsg)


@dataclass(frozen=True, order=True)
class Square:
    """A tile's place: its centre in metres, in a UTM zone."""

    epsg: int
    east: int
    north: int

    @classmethod
    def around(cls, longitude: float, latitude: float, scene_epsg: int) -> "Square":
        first_zone = _FIRST_NORTHERN_ZONE if latitude >= 0 else _FIRST_SOUTHERN_ZONE
        own_zone = first_zone + int((longitude + 180) // 6) % 60
        epsg = scene_epsg if scene_epsg in _UTM else own_zone
        centre = _projection("EPSG:4326", f"EPSG:{epsg}").transform(longitude, latitude)
        return cls(
            epsg, *(round(metres / TILE_SNAP_METRES) * TILE_SNAP_METRES for metres in centre)
        )

    @property
    def transform(self) -> Affine:
        west, north = self.east - _HALF_METRES, self.north + _HALF_METRES
        return Affine(TILE_PIXEL_METRES, 0, west, 0, -TILE_PIXEL_METRES, north)

    def pixels_in(self, raster: Raster) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The raster's nearest row and column for each pixel, as arrays that broadcast."""
        x = (self.east - _HALF_METRES + _PIXEL_CENTRES)[np.newaxis, :]
        y = (self.north + _HALF_METRES - _PIXEL_CENTRES)[:, np.newaxis]
        if raster.crs != _crs(self.epsg):
            projection = _projection(f"EPSG:{self.epsg}", raster.crs.to_wkt())
            x, y = np.broadcast_arrays(x, y)
            x, y = projection.transform(x, y)
        return raster.pixels_at(x, y)


def _cut(squares: Sequence[Square], raster: Raster) -> list[NDArray[Any]]:
    pixels = [square.pixels_in(raster) for square in squares]
    top, left = (min(int(axes[n].min()) for axes in pixels) for n in (0, 1))
    bottom, right = (max(int(axes[n].max()) for axes in pixels) + 1 for n in (0, 1))
    window = raster.window(top, bottom, left, right)
    return [
        window[rows[:, 0] - top].take(columns[0] - left, axis=1)
        if rows.shape[1] == 1
        else window[rows - top, columns - left]
        for rows, columns in pixels
    ]


def cut_tiles(store: TileStore, scene: Scene, squares: Sequence[Square]) -> dict[Square, NdviRow]:
    """Store the usable tiles, and give each square's row of the NDVI table."""
    results: dict[Square, NdviRow] = {}
    for square in squares:
        if stored := store.read_tile(_reference(scene, square)):
            results[square] = _accepted(scene, square, *stored)
    clear = {}
    if unread := [square for square in squares if square not in results]:
        # The scene classes are a fraction of the bands' size, and often settle the matter.
        for square, classes in zip(
            unread, scene.bands["scl"].use(partial(_cut, unread)), strict=True
        ):
            classes = classes.astype(np.uint8)
            if ndvi.missing_share(classes) > ndvi.MAX_MISSING_SHARE:
                results[square] = {"ndvi_status": "no_data"}
            elif ndvi.cloud_share(classes) >= ndvi.MAX_CLOUD_SHARE:
                results[square] = {"ndvi_status": "cloudy"}
            else:
                clear[square] = classes
    if clear:
        red, infrared = (scene.bands[b].use(partial(_cut, list(clear))) for b in ("red", "nir"))
        for square, *bands in zip(clear, red, infrared, strict=True):
            results[square] = _store_tile(store, scene, square, bands, clear[square])
    return results


def _reference(scene: Scene, square: Square) -> str:
    return TileStore.tile_reference(scene.id, f"{square.epsg}_{square.east}_{square.north}")


def _store_tile(
    store: TileStore,
    scene: Scene,
    square: Square,
    bands: list[NDArray[Any]],
    classes: NDArray[np.uint8],
) -> NdviRow:
    if ndvi.missing_share(*bands, classes) > ndvi.MAX_MISSING_SHARE:
        return {"ndvi_status": "no_data"}
    red, infrared = (band.astype(np.float32) for band in bands)
    offset, contradicted = ndvi.reflectance_offset(
        red, classes, scene.offset, scene.offset_is_certain
    )
    pixels = ndvi.ndvi(red, infrared, classes, offset)
    tags = {
        "acquired_at": scene.acquired_at.isoformat(),
        "cloud_share": f"{ndvi.cloud_share(classes):.4f}",
        "offset": str(offset),
        "credit": f"Contains modified Copernicus Sentinel data {scene.acquired_at.year}",
    }
    if contradicted:
        tags["flag"] = "offset_contradicted"
    geotiff = encode_tile(pixels, _crs(square.epsg), square.transform, tags)
    store.write_tile(_reference(scene, square), geotiff)
    return _accepted(scene, square, pixels, tags)


def _accepted(
    scene: Scene, square: Square, pixels: ndvi.NdviArray, tags: dict[str, str]
) -> NdviRow:
    seen = pixels[~np.isnan(pixels)]
    return {
        "ndvi_status": "ok",
        "ndvi_tile": _reference(scene, square),
        "ndvi_scene": scene.id,
        "ndvi_acquired_at": scene.acquired_at,
        "ndvi_cloud_share": float(tags["cloud_share"]),
        "ndvi_mean": round(float(seen.mean()), 4) if len(seen) else None,
        "ndvi_flag": tags.get("flag"),
    }
