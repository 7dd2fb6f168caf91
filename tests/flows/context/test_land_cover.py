import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

from firesift.demo.rasters import geotiff
from firesift.demo.server import Response
from firesift.features.land_cover import SHARES, Cover, main_covers
from firesift.flows.context.join import with_context
from firesift.flows.context.land_cover import with_land_cover
from tests.support import at_places, backfill, store

REAL_TILE = "ESA_WorldCover_10m_2021_v200_N00E006_Map.tif"


def serve(rasters, corner, west, south, cover):
    grid = Affine(3 / 64, 0, west, 0, -3 / 64, south + 3)
    pixels = np.full((64, 64), cover, np.uint8)
    tile = geotiff(pixels, 4326, grid, overviews="AUTO", overview_count=3)
    rasters.content[f"/worldcover/ESA_WorldCover_10m_2021_v200_{corner}_Map.tif"] = tile


def covered(workspace, places):
    rows = at_places(places)
    store(workspace, rows)
    backfill(workspace, "land_cover")
    return with_land_cover(workspace, with_context(workspace, rows))


def test_the_overview_agrees_with_the_real_tile_at_ten_metres(rasters, configure, data):
    path = data / "worldcover" / REAL_TILE
    rasters.content[f"/worldcover/{REAL_TILE}"] = path.read_bytes()
    places = np.random.default_rng(0).uniform((6.6, 0.3), (6.73, 0.38), (60, 2)).round(5)
    rows = covered(configure(), places)
    half = 0.375 / 111.2 / 2
    with rasterio.open(path) as tile:
        boxes = [(x - half, y - half, x + half, y + half) for x, y in places]
        forest = [(tile.read(1, window=tile.window(*box)) == 10).mean() for box in boxes]
    error = (rows["cover_forest"] - forest).abs().mean()
    assert error < min(0.05, np.std(forest) / 4)
    assert np.allclose(rows[list(SHARES)].sum(axis=1), 1, atol=0.01)
    assert {"forest", "grass"} <= set(rows["land_cover"])


def test_a_footprint_crosses_seams_and_a_missing_tile_is_sea(rasters, configure):
    serve(rasters, "S03W063", -63, -3, Cover.CROPS)
    serve(rasters, "N00W063", -63, 0, Cover.SHRUBS)
    rows = covered(configure(), [(-62, 0.0005), (-59.999, 1), (-50, -8), (-40, 30)])
    assert rows["cover_status"].tolist() == ["land", "land", "no_tile", "sea"]
    assert rows["cover_crops"][0] == pytest.approx(0.35, abs=0.06)
    assert rows["cover_other"][1] == pytest.approx(0.8, abs=0.06)
    assert rows["land_cover"][[0, 1, 3]].tolist() == ["shrubs", "shrubs", "water"]
    assert rows["land_cover"][2] in ("grass", "forest")  # from the coarse map


def test_a_failed_read_is_left_for_the_next_run(rasters, configure):
    serve(rasters, "N39E021", 21, 39, Cover.WETLAND)
    rasters.tamper = lambda *_: Response(b"down", 503)
    assert covered(configure(), [(22.6, 39.5)])["land_cover"].tolist() == ["crops"]
    rasters.tamper = lambda _, good: good
    backfill(configure(), "land_cover")
    assert with_land_cover(configure(), at_places([(22.6, 39.5)]))["land_cover"][0] == "wetland"


def test_an_event_names_its_main_covers():
    words = ["shrubs"] * 3 + ["forest"] * 6 + ["built"] + ["crops"] * 9 + ["grass", None]
    rows = pd.DataFrame({"land_cover": words, "longitude": -65.0, "latitude": -5.0})
    events = pd.Series(["wild"] * 10 + ["field"] * 10 + ["stored without"])
    assert main_covers(rows, events).to_dict() == {
        "wild": "forest and shrubs",
        "field": "crops",
        "stored without": "forest",
    }
