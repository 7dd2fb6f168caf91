"""Alerts come first, and an hourly run does only what is new."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest

from firesift.core.errors import BusyError, ServiceError
from firesift.demo import summer
from firesift.demo.firms import FirmsStandIn
from firesift.demo.weather import WeatherStandIn
from firesift.fires.scored import ScoredDetections
from firesift.flows.night import conditions, driver, fetching, publishing
from firesift.flows.night import night as night_module
from firesift.flows.night.report import NightReport
from firesift.flows.scoring.stage import Scoring
from firesift.flows.status import workspace_status
from firesift.flows.tasks import Tasks
from firesift.flows.weekly import run_week
from firesift.storage.detections import DetectionStore
from firesift.storage.files import fingerprint
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace
from tests.support import (
    BIN,
    Receiver,
    background,
    daily,
    detections,
    moment,
    read_layer,
    run_night,
    shown_run,
    until_published,
    wait_for,
)

BOX = "20,38,24,41"


@pytest.fixture
def watch(configure):
    now = datetime.now(UTC)
    rows = detections(*daily(now.date(), 1, acq_time=0, frp=900))
    with FirmsStandIn(rows, now) as firms, Receiver() as hook:
        own = {"alert_urls": hook.url.replace("http", "json"), "heartbeat": f"{hook.url}/beat"}
        workspace = configure(firms.settings(True), own, context="none", attempts=1, history_days=9)
        yield SimpleNamespace(firms=firms, hook=hook, root=workspace.root, now=now)


@pytest.fixture
def silent_weather(configure, monkeypatch):
    monkeypatch.setattr(conditions, "_SECONDS", 1)
    with WeatherStandIn() as weather:
        answer = threading.Event()
        weather.tamper = lambda _, good: (answer.wait(120), good)[-1]
        configure(weather.settings(), context="weather", danger=True, danger_degrees=2)
        yield weather
        answer.set()


def test_only_the_wind_is_asked_for_before_the_alert(watch, silent_weather):
    until_published(Workspace(watch.root), BOX)
    (latest,) = watch.root.glob("layers/*/latest.geojson")
    (request,) = silent_weather.requests
    assert (len(read_layer(latest)), "temperature" in request.query["hourly"]) == (1, False)
    assert any("new fire" in title for title in watch.hook.titles())


def test_context_that_the_model_reads_is_given_up_at_a_deadline(watch, silent_weather, monkeypatch):
    monkeypatch.setattr(
        fetching, "sources_read_by_model", lambda w: fetching.nightly_sources(w.settings)
    )
    monkeypatch.setattr(fetching, "_INPUTS_SECONDS", 2)
    until_published(Workspace(watch.root), BOX)
    assert len(silent_weather.requests) == 2  # that context, and the wind
    assert any("new fire" in title for title in watch.hook.titles())


def test_a_fault_in_publishing_comes_after_the_alert(watch, monkeypatch):
    monkeypatch.setattr(publishing, "write_pages", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_night(Workspace(watch.root), BOX, None)
    assert "new fire" in " ".join(watch.hook.titles()[:-1])
    assert "failed" in watch.hook.titles()[-1]


def test_sigterm_leaves_no_process_behind(watch, silent_weather, tmp_path):
    words = BIN / "firesift", "nightly", "--region", BOX, "--workspace", watch.root
    with background(*words, log=tmp_path / "log") as night:
        wait_for(lambda: silent_weather.requests)
        night.send_signal(signal.SIGTERM)
        assert night.wait(60) != 0
        with pytest.raises(ProcessLookupError):
            os.killpg(night.pid, 0)
    assert not list(watch.root.rglob("*.tmp"))


def test_after_a_fast_clock_live_runs_are_still_live(watch):
    fire, watch.firms.rows = (
        watch.firms.rows,
        detections(*daily(watch.now.date(), 1, longitude=60, acq_time=0)),
    )
    watch.firms.now = watch.now + timedelta(hours=20)
    run_night(Workspace(watch.root), BOX, watch.firms.now)
    watch.firms.rows, watch.firms.now = fire, watch.now
    watch.hook.requests.clear()
    night = run_night(Workspace(watch.root), BOX, None)
    assert "replays" not in night.layer
    assert any("new fire" in title for title in watch.hook.titles())
    assert watch.hook.requests[-1].path == "/beat"
    assert workspace_status(Workspace(watch.root), datetime.now(UTC)).problems == []


def test_a_fire_that_arrived_before_firms_stalled_is_told(watch, configure):
    watch.firms.rows = detections({"acq_time": 2300, "frp": 900})
    watch.firms.now = moment("2025-08-14T23:30")
    with pytest.raises(ServiceError, match="no detections of 2025-08-15"):
        run_night(Workspace(watch.root), BOX, moment("2025-08-15T07:00"))
    assert any("new fire" in title for title in watch.hook.titles())


def test_a_silent_source_is_a_failed_partition(watch, silent_weather, configure):
    night = run_night(configure(context_minutes=0.01, danger=False), BOX, None)
    assert [failure[:7] for failure in night.failures] == ["weather"]


def test_a_long_follow_up_holds_up_no_later_alert(watch):
    workspace = Workspace(watch.root)
    with workspace.lock("follow-up-20e-38n-24e-41n"):
        run_night(workspace, BOX, None)
    assert any("new fire" in title for title in watch.hook.titles())


def test_hourly_runs_publish_what_one_run_would(watch, aegean, tmp_path, caplog, monkeypatch):
    def published(root):
        return {p.name: p.read_bytes() for p in root.glob("layers/*/l*.geojson")}

    caplog.set_level("INFO", "firesift")
    monkeypatch.setattr(night_module, "_BUSY_DETECTIONS", 0)
    region, rows = "22,37,24,39", aegean[aegean["acquired_at"] > moment("2026-07-20")]
    late = rows["satellite"].eq("NOAA21") & rows["acquired_at"].gt(moment("2026-08-01"))
    for hour, held in ((2, rows[~late]), (11, rows[~late]), (13, rows), (14, rows), (15, rows)):
        watch.firms.rows, watch.firms.now = held, moment(f"2026-08-01T{hour:02}:00")
        caplog.clear()
        run_night(Workspace(watch.root), region, watch.firms.now)
    assert "Scoring 0 of" in caplog.text
    assert "Writing 2026-" not in caplog.text
    assert "Fires tracked" not in caplog.text
    next(watch.root.glob("layers/*/map.html")).write_bytes(b"")
    next(watch.root.glob("layers/*/latest.geojson")).write_bytes(b"")
    run_night(Workspace(watch.root), region, watch.firms.now)
    assert all(path.stat().st_size for path in watch.root.glob("layers/*/*.*"))

    afresh = shutil.copytree(watch.root, tmp_path / "afresh")
    for name in ("layers", "regions", "scored"):
        shutil.rmtree(afresh / name)
    run_night(Workspace(afresh), region, watch.firms.now)
    assert len(published(afresh)) == 3
    for name in published(afresh):
        ours, theirs = (read_layer(next(r.glob(f"layers/*/{name}"))) for r in (watch.root, afresh))
        assert ours.drop(columns="event_id", errors="ignore").equals(
            theirs.drop(columns="event_id", errors="ignore")
        )


def test_a_busy_seasons_statuses_are_left_for_three_hours_at_most(watch, monkeypatch):
    def status_at(clock):
        watch.firms.now = moment(f"2025-08-16T{clock}")
        run_night(Workspace(watch.root), BOX, watch.firms.now)
        with closing(sqlite3.connect(watch.root / "gis/season.gpkg")) as season:
            return season.execute("SELECT status FROM fires").fetchall()

    monkeypatch.setattr(night_module, "_BUSY_DETECTIONS", 0)
    watch.firms.rows = detections({"acq_date": "2025-08-14", "acq_time": 1100, "frp": 90})
    assert status_at("10:00") == status_at("12:30") == [("burning",)]
    assert status_at("13:30") == [("no_longer_seen",)]


def test_the_weekly_run_pulls_new_labels_for_each_region_and_trains_once(watch, configure):
    watch.firms.rows, watch.firms.now = summer.simulate(), summer.NIGHT
    workspace, regions = configure(history_days=200), ["19,34,22.5,42", "22.5,34,29,42"]
    assert run_week(workspace, regions, summer.NIGHT, Tasks()).trained is None
    assert DetectionStore(workspace).read()["type"].count() == 0
    watch.firms.standard_until = date(2025, 7, 31)
    week = run_week(workspace, regions, summer.NIGHT, Tasks())
    stored = DetectionStore(workspace).read()
    assert stored["type"].notna().equals(stored["acquired_at"] < moment("2025-08-01"))
    assert [path.name for path in watch.root.glob("models/trees-*")] == [week.trained.card.id]
    assert [bool(RegionState(workspace, name).read("training")) for name in week.grades] == [
        True
    ] * 2


def test_a_scheduled_run_is_skipped_only_while_the_last_is_in_its_first_part(watch, prefect_server):
    from prefect.settings import temporary_settings

    from firesift.flows.schedules import scheduled_night, scheduled_week

    def state_while_locked(flow, job):
        with workspace.lock(f"scheduled-{job}-{fingerprint(BOX)}"):
            return flow(workspace.address, BOX, return_state=True).name

    workspace = Workspace(watch.root)
    with temporary_settings({"api.url": prefect_server.url}):
        assert state_while_locked(scheduled_week, "week") == "Skipped"
        assert state_while_locked(scheduled_night, "night") == "Skipped"
        assert watch.firms.requests == []
        with workspace.lock("follow-up-20e-38n-24e-41n"):
            assert scheduled_night(workspace.address, BOX, return_state=True).name == "Completed"
    assert any("new fire" in title for title in watch.hook.titles())
    assert shown_run(prefect_server.url, workspace).counts["new fires"] == 1


@pytest.mark.parametrize("fault", [ImportError("no xclim"), SystemExit(1)])
def test_no_later_stage_stops_another(watch, configure, monkeypatch, fault):
    def fail(*_):
        raise fault

    def fail_and_spoil_the_rest(*_):
        monkeypatch.setattr(ScoredDetections, "read_user_files", fail)
        fail()

    monkeypatch.setattr(fetching, "publish_danger", fail_and_spoil_the_rest)
    with pytest.raises((ImportError, RuntimeError), match=r"no xclim|SystemExit"):
        run_night(configure(danger=True), BOX)
    assert (watch.root / "gis/season.gpkg").exists()
    assert "follow-up" in watch.hook.titles()[-1]


def test_a_library_that_only_the_layers_need_holds_up_no_alert(watch):
    code = "import sys; sys.modules['jinja2'] = None; from firesift.cli.main import main; main()"
    words = "nightly", "--region", BOX, "--workspace", watch.root
    assert subprocess.run([sys.executable, "-c", code, *words], capture_output=True).returncode == 1
    assert "new fire" in watch.hook.titles()[0]
    assert "failed" in watch.hook.titles()[-1]


def test_a_busy_region_and_a_new_one_hold_up_no_other(watch, monkeypatch):
    def note_what_was_told(request, good):
        if "/30" in request.path:  # the new region's box
            told_by_then.append(watch.hook.titles())
        return good

    monkeypatch.setattr(driver, "_SHARED_WAIT_SECONDS", 0.1)
    workspace, busy, new, told_by_then = Workspace(watch.root), "10,38,14,41", "30.5,38,34,41", []
    fire, watch.firms.rows = watch.firms.rows, watch.firms.rows.assign(longitude=60.0)
    driver.run_nights(workspace, [busy, BOX], None, Tasks())
    watch.firms.rows, watch.firms.tamper = fire, note_what_was_told
    with workspace.lock("night-10e-38n-14e-41n"):
        results = driver.run_nights(workspace, [new, busy, BOX], None, Tasks())
    assert [type(each) for each in results] == [NightReport, BusyError, NightReport]
    assert "new fire" in told_by_then[0][0]
    assert f"{busy} failed" in watch.hook.titles()[-1]


def test_a_passing_fault_is_retried_with_no_server(watch, monkeypatch):
    faults, renew = [OSError(5, "Input/output error")], Scoring.renew

    def failing_once(scoring):
        if faults:
            raise faults.pop()
        renew(scoring)

    monkeypatch.setattr(Scoring, "renew", failing_once)
    assert run_night(Workspace(watch.root), BOX).classes["vegetation_fire"] == 1
    assert not faults
