"""Detections whose class shows only in their tile, which is cut from a real Sentinel-2 clip."""

import numpy as np
import pandas as pd
import rasterio
from affine import Affine

from firesift.core import schema
from firesift.features.ndvi import ndvi
from firesift.flows.context.ndvi import Ndvi
from firesift.storage.tile_store import TileStore
from firesift.storage.tiles import encode_tile
from tests.support import detections, store


def plant(workspace, data, count, shuffled=False):
    """Others get rows of sheds at the centre. Early and late rows come from separate ground."""
    with rasterio.open(next(data.glob("sentinel2/bolzano*/*.tif"))) as clip:
        red, nir, classes = clip.read((1, 4, 5))
    scene = ndvi(red.astype("f4"), nir.astype("f4"), classes.astype("u1"), 0)
    random, context = np.random.default_rng(0), TileStore(workspace)
    has_sheds = random.random(count) < 0.5
    labels = random.permutation(has_sheds) if shuffled else has_sheds
    dates = pd.date_range("2023-01-01", "2024-12-31", count).strftime("%Y-%m-%d")
    places = random.uniform((0, 18), (25, 28), (count, 2)).round(5)
    rows = detections(
        *(
            {"longitude": x, "latitude": y, "acq_date": day, "version": 2, "type": 2 * int(label)}
            | {"bright_ti4": round(random.uniform(300, 360), 2)}
            for (x, y), day, label in zip(places, dates, labels, strict=True)
        )
    )
    sheds = np.tile(np.repeat([0.45, -0.45], 10), 4)
    for n in range(count):
        top, left = (
            random.integers(505),
            random.integers(*((0, 420) if n < 0.69 * count else (620, 735))),
        )
        tile = np.rot90(scene[top : top + 200, left : left + 200], random.integers(4)).copy()
        tile[60:140, 60:140] += sheds * has_sheds[n]
        geotiff = encode_tile(tile, 32632, Affine.scale(10, -10), {})
        context.write_tile(context.tile_reference("planted", str(n)), geotiff)
    store(workspace, rows)
    references = [context.tile_reference("planted", str(n)) for n in range(count)]
    Ndvi().table(workspace).add(rows.assign(ndvi_tile=references, fetched_day=0), schema.days(rows))
