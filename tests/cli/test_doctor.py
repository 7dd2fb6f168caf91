import json
import time
from base64 import b64encode
from dataclasses import replace

import pytest
from prefect.settings import temporary_settings

from firesift.demo.firms import KEY
from firesift.demo.rasters import TOKEN
from firesift.demo.server import Response
from firesift.demo.services import simulated_services
from firesift.demo.weather import refusal
from firesift.flows import doctor
from tests.support import Receiver, detections, snapshot, store

SERVICES = {
    "FIRMS": "firms_url",
    "country outlines": "natural_earth_url",
    "weather archive": "weather_url",
    "weather forecast": "forecast_url",
    "terrain": "nasadem_url",
    "Sentinel-2": "stac_url",
    "land cover": "worldcover_url",
}


@pytest.fixture(scope="module")
def running():
    with simulated_services() as services:
        yield services


@pytest.fixture
def services(running, configure):
    for stand_in in (running.firms, running.weather, running.rasters):
        stand_in.tamper, stand_in.requests = lambda _, good: good, []
    configure(running.settings())
    return running


@pytest.fixture
def faults(firesift, configure):
    """Run the doctor under these settings. Gives the cause and the fix of each fault."""

    def faults(**settings):
        configure(settings)
        done = firesift("doctor", "--json")
        report = json.loads(done.out)
        faults.checks = {check["name"]: check for check in report["checks"]}
        found = {n: f"{c['detail']} {c['fix']}" for n, c in faults.checks.items() if not c["ok"]}
        assert (done.status, report["ok"]) == (int(bool(found)), not found)
        assert not any(secret in done.out + done.err for secret in (KEY, TOKEN, "hush"))
        return found

    return faults


def test_a_sound_set_up_passes_with_nothing_sent_and_nothing_made(services, faults, tmp_path):
    (tmp_path / "sites.csv").write_text("name,latitude,longitude\nMill,39.5,22.1\n")
    before = snapshot(tmp_path)
    with Receiver() as receiver:
        assert not faults(
            danger=True,
            region="Greece;20,38,24,40",
            known_sites=tmp_path / "sites.csv",
            alert_urls=f"{receiver.url.replace('http', 'json')}/hush",
            heartbeat=f"{receiver.url}/hush",
        )
    assert set(faults.checks) == SERVICES.keys() - {"country outlines"} | {
        "model",
        "lists",
        *("workspace", "region", "known sites", "alerts", "heartbeat"),
    }
    assert (receiver.requests, snapshot(tmp_path)) == ([], before)
    assert not (tmp_path / "workspace").exists()


def test_an_existing_workspace_is_left_as_it_was(services, faults, workspace):
    store(workspace, detections({}))
    before = snapshot(workspace.root)
    assert not faults(context="none")
    assert set(faults.checks) == {"workspace", "model", "lists", "FIRMS", "country outlines"}
    assert snapshot(workspace.root) == before
    assert not services.weather.requests + services.rasters.requests


def test_each_service_that_is_down_names_its_setting(faults, firesift):
    found = faults(danger=True, firms_key=KEY)
    assert {
        name: setting for name, setting in SERVICES.items() if setting in found[name]
    } == SERVICES
    text = firesift("doctor").out
    assert (text.count("FAULT"), text.startswith("ok")) == (len(SERVICES), True)


def test_a_busy_service_is_tried_once(services, faults):
    services.firms.tamper = services.weather.tamper = lambda *_: Response(b"busy", 503)
    assert set(faults(region="world", context="weather")) == {"FIRMS", "weather archive"}
    assert (len(services.firms.requests), len(services.weather.requests)) == (1, 1)


def test_a_silent_service_is_not_waited_for(services, faults, monkeypatch):
    monkeypatch.setattr(doctor, "_PATIENCE_SECONDS", 0.5)
    services.weather.tamper = lambda _, good: replace(good, delay_seconds=5)
    started = time.monotonic()
    assert "no answer in time" in faults(context="weather")["weather archive"]
    assert time.monotonic() - started < 4


def test_only_the_start_of_a_large_file_is_read(services, faults):
    def endless(request, good):
        """Whoever reads it all meets a cut connection."""
        body = good.body + good.body.partition(b"\n")[2] * 1000
        return Response(body, cut_after=len(body) - 1)

    services.firms.tamper = endless
    assert not faults(firms_key="", context="none")


def test_a_raster_that_gdal_cannot_read_is_not_downloaded_whole(services, faults):
    services.rasters.tamper = lambda r, good: (
        replace(good, cut_after=9) if "cut" in r.path else good
    )
    assert set(faults(context="terrain", nasadem_url=f"{services.rasters.url}/cut")) == {"terrain"}
    reads = [r for r in services.rasters.requests if "cut" in r.path and r.method == "GET"]
    assert {"range" in read.headers for read in reads} == {True}


@pytest.mark.parametrize(
    ("settings", "name", "words"),
    [
        ({"firms_key": "hush"}, "FIRMS", "Invalid MAP_KEY"),
        ({"firms_key": "", "firms_feed": "Atlantis"}, "FIRMS", "firms_feed"),
        ({"context": "weather", "weather_key": "“hush”"}, "weather archive", "key is malformed"),
        ({"context": "ndvi", "stac_collection": "mistyped"}, "Sentinel-2", "stac_collection"),
        ({"context": "ndvi", "ndvi_source": "earth-engine"}, "Sentinel-2", "earth_engine_project"),
        ({"context": "terrain", "terrain_source": "nowhere"}, "terrain", "terrain_source"),
        ({"region": "Grece"}, "region", "Did you mean Greece"),
        ({"known_sites": "gone.csv"}, "known sites", "gone.csv"),
        ({"lists": "gone"}, "lists", "gone"),
        ({"corrections": "gone.csv"}, "corrections", "gone.csv"),
        ({"alert_urls": "json://127.0.0.1:9/hush nosuch://hush"}, "alerts", "address 2 of"),
        ({"heartbeat": "127.0.0.1/hush"}, "heartbeat", "https://"),
    ],
)
def test_a_wrong_setting_is_the_only_fault(services, faults, settings, name, words):
    found = faults(**{"context": "none"} | settings)
    assert list(found) == [name]
    assert words in found[name]


def test_quotas_are_reported_and_not_waited_out(services, faults):
    services.firms.tamper = lambda *_: Response(b"Exceeding allowed transaction limit.", 400)
    services.weather.tamper = lambda *_: refusal("Daily API request limit exceeded.", 429)
    found = faults(context="weather", region="world", retry_seconds=60)
    assert all("quota" in found[name] for name in ("FIRMS", "weather archive"))


def test_unusable_settings_and_workspaces(tmp_path):
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace/firesift.toml").write_text("regoin = 'Greece'")
    assert "regoin" in doctor.examine(str(tmp_path / "workspace"))[0].detail
    blocked = doctor.examine(str(tmp_path / "workspace/firesift.toml/below"))[0]
    assert (blocked.ok, "firesift.toml" in blocked.detail) == (False, True)


def test_the_prefect_server_and_its_password(services, faults):
    with Receiver() as server:
        expected = f"Basic {b64encode(b'admin:hush').decode()}"
        server.tamper = lambda request, good: (
            Response(b"<!DOCTYPE html>")
            if request.path != "/api/hello"
            else replace(
                good, status=200 if request.headers.get("authorization") == expected else 401
            )
        )
        with temporary_settings({"api.url": f"{server.url}/api/"}):
            assert "HTTP 401" in faults(context="none")["Prefect"]
            with temporary_settings({"api.auth_string": "admin:hush"}):
                assert not faults()
        with temporary_settings({"api.url": server.url}):
            assert "/api" in faults()["Prefect"]
