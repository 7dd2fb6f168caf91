"""The SQL of docs/workspace.md, on a workspace that the stand-ins filled."""

import re
import shlex
from contextlib import chdir
from datetime import timedelta
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import shapely

from firesift import api
from firesift.core import context, schema
from firesift.core.cells import DegreeGrid
from firesift.core.photos import STORED_PHOTO_TABLE
from firesift.core.tables import as_table
from firesift.demo import summer
from firesift.demo.services import simulated_services
from firesift.features.site_ids import recorded_ids
from firesift.features.weather import cells_and_days
from firesift.flows.backfill import choose, chosen_parts, run_backfill
from firesift.flows.tasks import Tasks
from firesift.storage.photos import PhotoStore
from firesift.storage.scars import ScarStore
from firesift.storage.workspace import Workspace
from tests.support import run_command, run_night

PAGE = (Path(__file__).parents[2] / "docs/workspace.md").read_text()
SQL = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
TODAY = summer.NIGHT.date()
FIRST, LAST_REPROCESSED = TODAY - timedelta(days=8), TODAY - timedelta(days=5)
CONTEXT = [*context.TERRAIN, "ndvi_mean", "ndvi_tile", "cover_main"]


def backfill(workspace, first, last, *parts):
    parts = chosen_parts(parts)
    selection = choose(workspace, summer.REGION, first, last, parts)
    assert not run_backfill(selection, parts, False, Tasks()).failures


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A week with context, whose first days FIRMS has since reprocessed, and then a night."""
    root = tmp_path_factory.mktemp("joins")
    with simulated_services() as services, pytest.MonkeyPatch.context() as patch:
        own = {"danger": 1, "history_days": 0, "context": "none", "geostationary": "eumetview"}
        own["cache_folder"] = tmp_path_factory.mktemp("cache")
        for name, value in (services.settings() | own).items():
            patch.setenv(f"FIRESIFT_{name.upper()}", str(value))
        workspace, firms = Workspace(root), services.firms
        backfill(workspace, FIRST, TODAY)
        is_moved = firms.rows["acquired_at"].dt.date <= LAST_REPROCESSED
        firms.rows.loc[is_moved, "longitude"] += 0.0003
        firms.standard_until = LAST_REPROCESSED
        backfill(workspace, FIRST, LAST_REPROCESSED, "firms", "weather")

        times = pd.date_range(end=summer.NIGHT - timedelta(minutes=30), periods=3, freq="10min")
        pixels = {"satellite": "Met12", "longitude": 22.0, "latitude": 39.0, "frp": 200.0}
        services.eumetview.pixels = pd.DataFrame({"acquired_at": times, **pixels})
        run_night(workspace, summer.REGION, summer.NIGHT)
        for line in re.findall(r"^firesift (export .*)", PAGE, re.MULTILINE):
            done = run_command(*shlex.split(line), cwd=root)
            assert done.returncode == 0, done.stderr

    fire = pd.read_parquet(root / "events.parquet").nlargest(1, "detections").iloc[0]
    scar = {"burnt_km2": 7.0, "hidden_share": 0.0, "geometry": shapely.box(0, 0, 1, 1)}
    ScarStore(workspace).add({**fire[["id", "first_seen", "last_seen", "area_km2"]], **scar})
    photo = {"id": "photo", "sighting": True, "alerted": False, "acquired_at": fire["last_seen"]}
    photos = pd.DataFrame([{**photo, **fire[["longitude", "latitude"]]}])
    PhotoStore(workspace).add(as_table(photos, STORED_PHOTO_TABLE), {})
    return root


def connect():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


@pytest.fixture(scope="module")
def view(root):
    database = connect()
    database.execute("set TimeZone = 'Pacific/Auckland'")  # the page must work anywhere
    with chdir(root):
        for block in SQL:
            database.execute(block)

    def view(name):
        with chdir(root):
            return database.sql(f"from {name}").df()

    return view


@pytest.fixture(scope="module")
def dataset(root):
    columns = ["firms", "weather", "terrain", "ndvi", "land_cover"]
    return pd.DataFrame(api.load_dataset(root, columns=columns)).set_index("id").sort_index()


def assert_same(joined, expected, columns):
    assert expected[columns].notna().any().all()
    found = joined.set_index("id").sort_index()[columns].astype(expected[columns].dtypes)
    pd.testing.assert_frame_equal(found, expected[columns], check_index_type=False, rtol=1e-12)


def test_weather_is_the_datasets(view, dataset):
    assert_same(view("detection_weather"), dataset, list(context.WEATHER))
    assert_same(view("detection_rain"), dataset, ["precipitation_7d"])


def test_weather_keys_hold_on_every_edge_of_a_cell_and_of_a_day():
    longitude = np.tile(np.arange(-3600, 3601) / 20, 24)
    hours = pd.date_range("2025-01-01", periods=24, freq="h", tz="UTC").repeat(7201)
    places = {
        "longitude": longitude,
        "latitude": np.resize(np.arange(-1800, 1801) / 20, len(hours)),
    }
    rows = pd.DataFrame({"id": range(len(hours)), "acquired_at": hours, **places})
    rows = rows.astype({"acquired_at": schema.DTYPES["acquired_at"]})
    database = connect()
    database.register("detections", rows)
    database.execute(re.search(r"create view weather_keys.*?;", PAGE, re.DOTALL)[0])
    found = database.sql("select cell, local_day from weather_keys order by id").df()
    pd.testing.assert_frame_equal(found, cells_and_days(rows))


def test_context_is_the_datasets_also_after_reprocessing(view, dataset):
    assert_same(view("reprocessed_context"), dataset, CONTEXT)
    moved = dataset.index[dataset["processing"] == "standard"]
    assert len(moved)
    assert dataset.loc[moved, "elevation"].notna().all()
    by_id_alone = dataset[CONTEXT].drop(moved).reindex(dataset.index)
    assert_same(view("detection_context"), by_id_alone, CONTEXT)


def test_answers_and_sites(view, dataset, root):
    scored = pd.read_parquet(root / "scored").query("not superseded").set_index("id")
    expected = scored.reindex(dataset.index)
    sites = recorded_ids(pd.read_parquet(root / "sites.parquet"), dataset)
    expected["site_id"] = sites.where(
        expected["class"].fillna("vegetation_fire") != "vegetation_fire"
    )
    assert_same(view("detection_answers"), expected, ["class", "p_fire", "site_id"])


def test_fires_scars_and_photos(view, root):
    fires, events = view("detection_fires"), pd.read_parquet(root / "events.parquet")
    counts = events.set_index("id")["detections"]
    assert fires["event_id"].value_counts().to_dict() == counts.to_dict()
    # Scars are stored under the ids of the record, so the exports must have those.
    firsts = pd.read_parquet(root / "fire_ids").merge(fires, on="id")
    assert len(firsts)
    assert firsts["event_id_x"].equals(firsts["event_id_y"])
    at_scar = fires[fires["burnt_km2"] == 7]
    assert len(at_scar) == counts.max()
    assert set() < set(view("detection_photos")["id"]) <= set(at_scar["id"])


def test_pixels_join_their_spot(view):
    assert view("spot_pixels")["whole_spot"].value_counts().tolist() == [3]


def test_danger_is_that_of_the_cell_and_day(view, dataset, root):
    forecast = pd.read_parquet(next(root.glob("danger/*/*.parquet"))).query(f"date == '{TODAY}'")
    rows, grid = dataset[dataset["acquired_at"].dt.date == TODAY], DegreeGrid(0.25)
    by_cell = forecast.set_axis(grid.cells(*schema.coordinates(forecast)))
    expected = by_cell.reindex(grid.cells(*schema.coordinates(rows))).set_axis(rows.index)
    assert_same(view("detection_danger"), expected.dropna(subset="fwi"), ["fwi", "danger_class"])
