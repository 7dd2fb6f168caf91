"""Terrain and Sentinel-2 through Google Earth Engine, as rasters on the sources' own grids.

Only pixels are asked for. Slope and NDVI are worked out here, by the same code as for any source.
"""

import multiprocessing.pool
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

import ee
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS

from firesift.connectors.services.elevation import NASADEM_SOUTH_EDGES, Tiles
from firesift.connectors.services.rasters import Raster, RasterSource
from firesift.connectors.services.sentinel2 import Scene, safe_id
from firesift.core.errors import InputError, ServiceError, TransientError
from firesift.core.region import Box
from firesift.core.settings import Settings

T = TypeVar("T")
_SENTINEL2 = "COPERNICUS/S2_SR_HARMONIZED"  # the reflectance offset is already taken out
_BANDS = {"red": "B4", "nir": "B8", "scl": "SCL", "nir08": "B8A", "swir22": "B12"}
# A reply may have 48 MB.
_MOST_PIXELS = 5_000_000
_VOID = -32768
# GLO-30's columns thin out towards the poles, so their spacing depends on the latitude.
_GLO30_ARC_SECONDS_FROM_LATITUDE = {85: 10, 80: 5, 70: 3, 60: 2, 50: 1.5, 0: 1}
_connecting = threading.Lock()


@contextmanager
def _reported() -> Iterator[None]:
    """Raise Earth Engine's errors as `ServiceError`. Its library has done the retries."""
    try:
        yield
    except Exception as error:  # it lets through those of three HTTP and sign-in libraries
        kind = TransientError if isinstance(error, ConnectionError | TimeoutError) else ServiceError
        raise kind(f"Earth Engine: {' '.join(str(error).split())[:200]}") from None


def _sign_in(settings: Settings) -> None:
    key_file = settings.earth_engine_key_file
    credentials = ee.ServiceAccountCredentials(None, str(key_file)) if key_file else "persistent"
    ee.data.setMaxRetries(settings.attempts - 1)
    ee.Initialize(credentials, url=settings.earth_engine_url, project=settings.earth_engine_project)
    ee.data.setDeadline(settings.timeout_seconds * 1000)


@cache
def _initialise(settings: Settings) -> None:
    """Sign in to Earth Engine, once for each set of settings."""
    # The library takes a deadline only after signing in, so that runs on a thread we can leave.
    with multiprocessing.pool.ThreadPool(1) as pool:
        signing_in = pool.apply_async(_sign_in, [settings])
        signing_in.wait(2 * settings.timeout_seconds)  # it is several requests
        if not signing_in.ready():
            raise TimeoutError("no answer in time")
        signing_in.get()


def _connect(settings: Settings) -> None:
    settings.refuse_if_offline(settings.earth_engine_url)
    if not settings.earth_engine_project:
        raise InputError("Earth Engine needs the setting earth_engine_project.")
    with _connecting, _reported():
        _initialise(settings)


@dataclass(frozen=True)
class _Band:
    image: Callable[[], Any]
    crs: str
    transform: Affine
    shape: tuple[int, int]
    nodata: int

    def use(self, work: Callable[[Raster], T]) -> T:
        crs = CRS.from_string(self.crs)
        return work(Raster(self.transform, self.shape, crs, self.nodata, self._read))

    def _read(self, top: int, bottom: int, left: int, right: int) -> NDArray[Any]:
        if (bottom - top) * (right - left) > _MOST_PIXELS:
            middle = (top + bottom) // 2
            halves = self._read(top, middle, left, right), self._read(middle, bottom, left, right)
            return np.vstack(halves)
        names = ("scaleX", "shearX", "translateX", "shearY", "scaleY", "translateY")
        corner = self.transform @ Affine.translation(left, top)
        grid = {
            "dimensions": {"width": right - left, "height": bottom - top},
            "affineTransform": dict(zip(names, corner[:6], strict=True)),
            "crsCode": self.crs,
        }
        with _reported():
            # The array that comes back has no mask.
            image = self.image().unmask(self.nodata, sameFootprint=False)
            request = {"expression": image, "fileFormat": "NUMPY_NDARRAY", "grid": grid}
            pixels = ee.data.computePixels(request)
            return np.asarray(pixels[pixels.dtype.names[0]])


def _glo30_arc_seconds(latitude: float) -> float:
    spacings = _GLO30_ARC_SECONDS_FROM_LATITUDE.items()
    return next(seconds for start, seconds in spacings if abs(latitude) > start)


def terrain_tiles(settings: Settings) -> Tiles:
    _connect(settings)

    def nasadem() -> Any:
        return ee.Image("NASA/NASADEM_HGT/001").select("elevation")

    def glo30() -> Any:
        return ee.ImageCollection("COPERNICUS/DEM/GLO30_2024_1").select("DEM").mosaic()

    def tiles(west: int, south: int) -> Iterable[tuple[str, RasterSource]]:
        name, image, seconds, overlap = "nasadem", nasadem, 1.0, 1
        if south not in NASADEM_SOUTH_EDGES:
            seconds = _glo30_arc_seconds(south + 0.5)
            name, image, overlap = "glo30", glo30, 0
        width, height = seconds / 3600, 1 / 3600
        transform = Affine(width, 0, west - width / 2, 0, -height, south + 1 + height / 2)
        shape = 3600 + overlap, round(3600 / seconds) + overlap
        yield name, _Band(image, "EPSG:4326", transform, shape, _VOID)

    return tiles


def scenes(settings: Settings, box: Box, start: datetime, end: datetime) -> list[Scene]:
    _connect(settings)
    with _reported():
        area = ee.Geometry.Rectangle([box.west, box.south, box.east, box.north], geodesic=False)
        images = ee.ImageCollection(_SENTINEL2).filterBounds(area).filterDate(start, end)
        return [_scene(info) for info in images.select(list(_BANDS.values())).getInfo()["features"]]


def _scene(info: dict[str, Any]) -> Scene:
    properties, described = info["properties"], {band["id"]: band for band in info["bands"]}

    def band(name: str) -> _Band:
        grid = described[name]
        width, height = grid["dimensions"]
        left, top = grid.get("origin", (0, 0))
        transform = Affine(*grid["crs_transform"]) @ Affine.translation(left, top)
        return _Band(
            lambda: ee.Image(info["id"]).select(name), grid["crs"], transform, (height, width), 0
        )

    return Scene(
        safe_id(properties["system:index"]),
        datetime.fromtimestamp(properties["system:time_start"] / 1000, UTC),
        shapely.make_valid(shapely.Polygon(properties["system:footprint"]["coordinates"])),
        int(described["B4"]["crs"].removeprefix("EPSG:")),
        float(properties.get("PROCESSING_BASELINE", 0)),
        offset=0,
        offset_is_certain=True,
        bands={ours: band(theirs) for ours, theirs in _BANDS.items() if theirs in described},
    )
