"""Windowed reads of rasters, on disk or over HTTP, that tell a missing file from a failed read."""

import logging
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile
from rasterio.transform import array_bounds
from rasterio.warp import reproject, transform_bounds

from firesift.connectors.services.http import Http
from firesift.core.errors import ServiceError, TransientError
from firesift.core.settings import Settings

T = TypeVar("T")
Ints = NDArray[np.int64]
_GDAL = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "GDAL_HTTP_MULTIPLEX": "YES",
    "GDAL_HTTP_CONNECTTIMEOUT": 20,
    "GDAL_CACHEMAX": 256 * 2**20,
    # Shared by all threads, so that neighbouring windows fetch a block once.
    "CPL_VSIL_CURL_CACHE_SIZE": 128 * 2**20,
}
_one_whole_download = threading.Lock()
_failed_urls: set[str] = set()
_file_locks = [threading.Lock() for _ in range(1024)]


def _without_tokens(record: logging.LogRecord) -> bool:
    """Cut query strings out of a log record: GDAL's warnings quote whole signed addresses."""
    record.msg, record.args = re.sub(r"\?\S+", "", record.getMessage()), ()
    return True


for _logger in ("rasterio._env", "rasterio._err"):
    logging.getLogger(_logger).addFilter(_without_tokens)


def _file_lock(url: str) -> threading.Lock:
    """The lock that lets one thread at a time read this file."""
    # In GDAL 3.10, a thread that waits on another's download hangs for good if that one fails.
    return _file_locks[hash(url) % len(_file_locks)]


class MissingRasterError(ServiceError):
    """The file is not there."""


class CorruptRasterError(ServiceError):
    """The file arrived whole, and can't be decoded."""


@dataclass(frozen=True)
class Raster:
    """One band. `read` takes the first and stop row, then the first and stop column."""

    transform: Affine
    shape: tuple[int, int]
    crs: Any
    nodata: float | None
    read: Callable[[int, int, int, int], NDArray[Any]]

    def pixels_at(self, x: NDArray[np.float64], y: NDArray[np.float64]) -> tuple[Ints, Ints]:
        """The row and column of the pixel at each point, on a north-up grid."""
        grid = self.transform
        # Rounded first, so that a point on a pixel's edge falls the same way in every file.
        rows = np.round((y - grid.f) / grid.e, 4)
        columns = np.round((x - grid.c) / grid.a, 4)
        return np.floor(rows).astype(np.int64), np.floor(columns).astype(np.int64)

    def holds(self, rows: Ints, columns: Ints) -> NDArray[np.bool_]:
        return (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1])

    def window(self, top: int, bottom: int, left: int, right: int) -> NDArray[Any]:
        """Read a window that may reach past the raster's edges, where it is filled with zeros."""
        first_row, stop_row = np.clip((top, bottom), 0, self.shape[0]).tolist()
        first_column, stop_column = np.clip((left, right), 0, self.shape[1]).tolist()
        if first_row == stop_row or first_column == stop_column:
            return np.zeros((bottom - top, right - left), np.uint8)
        margins = (first_row - top, bottom - stop_row), (first_column - left, right - stop_column)
        return np.pad(self.read(first_row, stop_row, first_column, stop_column), margins)

    def on_grid(self, epsg: int, transform: Affine, shape: tuple[int, int]) -> NDArray[Any]:
        """Its nearest pixel for each of another grid's, or zero where it has none."""
        west, south, east, north = array_bounds(*shape, transform)
        crs = rasterio.CRS.from_epsg(epsg)
        if crs != self.crs:
            west, south, east, north = transform_bounds(crs, self.crs, west, south, east, north)
        (top, bottom), (left, right) = self.pixels_at(
            np.array([west, east]), np.array([north, south])
        )
        corner = self.transform @ Affine.translation(left, top)
        if crs == self.crs and corner.almost_equals(transform):
            return self.window(top, bottom, left, right)
        window = self.window(top, bottom + 1, left, right + 1)
        found, _ = reproject(
            window,
            np.zeros(shape, window.dtype),
            src_transform=corner,
            src_crs=self.crs,
            dst_transform=transform,
            dst_crs=crs,
        )
        return np.asarray(found)


class RasterSource(Protocol):
    def use(self, work: Callable[[Raster], T]) -> T:
        """Open the raster for `work`, which is repeated after a transient read error."""
        ...


def _raster(dataset: Any) -> Raster:
    def read(top: int, bottom: int, left: int, right: int) -> NDArray[Any]:
        return np.asarray(dataset.read(1, window=((top, bottom), (left, right))))

    return Raster(dataset.transform, dataset.shape, dataset.crs, dataset.nodata, read)


@dataclass(frozen=True)
class LocalRaster:
    path: str

    def use(self, work: Callable[[Raster], T]) -> T:
        try:
            with rasterio.open(self.path) as dataset:
                return work(_raster(dataset))
        except RasterioError as error:
            raise CorruptRasterError(f"{self.path} can't be read: {error}") from None


@dataclass(frozen=True)
class RemoteRaster:
    """A GeoTIFF read over HTTP. `sign` adds a token, which is never shown or stored."""

    url: str
    settings: Settings
    sign: Callable[[str], str] = str
    may_download_whole: bool = True
    # Counted from 0, the finest. With none, the full resolution is read.
    overview_level: int | None = None

    def use(self, work: Callable[[Raster], T]) -> T:
        if not self.url.startswith(("https://", "http://")):
            raise ServiceError(f"{self.url} is no web address")
        self.settings.refuse_if_offline(self.url)
        http = Http(self.settings)
        error_statuses: list[str] = []
        path = f"/vsicurl/{self.sign(self.url)}"  # signing has its own retries

        def attempt() -> T:
            try:
                with (
                    _file_lock(self.url),
                    self._environment(path, self.url in _failed_urls),
                    rasterio.open(
                        path, driver="GTiff", overview_level=self.overview_level
                    ) as dataset,
                ):
                    return work(_raster(dataset))
            except RasterioError as error:
                found = re.search(r"HTTP response code: ([45]\d\d)", str(error))
            _failed_urls.add(self.url)
            if not found:
                raise TransientError(f"{self.url}: a read failed")
            status = found[1]
            error_statuses.append(status)
            if status == "404":
                raise MissingRasterError(f"{self.url}: HTTP 404")
            if status in ("401", "403"):
                raise ServiceError(f"{self.url}: HTTP {status}")
            raise TransientError(f"{self.url}: HTTP {status}")

        try:
            return http.retrying(attempt)
        except TransientError:
            if error_statuses or not self.may_download_whole:
                raise
        return self._from_whole_file(http, work)

    def _environment(self, path: str, bypass_cache: bool) -> Any:
        # GDAL remembers a failed request, unless it is told not to.
        forget = {"CPL_VSIL_CURL_NON_CACHED": path} if bypass_cache else {}
        timeout = int(np.ceil(self.settings.timeout_seconds))
        return rasterio.Env(GDAL_HTTP_TIMEOUT=timeout, **_GDAL, **forget)

    def _from_whole_file(self, http: Http, work: Callable[[Raster], T]) -> T:
        """Download the whole file for `work`, to tell a cut reply from a corrupt file."""
        with _one_whole_download:
            content = http.send(self.url, self.sign(self.url)).body()
            try:
                with (
                    MemoryFile(content) as memory,
                    memory.open(driver="GTiff", overview_level=self.overview_level) as dataset,
                ):
                    return work(_raster(dataset))
            except (RasterioError, ValueError):
                if not content.startswith((b"II", b"MM")):
                    raise ServiceError(f"{self.url}: something other than a TIFF came") from None
                raise CorruptRasterError(f"{self.url} is corrupt") from None
