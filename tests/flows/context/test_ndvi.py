import json
import re
import time
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
import rasterio
from affine import Affine
from pyproj import Transformer
from rasterio.vrt import WarpedVRT

from firesift.api import load_tile
from firesift.connectors.services.sentinel2 import scene_of_item, stac_scenes
from firesift.core.region import Box
from firesift.core.settings import Settings
from firesift.demo.rasters import footprint, geotiff
from firesift.demo.server import Response
from tests.earth_engine import EarthEngineTransport
from tests.support import at_places, backfill, moment, store

DETECTED = moment("2025-08-14T00:39")
GRID = Affine(10, 0, 592_000, 0, -10, 4_375_500)
HERE = (22.1, 39.5)
UNFLAGGED = {"earthsearch:boa_offset_applied": None}


def publish(rasters, name, bands, crs=32634, grid=GRID, days_before=3, **properties):
    paths = {band: f"/{name}/{band}.tif" for band in ("red", "nir", "scl")}
    for path, pixels in zip(paths.values(), bands, strict=True):
        rasters.content[path] = geotiff(pixels, crs, grid)
    epsg = {"proj:epsg": rasterio.CRS.from_user_input(crs).to_epsg()}
    area = footprint(crs, grid, bands[0].shape)
    rasters.add_scene(
        name, DETECTED - timedelta(days=days_before), area, paths, **epsg | properties
    )


def even(red=400, nir=3000, scl=4):
    return [np.full((520, 520), value, np.uint16) for value in (red, nir, scl)]


@pytest.fixture
def tiles(configure):
    def tiles(*places, now=None, **settings):
        rows, workspace = at_places(places or [HERE]), configure(**settings)
        store(workspace, rows)
        tiles.done, found = backfill(workspace, "ndvi", now=now)
        return found.loc[rows["id"]]

    return tiles


def real_scenes(data):
    folder = data / "sentinel2"
    yield (
        "alberta",
        [(folder / f"alberta_20190522_cloudy/{b}.tif", 1) for b in ("B04", "B08", "SCL")],
        0,
    )
    yield "bolzano", [(next(folder.glob("bolzano*/*.tif")), band) for band in (1, 4, 5)], 0
    yield "hazy", [(next(folder.glob(f"majortom*/{b}.tif")), 1) for b in ("B04", "B08")], 1000
    for granule in sorted(folder.glob("earthsearch_120m/*")):
        yield granule.name, [(granule / f"{b}.tif", 1) for b in ("B04", "B08", "SCL")], 0


def on_grid(path, band, tile):
    grid = {"crs": tile.rio.crs, "transform": tile.rio.transform(), "width": 200, "height": 200}
    with rasterio.open(path) as file, WarpedVRT(file, tolerance=1e-6, **grid) as warped:
        return warped.read(band).astype(float)


@pytest.mark.parametrize("number", range(13))
def test_real_scenes_agree_with_a_separate_calculation(data, rasters, tiles, workspace, number):
    name, files, offset = list(real_scenes(data))[number]
    bands = []
    for path, band in files:
        with rasterio.open(path) as file:
            bands.append(file.read(band))
            crs, grid = file.crs, file.transform
    bands += [np.full_like(bands[0], 4)] * (3 - len(bands))  # the hazy scene's mask is all clear
    properties = UNFLAGGED if offset else {}
    if item := next(files[0][0].parent.glob("*.json"), None):
        properties = json.loads(item.read_text())["properties"]
        del properties["datetime"]
    publish(rasters, name, bands, crs, grid, **properties)
    shares = np.linspace(0.2, 0.8, 4 if name == "alberta" else 2)
    points = [grid @ (x * bands[0].shape[1], y * bands[0].shape[0]) for x in shares for y in shares]
    rows = tiles(
        *np.round(list(Transformer.from_crs(crs, 4326, always_xy=True).itransform(points)), 5)
    )

    assert (rows["ndvi_status"] == "ok").any() or properties["eo:cloud_cover"] > 50
    for reference in rows["ndvi_tile"].dropna():
        tile = load_tile(reference, workspace.root)
        red, nir, *classes = (on_grid(*source, tile) for source in files)
        expected = (nir - red) / (nir + red - 2 * offset)
        hidden = np.isin(classes[0], (0, 1, 3, 8, 9, 10)) if classes else red == 0
        agrees = np.isclose(tile, np.where(hidden, np.nan, expected), atol=1e-3, equal_nan=True)
        assert agrees.mean() > 0.995
    if name == "alberta":
        to_pixels = [tuple(map(int, ~grid @ point)) for point in points]
        around = [bands[2][y - 82 : y + 82, x - 85 : x + 85] for x, y in to_pixels]
        cloud = np.array([np.isin(part, (8, 9, 10)).mean() for part in around])
        assert set(rows["ndvi_status"][cloud > 0.5]) == {"cloudy"}
        assert set(rows["ndvi_status"][cloud < 0.3]) == {"ok"}


def test_a_tile_is_a_shared_two_kilometre_cog_around_its_detections(rasters, tiles, workspace):
    publish(rasters, "scene", even())
    rows = tiles(HERE, (22.1003, 39.5001))
    (reference,) = set(rows["ndvi_tile"])
    with rasterio.open(workspace.root / reference) as tile:
        assert (tile.shape, tile.res, tile.compression.name) == ((200, 200), (10, 10), "deflate")
        assert tile.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert tile.lnglat() == pytest.approx(HERE, abs=0.003)


@pytest.mark.parametrize(
    ("red", "nir", "flag", "raised"),
    [
        (400, 3000, True, False),
        (400, 3000, False, False),
        (1400, 4000, False, False),
        (1400, 4000, None, False),
        (400, 3000, None, True),
    ],
)
def test_the_offset_is_taken_out_exactly_once(rasters, tiles, red, nir, flag, raised):
    publish(rasters, "scene", even(red, nir), **{"earthsearch:boa_offset_applied": flag})
    row = tiles().iloc[0]
    assert row["ndvi_mean"] == pytest.approx(0.765, abs=0.001)
    assert (row["ndvi_flag"] == "offset_contradicted") == raised


@pytest.mark.parametrize(
    ("file", "offset", "certain"),
    [
        ("earthsearch/item_S2A_33TWN_20220122_0_L2A", 0, True),
        ("earthsearch/item_S2B_33TWN_20220130_0_L2A", 0, True),
        ("earthsearch/item_S2B_33TWN_20220226_0_L2A", 1000, False),
        ("earthsearch/items_c1_l2a_10", 1000, True),
        ("planetary/search_s2_2023_page1", 1000, True),
        ("planetary/search_s2_2019_33items", 0, True),
    ],
)
def test_recorded_items(data, file, offset, certain):
    item = json.loads((data / f"stac/{file}.json").read_text())
    scene = scene_of_item(Settings(), item.get("features", [item])[0])
    assert (scene.offset, scene.offset_is_certain, scene.epsg // 1000) == (offset, certain, 32)
    assert "B08" in scene.bands["nir"].url


def test_the_latest_clear_scene_from_before_is_taken(rasters, tiles):
    for name, days_before, scl in (
        ("after", -0.01, 4),
        ("cloudy", 1, 9),
        ("old", 9, 4),
        ("new", 4, 4),
    ):
        publish(rasters, name, even(scl=scl), days_before=days_before)
    publish(
        rasters, "new_reprocessed", even(), days_before=4, **{"s2:processing_baseline": "05.12"}
    )
    assert tiles()["ndvi_scene"].tolist() == ["new_reprocessed"]


@pytest.mark.parametrize(
    ("days_before", "scl", "status"), [(14.1, 4, "no_scene"), (2, 8, "cloudy"), (2, 0, "no_data")]
)
def test_without_a_tile_the_cause_is_recorded(rasters, tiles, days_before, scl, status):
    publish(rasters, "scene", even(scl=scl), days_before=days_before)
    assert tiles()["ndvi_status"].tolist() == [status]


@pytest.mark.parametrize("empty", ["a", "b"])
def test_of_two_products_of_one_pass_the_one_with_data_is_used(rasters, tiles, empty):
    for name in "ab":
        publish(rasters, name, even(0, 0, 4) if name == empty else even())
    row = tiles().iloc[0]
    assert (row["ndvi_scene"] != empty, round(row["ndvi_mean"], 2)) == (True, 0.76)


def test_a_granules_edge_gives_way_to_the_granule_beside_it(rasters, tiles):
    publish(rasters, "whole", even())
    publish(rasters, "x_edge", [band[:, :270] for band in even()])
    assert tiles()["ndvi_scene"].tolist() == ["whole"]


@pytest.mark.parametrize("content", [None, b"II*\0 not the rest of a TIFF"])
def test_a_missing_or_corrupt_file_gives_way_to_an_older_scene(rasters, tiles, content):
    publish(rasters, "older", even(), days_before=8)
    publish(rasters, "broken", even())
    rasters.content["/broken/nir.tif"] = content
    assert tiles()["ndvi_scene"].tolist() == ["older"]


@pytest.mark.parametrize(
    ("word", "fault"),
    [
        ("newer", lambda _: Response(b"busy", 503)),
        ("newer", lambda good: replace(good, cut_after=40)),
        ("newer", lambda _: Response(b'{"message": "Service unavailable"}')),
        ("search", lambda _: Response(b'{"message": "Internal error"}')),
    ],
)
def test_a_failure_is_a_gap_and_never_an_older_scene(rasters, tiles, word, fault):
    publish(rasters, "older", even(), days_before=8)
    publish(rasters, "newer", even())
    rasters.tamper = lambda request, good: fault(good) if word in request.path else good
    assert tiles()["ndvi_status"].isna().all()
    assert tiles.done.failures
    rasters.tamper = lambda _, good: good
    assert tiles()["ndvi_scene"].tolist() == ["newer"]


def test_a_scene_that_reaches_the_catalogue_late_is_picked_up(rasters, tiles):
    assert tiles(now=DETECTED)["ndvi_status"].tolist() == ["no_scene"]
    publish(rasters, "late", even(), days_before=0.5)
    assert tiles()["ndvi_scene"].tolist() == ["late"]
    rasters.requests.clear()
    tiles()
    assert not rasters.requests


def test_earth_engine_gives_the_same_tile(rasters, tiles, workspace, tmp_path, monkeypatch):
    random, image = np.random.default_rng(0), "COPERNICUS/S2_SR_HARMONIZED/20250811T092031_T34SEJ"
    bands = [random.integers(low, low + 400, (520, 520)).astype("u2") for low in (200, 2000)]
    publish(rasters, "scene", [*bands, random.choice([4, 5, 9], (520, 520)).astype("u2")])
    files = {}
    for ours, theirs in (("red", "B4"), ("nir", "B8"), ("scl", "SCL")):
        (path := tmp_path / f"{ours}.tif").write_bytes(rasters.content[f"/scene/{ours}.tif"])
        files[image, theirs] = [path]
    transport = EarthEngineTransport(files, {image: DETECTED - timedelta(days=3)})
    transport.install(monkeypatch)
    transport.refusals = 1
    by_stac = tiles()["ndvi_tile"].iloc[0]
    by_engine = tiles((22.1001, 39.5), ndvi_source="earth-engine", earth_engine_project="p")
    assert by_engine["ndvi_scene"].tolist() == ["20250811T092031_T34SEJ"]
    one, other = (load_tile(r, workspace.root) for r in (by_stac, by_engine["ndvi_tile"].iloc[0]))
    assert one.equals(other)


def test_what_was_lacking_is_fetched_when_it_can_be_had(rasters, tiles, workspace):
    assert tiles(stac_collection="mistyped")["ndvi_status"].tolist() == ["no_scene"]
    publish(rasters, "scene", even())
    red = rasters.content.pop("/scene/red.tif")
    assert tiles(stac_collection="sentinel-2-l2a")["ndvi_status"].tolist() == ["unreadable"]
    rasters.content["/scene/red.tif"] = red
    (tile := workspace.root / tiles()["ndvi_tile"].iloc[0]).unlink()
    tiles()
    assert tile.exists()


def test_a_refused_page_is_asked_for_again_after_the_pause_that_it_names(rasters):
    publish(rasters, "scene", even())
    busy = Response(b"slow down", 429, {"Retry-After": "1"})
    rasters.tamper = lambda _, good: busy if len(rasters.requests) == 2 else good
    started = time.monotonic()
    found = stac_scenes(Settings(), Box(22, 39, 23, 40), DETECTED - timedelta(days=9), DETECTED)
    assert time.monotonic() - started >= 1
    assert (len(found), [b'"next"' in r.body for r in rasters.requests]) == (1, [False, True, True])


@pytest.mark.parametrize(("days_before", "expected"), [(3, "copy"), (8, "copy"), (20, "no_scene")])
def test_a_jpeg_2000_item_gives_way(rasters, tiles, days_before, expected):
    publish(rasters, "copy", even(), days_before=days_before, **{"s2:processing_baseline": "02.14"})
    publish(rasters, "jpeg", even())

    def as_s3(request, reply):
        ours = re.escape(f"{rasters.url}/jpeg/").encode() + rb"(\w+)\.tif"
        return replace(reply, body=re.sub(ours, rb"s3://bucket/\1.jp2", reply.body))

    rasters.tamper = as_s3
    (row,) = tiles().to_dict("records")
    assert expected in (row["ndvi_scene"], row["ndvi_status"])
    assert not tiles.done.failures
