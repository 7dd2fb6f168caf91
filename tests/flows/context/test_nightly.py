"""The night's context: its budget, its time, and what becomes of it after reprocessing."""

import math
import os
import socket
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firesift.core import schema
from firesift.core.coverage import ALL_DAYS
from firesift.demo import landscape
from firesift.demo.rasters import RasterStandIn
from firesift.demo.weather import WeatherStandIn
from firesift.flows.context.join import with_context
from firesift.flows.context.nightly import add_context
from firesift.flows.context.sources import sources_named
from firesift.flows.context.weather_requests import RationedWeather
from firesift.flows.modelling.assembly import labelled
from firesift.flows.night.tidy import prune
from firesift.flows.tasks import Tasks
from firesift.models.card import Recipe
from firesift.storage.files import read_json
from firesift.storage.reprocessed import places_of
from firesift.storage.selection import Selection
from tests.support import at_places, backfill, days, detections, everything, moment, store, track

NOW = moment("2025-08-15T04:00")
STANDARD = {"version": 2, "type": 0}
NIGHT_IN_A_PROCESS = """
import sys
from datetime import datetime
from firesift.flows.context.nightly import add_context
from firesift.flows.context.sources import SOURCES
from firesift.storage.selection import Selection
from firesift.flows.tasks import Tasks
from firesift.core.coverage import ALL_DAYS
from firesift.storage.workspace import Workspace

week = Selection(Workspace(sys.argv[1]), None, ALL_DAYS, datetime.fromisoformat(sys.argv[2]))
print(add_context(week, SOURCES, Tasks(), float("inf")), "GDAL:", "rasterio" in sys.modules)
"""


@pytest.fixture
def imagery(configure):
    with RasterStandIn(landscape.files) as stand_in:
        landscape.list_scenes(stand_in, days("2025-07-15", "2025-08-14"))
        configure(stand_in.settings())
        yield stand_in


@pytest.fixture
def weather(configure):
    with WeatherStandIn() as stand_in:
        configure(stand_in.settings())
        yield stand_in


def night(workspace, *names, now=NOW):
    selection = Selection(workspace, None, ALL_DAYS, now)
    result = add_context(selection, sources_named(names), Tasks(), math.inf)
    return result, with_context(workspace, selection.read())


def night_in_a_process(workspace):
    command = [sys.executable, "-c", NIGHT_IN_A_PROCESS, workspace.root, NOW.isoformat()]
    return subprocess.run(command, capture_output=True, text=True, timeout=100, check=True).stdout


def front(count, longitude=22.1, **changes):
    return at_places([(longitude, 39.5 + n * 0.0034) for n in range(count)], **changes)


def test_the_budget_goes_to_the_strongest_fire_and_backfill_does_the_rest(imagery, configure):
    workspace = configure(context_detections_per_day=4)
    fire, lone, flare = front(4, frp=30), front(1, 22.4, frp=50), front(1, 22.7, frp=900)
    store(workspace, pd.concat([fire, lone, flare]))
    track(workspace, flare.assign(**{"class": "static_land"}))
    result, rows = night(workspace, "terrain", "ndvi")
    for status in ("terrain_status", "ndvi_status"):
        assert set(rows["id"][rows[status].notna()]) == set(fire["id"])
    assert "2 weaker detections" in result.notes[0]

    imagery.requests.clear()
    assert night(workspace, "terrain", "ndvi", now=NOW + timedelta(hours=1))[0].new == 0
    assert not imagery.requests
    assert backfill(workspace, "terrain")[0].by_status == {"terrain": {"land": 2}}


def test_the_first_overpass_leaves_budget_for_the_afternoon(imagery, configure):
    workspace = configure(context_detections_per_day=8)
    store(workspace, front(10))
    assert night(workspace, "terrain", now=moment("2025-08-14T04:00"))[0].new == 2
    store(workspace, afternoon := front(3, 22.4, acq_time="1130", frp=200))
    _, rows = night(workspace, "terrain", now=moment("2025-08-14T15:00"))
    assert rows.set_index("id").loc[afternoon["id"], "terrain_status"].notna().all()
    assert night(workspace, "terrain")[1]["terrain_status"].count() == 8


def test_the_default_budget_serves_the_aegean_whole(aegean, workspace):
    busiest_day = np.bincount(schema.days(aegean)).max()
    assert busiest_day < workspace.settings.context_detections_per_day < 26_000 / 5


def test_an_hourly_run_with_nothing_new_asks_nothing_and_loads_no_gdal(rasters, weather, configure):
    weather.values = lambda name, x, y, hours: np.full(len(hours), np.nan)
    store(workspace := configure(), front(2))
    _, rows = night(workspace, "weather", "terrain", "ndvi", "land_cover")
    # None of these is final.
    assert set(rows["terrain_status"]) | set(rows["ndvi_status"]) == {"no_tile", "no_scene"}
    rasters.requests.clear()
    weather.requests.clear()
    assert "(new=0, failures=[], notes=[]) GDAL: False" in night_in_a_process(workspace)
    assert rasters.requests == weather.requests == []
    next_day, _ = night(workspace, "weather", "terrain", "ndvi", now=NOW + timedelta(days=1))
    assert next_day.new == 29 + 2 + 2


@pytest.mark.parametrize("silent_from", ["the first request", "the pixels"])
def test_silent_services_hold_up_neither_the_run_nor_its_exit(imagery, configure, silent_from):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        silent = f"http://127.0.0.1:{listener.getsockname()[1]}"
        names = ["weather_url", "nasadem_url"]
        if silent_from == "the pixels":
            imagery.tamper = lambda _, reply: replace(
                reply, body=reply.body.replace(imagery.url.encode(), silent.encode())
            )
        else:
            names += ["stac_url", "planetary_token_url"]
        workspace = configure(dict.fromkeys(names, silent), context_minutes=0.03)
        store(workspace, front(2))
        # One request's own time-out is longer than the process is given.
        said = night_in_a_process(workspace)
    for name in ("weather", "terrain", "ndvi"):
        assert f"{name}, Its time ran out" in said


def test_weather_leaves_half_of_the_quota_to_fire_danger(weather, configure, monkeypatch):
    limits = {"minute": 600, "day": 120}
    monkeypatch.setattr("firesift.connectors.services.open_meteo.FREE_LIMITS", limits)
    workspace = configure(weather_free_limits=True, danger=True)
    weak = at_places((20 + n % 10 / 10, 38 + n // 10 / 10) for n in range(119))
    store(workspace, pd.concat([weak, front(1, frp=500)]))
    result, rows = night(workspace, "weather")
    assert (weather.calls, "quota is used up" in result.notes[0]) == (50, True)
    assert rows.loc[rows["frp"] == 500, "temperature_2m_max"].notna().all()
    RationedWeather(workspace, workspace.settings.weather_url)._book(70)
    assert list(read_json(workspace.root / "quota/open-meteo.json", {})["day"].values()) == [120]


@given(st.floats(-180, 180), st.floats(-90, 90), st.sampled_from(["N", "N20", "N21"]))
def test_an_id_gives_back_its_place(longitude, latitude, satellite):
    place = {"longitude": f"{longitude:.5f}", "latitude": f"{latitude:.5f}"}
    rows = detections(place | {"satellite": satellite, "acq_time": "2359"})
    places = places_of(rows["id"])
    pd.testing.assert_frame_equal(places, rows[places.columns])


def test_training_sees_what_the_night_fetched_before_reprocessing(imagery, configure):
    store(workspace := configure(), front(3))
    _, before = night(workspace, "terrain", "ndvi", now=NOW + timedelta(days=2))
    store(workspace, front(3, 22.1006, acq_time="0040", **STANDARD))
    data = labelled(everything(workspace))
    examples = data.examples(data.rows, Recipe())
    assert set(examples.rows["id"]).isdisjoint(before["id"])
    for column in ("elevation", "ndvi_mean", "ndvi_tile"):
        assert before[column].notna().all()
        assert list(examples.rows[column]) == list(before[column])
    assert examples.inputs[["elevation", "ndvi_mean"]].notna().all(axis=None)
    imagery.requests.clear()
    assert backfill(workspace, "terrain", "ndvi")[0].new == {"terrain": 0, "ndvi": 0}
    assert not imagery.requests


def test_a_neighbouring_pixel_borrows_nothing(imagery, configure):
    store(workspace := configure(), front(1))
    night(workspace, "terrain")
    store(workspace, both := front(2))
    assert with_context(workspace, both[1:])["terrain_status"].isna().all()


def test_a_reprocessed_detection_is_found_across_the_end_of_a_month(imagery, configure):
    workspace, terrain = configure(), sources_named(["terrain"])[0]
    earlier = front(1, acq_date="2025-07-31", acq_time="2359")
    terrain.table(workspace).add(earlier.assign(terrain_status="land"), schema.days(earlier))
    later = front(1, acq_date="2025-08-01", acq_time="0000")
    other_satellite = front(1, acq_date="2025-08-01", acq_time="0000", satellite="N21")
    found = terrain.look_up(workspace, pd.concat([later, other_satellite], ignore_index=True))
    assert list(found["terrain_status"].notna()) == [True, False]


def test_a_scene_from_after_the_reprocessed_detection_is_not_used(imagery, configure):
    scenes = [day for day in days("2025-08-01", "2025-08-14") if day.toordinal() % 5 == 0]
    day = str(next(day for day in scenes if day.toordinal() % 3))
    store(workspace := configure(), front(1, acq_date=day, acq_time="0921"))
    assert night(workspace, "ndvi")[1]["ndvi_acquired_at"][0] == moment(f"{day}T09:20")
    store(workspace, moved := front(1, acq_date=day, acq_time="0919", **STANDARD))
    assert with_context(workspace, moved)["ndvi_status"].isna().all()
    assert backfill(workspace, "ndvi")[1]["ndvi_acquired_at"].iloc[0] < moment(day)


def test_old_tiles_go_only_with_a_retention_and_the_night_leaves_them_gone(imagery, configure):
    store(workspace := configure(), pd.concat([front(1, acq_date="2025-08-01"), front(1)]))
    rows = night(workspace, "ndvi")[1].sort_values("acquired_at")
    old, recent = (workspace.root / tile for tile in rows["ndvi_tile"])
    prune(configure(keep_tiles_days=10), NOW)
    assert old.exists()  # it was fetched only now
    for tile in (old, recent):
        os.utime(tile, (0, 0))
    prune(configure(keep_tiles_days=""), NOW)
    assert old.exists()
    prune(workspace := configure(keep_tiles_days=10), NOW)
    assert (old.exists(), recent.exists()) == (False, True)
    night(workspace, "ndvi", now=NOW + timedelta(days=1))
    assert not old.exists()
    backfill(workspace, "ndvi")
    assert old.exists()


def test_backfill_says_what_it_found(rasters, workspace, capsys):
    from firesift.cli.dataset import _show_backfill

    store(workspace, front(3))
    _show_backfill(backfill(workspace, "terrain")[0], as_json=False)
    assert capsys.readouterr().out == "terrain: 3 detections looked up: 3 no_tile\n"
