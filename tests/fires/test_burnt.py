"""How much has burnt: the estimate, and scars from scenes and from users' rasters."""

import json
from dataclasses import replace
from datetime import timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.vrt import WarpedVRT

from firesift.connectors.firms.files import read_download
from firesift.core.coverage import ALL_DAYS
from firesift.core.region import box_region
from firesift.core.scars import COVER_COLUMNS, SEVERITY_COLUMNS
from firesift.demo.rasters import geotiff
from firesift.features.fires.estimate import estimates
from firesift.features.land_cover import Cover
from firesift.fires.facts.listed import with_facts
from firesift.fires.record import FireRecord
from firesift.flows.night.driver import run_stages
from firesift.flows.night.night import Night, Run
from firesift.flows.night.stages import ALERT, FETCH_REST, FINISH, PUBLISH
from firesift.storage.scars import ScarStore
from tests.earth_engine import EarthEngineTransport
from tests.scenes import CLOUD, VEGETATION, WATER, add_scene, bands_of
from tests.support import assert_valid_geopackage, backfill, detections, moment, patch_of, store

OFFICIAL_KM2 = 31.46
SCARS = [stage for stage in FETCH_REST if stage.name == "scars"]


def one_fire(pixels, satellites=("NOAA20",)):
    fires = pd.DataFrame({"id": ["a"], "area_km2": 0.15 * pixels, "land_cover": "forest"})
    passes = {"satellite": satellites, "detections": pixels, "frp": 5.0 * pixels}
    passes = pd.DataFrame(passes).assign(
        event_id="a", longitude=22.0, acquired_at=moment("2026-08-01")
    )
    return estimates(fires, passes).iloc[0]


def test_the_estimate_and_its_range_rise_with_no_jump():
    sizes = np.geomspace(1, 30_000, 60)
    figures = pd.DataFrame(map(one_fire, sizes))
    steps = np.log(figures).diff().dropna() / np.log(sizes[1] / sizes[0])
    assert steps.stack().between(0, 3).all()
    assert (figures["burnt_low_km2"] < figures["burnt_km2"]).all()
    assert (figures["burnt_km2"] < figures["burnt_high_km2"]).all()


@pytest.mark.parametrize("others", [["SNPP"], ["SNPP", "NOAA21"], ["Aqua", "Terra"]])
def test_further_satellites_that_see_the_same_change_no_estimate(others):
    assert one_fire(12, ["NOAA20", *others]).tolist() == one_fire(12).tolist()


@pytest.fixture
def llutxent(data, tmp_path):
    rows = pd.read_parquet(data / "firms/world/modis_2018.parquet")
    rows = rows[rows["longitude"].between(-0.6, 0) & rows["latitude"].between(38.8, 39.2)]
    rows.to_csv(tmp_path / "modis.csv", index=False)
    return tmp_path / "modis.csv", *(
        data / f"burnt/llutxent_2018/nbr_{name}.tif" for name in ("before", "after")
    )


def reprojected(path, epsg):
    with rasterio.open(path) as source, WarpedVRT(source, crs=f"EPSG:{epsg}") as warped:
        return warped.read(1, masked=True).astype("float32").filled(
            np.nan
        ) / 10_000, warped.transform


@pytest.mark.parametrize("factor", [None, 1, 100, 1000, 10_000])
def test_llutxent_from_own_rasters_of_any_kind(llutxent, firesift, tmp_path, factor):
    file, before, after = llutxent
    if factor:
        for name, path in {"before": before, "after": after}.items():
            ratio, transform = reprojected(path, 3035)
            pixels = np.nan_to_num(ratio * factor, nan=-9999).astype(
                "float64" if factor == 1 else "int16"
            )
            (tmp_path / f"{name}.tif").write_bytes(geotiff(pixels, 3035, transform))
        before, after = tmp_path / "before.tif", tmp_path / "after.tif"
    done = firesift(
        "burnt-area", file, "--before", before, "--after", after, "--out", tmp_path / "s.gpkg"
    )
    assert done.status == 0, done.err
    scars = gpd.read_file(tmp_path / "s.gpkg", layer="burnt_areas")
    assert scars["burnt_km2"].sum() == pytest.approx(OFFICIAL_KM2, rel=0.1)
    assert scars.to_crs(3035).area.sum() / 1e6 == pytest.approx(scars["burnt_km2"].sum(), rel=0.02)
    assert scars.is_valid.all()
    assert_valid_geopackage(tmp_path / "s.gpkg")


def test_wrong_rasters_are_named_as_such(llutxent, firesift, tmp_path):
    file, before, after = llutxent
    (tmp_path / "far.tif").write_bytes(
        geotiff(np.zeros((9, 9), "float32"), 4326, Affine(1, 0, 50, 0, -1, 9))
    )
    cases = {
        "swapped": (after, before),
        "holds no burn ratio": (before.with_name("B8A_before.tif"), after),
        "don't both show": (before, tmp_path / "far.tif"),
        "can't be read": (file, after),
    }
    for words, (first, second) in cases.items():
        done = firesift(
            "burnt-area", file, "--before", first, "--after", second, "--out", tmp_path / "s.csv"
        )
        assert words in done.err


def night_at(workspace, time, region="-1,38,1,40"):
    night = Night(Run(workspace, moment(time), is_as_of=True), box_region(region))
    run_stages([night], [*ALERT, *SCARS, *PUBLISH, FINISH[0]])
    assert not night.errors
    return night.publication.folder


def test_nights_map_llutxent_once_the_sky_has_cleared(
    llutxent, rasters, configure, firesift, tmp_path
):
    workspace = configure(context="ndvi")
    (before, transform), (after, _) = (reprojected(path, 32630) for path in llutxent[1:])
    half_clouded = np.where(np.arange(after.shape[1]) < 0.35 * after.shape[1], CLOUD, VEGETATION)
    views = {"07-30": (before,), "08-11": (after, half_clouded), "08-24": (after,)}
    for day, view in views.items():
        add_scene(
            rasters, rasters.content, moment(f"2018-{day}T11:00"), 32630, transform, bands_of(*view)
        )
    rows = read_download(llutxent[0]).detections
    store(workspace, rows[rows["acquired_at"].between(moment("2018-08-01"), moment("2018-08-10"))])

    night_at(workspace, "2018-08-09T04:00")
    layers = night_at(workspace, "2018-08-12T04:00")
    (fire,) = gpd.read_file(layers / "events.geojson").to_dict("records")
    assert fire["burnt_source"] == "estimate"
    assert gpd.read_file(layers / "burnt_areas.geojson").empty
    assert 0.3 < ScarStore(workspace).ended_in(ALL_DAYS)["hidden_share"].item() < 0.7

    # By now the fire has left the events layer.
    scars = gpd.read_file(night_at(workspace, "2018-08-25T04:00") / "burnt_areas.geojson")
    (scar,) = scars.to_dict("records")
    assert scar["id"] == fire["id"]
    assert scar["burnt_km2"] == pytest.approx(OFFICIAL_KM2, rel=0.1)
    assert scar["burnt_low_km2"] < scar["burnt_km2"] < scar["burnt_high_km2"]
    assert scar["scenes_after"] == "2018-08-11,2018-08-24"
    with rasterio.open(workspace.root / scar["severity_file"]) as severity:
        assert severity.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        by_class = np.bincount(severity.read(1).ravel())[1:4] * 0.0004
    assert by_class == pytest.approx([scar[name] for name in SEVERITY_COLUMNS], abs=0.001)
    season = gpd.read_file(workspace.root / "gis/season.gpkg", layer="fires")
    assert season[["burnt_km2", "burnt_source"]].to_numpy().tolist() == [
        [scar["burnt_km2"], "sentinel-2"]
    ]
    totals = json.loads(
        firesift("report", "--by", "month", "--out", tmp_path / "t.html", "--json").out
    )
    assert totals["mapped_km2"] == totals["burnt_km2"] == round(scar["burnt_km2"], 2)

    asked = len(rasters.requests)
    night_at(workspace, "2018-08-28T04:00")
    assert len(rasters.requests) == asked


class Land:
    """20 km square, with a fire's 25 pixels in its middle. `at` takes kilometres from there."""

    def __init__(self, longitude, latitude):
        self.epsg = (32601 if latitude > 0 else 32701) + int((longitude + 180) // 6)
        self.to_metres = Transformer.from_crs(4326, self.epsg, always_xy=True)
        self.east, self.north = np.round(self.to_metres.transform(longitude, latitude), -2)
        self.transform = Affine(20, 0, self.east - 10_000, 0, -20, self.north + 10_000)
        self.before = np.full((1000, 1000), 0.6)
        self.after = self.before - 0.04  # the summer's drying

    def at(self, west, south, east, north):
        return np.s_[
            round(500 - 50 * north) : round(500 - 50 * south),
            round(500 + 50 * west) : round(500 + 50 * east),
        ]

    def degrees(self, east, north):
        return self.to_metres.transform(
            self.east + 1000 * east, self.north + 1000 * north, direction="INVERSE"
        )

    def fire(self, east=0, day="2026-08-01"):
        steps = np.linspace(-0.8, 0.8, 5)
        places = [np.round(self.degrees(east + x, y), 5) for x in steps for y in steps]
        return [{"longitude": x, "latitude": y, "acq_date": day} for x, y in places]

    def list_scenes(self, rasters, classes=None, offset=0):
        for day, ratio in {"07-25": self.before, "08-12": self.after}.items():
            stated = {"earthsearch:boa_offset_applied": None} if offset else {}
            bands = bands_of(ratio, classes, offset)
            add_scene(
                rasters,
                rasters.content,
                moment(f"2026-{day}T10:00"),
                self.epsg,
                self.transform,
                bands,
                **stated,
            )


def backfilled(workspace, *changes):
    store(workspace, detections(*changes))
    done, _ = backfill(workspace, "scars", now=moment("2026-09-01"))
    scars = ScarStore(workspace).ended_in(ALL_DAYS).sort_values("first_seen")
    return done, scars.assign(geometry=shapely.from_wkb(scars["geometry"].to_numpy(object)))


@pytest.mark.parametrize("place", [(22.1, 39.5), (-71.3, -35.2), (179.995, 66.3)])
@pytest.mark.parametrize("offset", [0, 1000])
def test_a_scar_is_what_joins_the_fire_anywhere_on_earth(rasters, configure, place, offset):
    land = Land(*place)
    land.after[land.at(-1, -1, 2, 1)] = 0.1
    land.after[land.at(-3, -1, -2, 1)] = 0.1  # not joined
    land.before[land.at(-1, 1, 1, 2)] = land.after[land.at(-1, 1, 1, 2)] = -0.1  # an older fire
    classes = np.full(land.after.shape, VEGETATION)
    classes[land.at(-1, -2, 1, -1)], land.after[land.at(-1, -2, 1, -1)] = WATER, 0
    land.list_scenes(rasters, classes, offset)
    done, scars = backfilled(configure(), *land.fire())
    assert (done.failures, done.new["scars"]) == ([], 1)
    assert scars["burnt_km2"].item() == pytest.approx(6, rel=0.01)
    assert scars["moderate_severity_km2"].item() == scars["burnt_km2"].item()
    outline = scars["geometry"].item()
    assert outline.is_valid
    assert outline.contains(shapely.Point(land.degrees(1.5, 0)))
    assert outline.area < 0.01


def test_two_fires_share_one_scar_and_a_harvest_is_left_out(rasters, configure):
    land = Land(22.1, 39.5)
    land.after[land.at(-1, -1, 4, 1)] = land.after[land.at(-1, 1.2, 1, 3)] = land.after[
        land.at(0, 1, 1, 2)
    ] = 0
    land.list_scenes(rasters)
    cover = np.full((6000, 6000), Cover.FOREST, "uint8")
    cover[: round((42 - land.degrees(0, 1.1)[1]) * 2000)] = Cover.CROPS
    grid = Affine(1 / 2000, 0, 21, 0, -1 / 2000, 42)
    tile = geotiff(cover, 4326, grid, overviews="AUTO", overview_count=3, resampling="nearest")
    rasters.content["/worldcover/ESA_WorldCover_10m_2021_v200_N39E021_Map.tif"] = tile
    _, scars = backfilled(configure(), *land.fire(), *land.fire(3, "2026-08-08"))
    assert scars["burnt_km2"].tolist() == pytest.approx([5.2, 5], abs=0.45)
    assert scars[list(COVER_COLUMNS)].sum(axis=1).tolist() == pytest.approx(
        scars["burnt_km2"].tolist(), abs=0.01
    )
    assert (scars["forest_km2"] > 4.5).all()


def test_a_fire_that_burns_on_loses_its_scar_until_it_is_mapped_again(rasters, configure):
    land, workspace = Land(22.1, 39.5), configure()
    land.after[land.at(-1, -1, 1, 1)] = 0
    land.list_scenes(rasters)

    def source():
        record, now = FireRecord(workspace), moment("2026-09-01")
        return with_facts(record, record.fires(now), now)["burnt_source"].item()

    backfilled(workspace, *land.fire())
    assert source() == "sentinel-2"
    store(workspace, detections(*land.fire(1, "2026-08-02")))
    backfill(workspace, "fires")
    assert source() == "estimate"
    backfill(workspace, "scars")
    assert source() == "sentinel-2"


def test_a_catalogue_that_is_down_fails_the_backfill_and_stores_nothing(rasters, configure):
    workspace = configure(stac_url=f"{rasters.url}/none")
    done, scars = backfilled(workspace, *patch_of(25, acq_date="2026-08-01"))
    assert "STAC search" in done.failures[0]
    assert scars.empty


def test_earth_engine_gives_the_same_scar(rasters, configure, monkeypatch, tmp_path):
    land, files, times = Land(22.1, 39.5), {}, {}
    land.after[land.at(-1, -1, 2, 1)] = 0.1
    for days, ratio in {-7: land.before, 11: land.after}.items():
        asset = f"COPERNICUS/S2_SR_HARMONIZED/{days + 10}"
        times[asset], bands = moment("2026-08-01") + timedelta(days), bands_of(ratio)
        for theirs, ours in {"B4": "swir22", "B8A": "nir08", "B12": "swir22", "SCL": "scl"}.items():
            files[asset, theirs] = [tmp_path / f"{days}{theirs}.tif"]
            files[asset, theirs][0].write_bytes(geotiff(bands[ours], land.epsg, land.transform))
    EarthEngineTransport(files, times).install(monkeypatch)
    workspace = configure(
        ndvi_source="earth-engine", earth_engine_project="p", earth_engine_url=rasters.url
    )
    done, scars = backfilled(workspace, *land.fire())
    assert not done.failures
    assert scars["burnt_km2"].item() == pytest.approx(6, rel=0.01)


def scenes_after(rasters, land, views):
    for day, view in {"07-25": (land.before,), **views}.items():
        when = moment(f"2026-{day}T10:00")
        add_scene(rasters, rasters.content, when, land.epsg, land.transform, bands_of(*view))


def clouded(land, *sides):
    classes = np.full(land.after.shape, VEGETATION)
    classes[land.at(*sides)] = CLOUD
    return classes


def test_a_speck_under_the_canopy_leaves_the_estimate(rasters, configure):
    land = Land(22.1, 39.5)
    land.after[land.at(0, 0, 0.08, 0.08)] = 0
    land.list_scenes(rasters)
    done, scars = backfilled(configure(), *land.fire())
    assert (done.new["scars"], scars["hidden_share"].item()) == (0, 0)


def test_a_small_cloud_on_the_fire_is_filled_however_late(rasters, configure):
    land = Land(22.1, 39.5)
    land.after[land.at(-1, -1, 1, 1)] = 0
    cloudy = {f"08-{day:02}": (land.after, clouded(land, 0, 0, 0.6, 0.6)) for day in range(3, 12)}
    scenes_after(rasters, land, cloudy | {"08-20": (land.after,)})
    _, scars = backfilled(configure(), *land.fire())
    assert scars["scenes_after"].item() == "2026-08-03,2026-08-20"
    assert scars["burnt_km2"].item() == pytest.approx(4, rel=0.01)


def test_a_later_fire_takes_nothing_that_was_seen_before_it(rasters, configure):
    land = Land(22.1, 39.5)
    land.after[land.at(-1, -1, 1, 1)] = 0
    scenes_after(
        rasters, land, {"08-05": (land.after, clouded(land, -5, -5, -3, 5)), "08-25": (land.after,)}
    )
    later = [*land.fire(1, "2026-08-20"), *land.fire(3, "2026-08-20")]
    _, scars = backfilled(configure(), *land.fire(), *later)
    assert scars["burnt_km2"].iloc[0] == pytest.approx(4, rel=0.01)


def test_nights_catch_up_and_a_worse_try_erases_nothing(rasters, configure):
    land, workspace = Land(22.1, 39.5), configure(context="ndvi")
    land.after[land.at(-1, -1, 1, 1)] = 0
    scenes_after(rasters, land, {"08-05": (land.after, clouded(land, 0, 0, 0.5, 0.5))})
    store(workspace, detections(*land.fire()))
    backfill(workspace, "fires")
    found = []
    for day in (20, 25):
        night_at(workspace, f"2026-08-{day}T04:00", "21,39,23,40")
        found.append(ScarStore(workspace).ended_in(ALL_DAYS))
        rasters.content.clear()
        rasters.tamper = lambda _, reply: replace(reply, body=b'{"features": []}')
    assert found[1]["tried_at"].item() > found[0]["tried_at"].item()
    assert (
        found[1]["burnt_km2"].item() == found[0]["burnt_km2"].item() == pytest.approx(4, rel=0.03)
    )
