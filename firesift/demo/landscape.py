"""Invented terrain, land cover and Sentinel-2 scenes under the simulated summer, all coarse."""

import re
from datetime import UTC, datetime, time
from functools import cache
from itertools import product

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from pyproj import Transformer

from firesift.core.coverage import DayRange
from firesift.demo import summer
from firesift.demo.rasters import RasterStandIn, footprint, geotiff
from firesift.features.land_cover import Cover
from firesift.features.sea import is_open_sea

_EPSG = 32634
_GRANULE_PIXELS, _PIXEL_METRES = 1100, 200
# West and north edges. Like the real ones, the granules overlap.
_GRANULES = list(product((440_000, 650_000), (4_290_000, 4_500_000, 4_710_000)))
_REVISIT_DAYS = 5
# Codes of Sentinel-2's scene classification.
_VEGETATION, _BARE_SOIL, _WATER, _CLOUD = 4, 5, 6, 9


def _hills(longitude: NDArray[np.float64], latitude: NDArray[np.float64]) -> NDArray[np.float64]:
    ridges = np.sin(longitude * 9) * np.cos(latitude * 11)
    return np.asarray(0.5 + 0.35 * ridges + 0.15 * np.sin(longitude * 170 + latitude * 130))


def list_scenes(stand_in: RasterStandIn, days: DayRange) -> None:
    for granule, (west, north) in enumerate(_GRANULES):
        geometry = footprint(_EPSG, _grid(west, north), (_GRANULE_PIXELS, _GRANULE_PIXELS))
        for day in (day for day in days if day.toordinal() % _REVISIT_DAYS == 0):
            sky = "cloudy" if day.toordinal() % 3 == 0 else "clear"
            paths = {band: f"/scenes/{granule}/{band}.tif" for band in ("red", "nir")}
            paths["scl"] = f"/scenes/{granule}/{sky}.tif"
            when = datetime.combine(day, time(9, 20), UTC)
            stand_in.add_scene(
                f"SIM_{granule}_{day:%Y%m%d}", when, geometry, paths, **{"proj:epsg": _EPSG}
            )


def files(path: str) -> bytes | None:
    if tile := re.search(r"(?:/NASADEM_HGT_n|_10_N)(\d\d)(?:e|_00_E)(\d{3})\w*\.tif$", path):
        return _terrain(int(tile[2]), int(tile[1]))
    if tile := re.search(r"/ESA_WorldCover_10m_2021_v200_N(\d\d)E(\d{3})_Map\.tif$", path):
        return _land_cover(int(tile[2]), int(tile[1]))
    if band := re.fullmatch(r"/scenes/(\d)/(\w+)\.tif", path):
        return _granule(int(band[1]))[band[2]]
    return None


def _grid(west: int, north: int) -> Affine:
    return Affine(_PIXEL_METRES, 0, west, 0, -_PIXEL_METRES, north)


@cache
def _terrain(west: int, south: int) -> bytes:
    step = 1 / 300
    longitude, latitude = np.meshgrid(
        west + np.arange(301) * step, south + 1 - np.arange(301) * step
    )
    grid = Affine(step, 0, west - step / 2, 0, -step, south + 1 + step / 2)
    return geotiff((1200 * _hills(longitude, latitude)).astype(np.int16), 4326, grid, nodata=-32768)


@cache
def _land_cover(west: int, south: int) -> bytes:
    """Crops in the valleys and forest on the ridges, with overviews as the real tiles have."""
    step, finer = 1 / 100, 8
    centres = (np.arange(300) + 0.5) * step
    longitude, latitude = np.meshgrid(west + centres, south + 3 - centres)
    upwards = np.array([Cover.CROPS, Cover.GRASS, Cover.SHRUBS, Cover.FOREST], np.uint8)
    covers = upwards[np.digitize(_hills(longitude, latitude), [0.3, 0.4, 0.55])]
    for plant in summer.PLANTS:
        distance = np.hypot(longitude - plant.longitude, latitude - plant.latitude)
        covers[distance < 1.5 * step] = Cover.BUILT
    covers[is_open_sea(longitude, latitude)] = Cover.WATER
    grid = Affine(step / finer, 0, west, 0, -step / finer, south + 3)
    pixels = covers.repeat(finer, axis=0).repeat(finer, axis=1)
    return geotiff(pixels, 4326, grid, overviews="AUTO", overview_count=3, resampling="nearest")


@cache
def _granule(number: int) -> dict[str, bytes]:
    grid = _grid(*_GRANULES[number])
    centres = grid @ tuple(np.meshgrid(*[np.arange(_GRANULE_PIXELS) + 0.5] * 2))
    longitude, latitude = Transformer.from_crs(_EPSG, 4326, always_xy=True).transform(*centres)
    green = _hills(longitude, latitude)
    for plant in summer.PLANTS:
        green[np.hypot(longitude - plant.longitude, latitude - plant.latitude) < 0.006] = 0
    sea = is_open_sea(longitude, latitude)
    classes = np.where(sea, _WATER, np.where(green > 0.3, _VEGETATION, _BARE_SOIL)).astype(np.uint8)
    clouds = np.sin(longitude * 14 + latitude * 9) > 0
    bands: dict[str, NDArray[np.integer]] = {
        "red": np.where(sea, 300, 1500 - 1200 * green).astype(np.uint16),
        "nir": np.where(sea, 150, 1800 + 1800 * green).astype(np.uint16),
        "clear": classes,
        "cloudy": np.where(clouds, _CLOUD, classes).astype(np.uint8),
    }
    return {name: geotiff(pixels, _EPSG, grid, blocksize=128) for name, pixels in bands.items()}
