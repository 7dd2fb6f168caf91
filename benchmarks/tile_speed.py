"""NDVI tiles for real detections over loopback HTTP, with 50 ms added to each request.

The scenes are full-size 10 m granules in Earth Search's layout, filled with a real clip.
"""

import multiprocessing
import resource
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import requests
from affine import Affine
from rasterio.windows import from_bounds
from timing import real_data

from firesift.connectors.firms.files import read_download
from firesift.core.settings import Settings
from firesift.demo.rasters import RasterStandIn, footprint, geotiff
from firesift.features.ndvi import ndvi
from firesift.flows.context.ndvi_search import find_tiles
from firesift.flows.context.ndvi_tiles import Square
from firesift.storage.tile_store import TileStore
from firesift.storage.tiles import encode_tile
from firesift.storage.workspace import Workspace

EPSG, WEST, NORTH, SIDE = 32634, 600_000, 4_300_020, 10_980
GDAL = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "GDAL_HTTP_MULTIPLEX": "YES",
    "VSI_CACHE": "TRUE",
}
# The paper's way is so slow that it is timed on a sample.
ONE_BY_ONE = 25


def granule() -> dict[str, bytes]:
    with rasterio.open(next(real_data().glob("sentinel2/bolzano*/*.tif"))) as clip:
        red, nir, classes = np.tile(clip.read((1, 4, 5)), (16, 12))[:, :SIDE, :SIDE]
    grid = Affine(10, 0, WEST, 0, -10, NORTH)
    layout = {"blocksize": 1024, "predictor": 2, "num_threads": 2}
    return {
        "red": geotiff(red, EPSG, grid, **layout),
        "nir": geotiff(nir, EPSG, grid, **layout),
        "scl": geotiff(classes[::2, ::2].astype(np.uint8), EPSG, grid @ Affine.scale(2)),
    }


def firesift_way(rows: pd.DataFrame, url: str, folder: Path) -> None:
    workspace = Workspace(folder, Settings(stac_url=f"{url}/stac"))
    assert set(find_tiles(workspace, rows, float("inf")).rows["ndvi_status"]) == {"ok"}


def window_each(
    rows: pd.DataFrame, url: str, folder: Path, keep_open: bool = True, share: bool = False
) -> None:
    store, local, written = TileStore(Workspace(folder, Settings())), threading.local(), set()

    def one(row: tuple[float, float, str]) -> None:
        square, scene = Square.around(row[0], row[1], EPSG), row[2]
        bounds = square.east - 1000, square.north - 1000, square.east + 1000, square.north + 1000
        if not keep_open:
            box = [row[0], row[1], row[0] + 0.001, row[1] + 0.001]
            span = "2025-01-01T00:00:00Z/2025-01-15T00:00:00Z"
            query = {"bbox": box, "datetime": span, "collections": ["sentinel-2-l2a"]}
            requests.post(f"{url}/stac/search", json=query, timeout=30)
        files, bands = vars(local) if keep_open else {}, []
        with rasterio.Env(**GDAL):
            for path in (f"{url}/{scene}/{band}.tif" for band in ("red", "nir", "scl")):
                file = files[path] = files.get(path) or rasterio.open(path)
                bands.append(
                    file.read(1, window=from_bounds(*bounds, file.transform), out_shape=(200, 200))
                )
        if (scene, square) not in written or not share:
            written.add((scene, square))
            pixels = ndvi(bands[0].astype("f4"), bands[1].astype("f4"), bands[2], 0)
            tile = encode_tile(pixels, rasterio.CRS.from_epsg(EPSG), square.transform, {})
            store.write_tile(store.tile_reference(scene, f"{square.east}_{square.north}"), tile)

    with ThreadPoolExecutor(16 if keep_open else 1) as pool:
        list(pool.map(one, rows[["longitude", "latitude", "scene"]].itertuples(index=False)))


def window_shared(rows: pd.DataFrame, url: str, folder: Path) -> None:
    """A window for each detection, but a tile that neighbours share is written only once."""
    window_each(rows, url, folder, share=True)


def one_at_a_time(rows: pd.DataFrame, url: str, folder: Path) -> None:
    window_each(rows, url, folder, keep_open=False)


def timed(way, rows: pd.DataFrame, url: str) -> tuple[float, int, float]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        way(rows, url, Path(folder))
        seconds, tiles = time.perf_counter() - start, len(list(Path(folder).rglob("*.tif")))
    return seconds, tiles, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def compare(name: str, rows: pd.DataFrame, server: RasterStandIn) -> None:
    print(f"{name}: {len(rows):,} detections")
    ours = 0.0
    for way in (firesift_way, window_each, window_shared, one_at_a_time):
        chosen = rows.sample(ONE_BY_ONE, random_state=0) if way is one_at_a_time else rows
        server.requests.clear()
        server.bytes_sent = 0
        # A process each, so that no cache is shared.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
            seconds, tiles, memory = process.submit(timed, way, chosen, server.url).result()
        rate = len(chosen) / seconds
        ours = ours or rate
        print(
            f"  {way.__name__:14} {len(chosen):5} detections, {rate:6.1f} a second (firesift "
            f"{ours / rate:.1f} times), {tiles} tiles, {len(server.requests)} requests, "
            f"{server.bytes_sent / 1e6:.0f} MB, {memory:.0f} MiB of memory"
        )


if __name__ == "__main__":
    multiprocessing.get_context("forkserver").Process(target=int).start()  # before memory grows
    bands, first = granule(), datetime(2025, 8, 1, 9, 20, tzinfo=UTC)
    rows = read_download(real_data() / "firms/nrt/aegean_2025-08_2026-08.csv").detections
    rows = rows[rows["longitude"].between(22.2, 23.36) & rows["latitude"].between(37.88, 38.8)]
    rows = rows.assign(scene="S" + ((rows["acquired_at"] - first) // timedelta(days=5)).astype(str))
    with RasterStandIn(lambda path: bands.get(Path(path).stem)) as stand_in:
        stand_in.tamper = lambda _, reply: replace(reply, delay_seconds=0.05)
        area = footprint(EPSG, Affine(10, 0, WEST, 0, -10, NORTH), (SIDE, SIDE))
        for n in range(80):
            paths = {band: f"/S{n}/{band}.tif" for band in bands}
            stand_in.add_scene(
                f"S{n}", first + n * timedelta(days=5), area, paths, **{"proj:epsg": EPSG}
            )
        burning = rows["acquired_at"].between("2026-07-31", "2026-08-06")
        compare("Clustered (the days of the Boeotia fire)", rows[burning], stand_in)
        compare(
            "Scattered (the rest of the year)", rows[~burning].sample(200, random_state=0), stand_in
        )
