import json
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest
import shapely

from firesift.core.errors import InputError, ServiceError
from firesift.demo.firms import FirmsStandIn
from firesift.demo.server import NOT_FOUND, Response
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace
from tests.support import daily, days, detections, moment, read_layer, run_night, snapshot

BOX = "20,38,24,41"
# A flare abroad keeps each satellite's global feed from being empty.
ABROAD = [
    row for s in ("N20", "N21", "N") for row in daily("2025-08-30", 40, satellite=s, longitude=48)
]


@pytest.fixture
def firms():
    countries = {"Greece": shapely.box(20, 38, 23, 41), "Other Land": shapely.box(23, 38, 30, 41)}
    with FirmsStandIn(detections(), moment("2025-08-14T02:41"), countries=countries) as stand_in:
        stand_in.archive_years = [2024]
        yield stand_in


@pytest.fixture(params=["key", "no key"])
def with_key(request):
    return request.param == "key"


@pytest.fixture
def night(firms, configure):
    def night(*changes, at="2025-08-14T02:41", key=False, region=BOX, history_days=10):
        if changes:
            firms.rows = detections(*ABROAD, *changes)
        firms.now = moment(at)
        workspace = configure(
            firms.settings(key), history_days=history_days, attempts=1, context="none"
        )
        return run_night(workspace, region, firms.now)

    return night


def test_the_window_takes_in_yesterdays_rows_and_no_older(night, with_key):
    times = [("2025-08-12", 1100), ("2025-08-13", 1100), ("2025-08-14", 100), ("2025-08-14", 1100)]
    result = night(*({"acq_date": d, "acq_time": t} for d, t in times), key=with_key)
    said = read_layer(result.layer)["acquired_at"].tolist()
    assert said == ["2025-08-13T11:00:00Z", "2025-08-14T01:00:00Z"]


def test_a_layer_keeps_the_time_of_the_night_that_last_changed_it(night):
    layer = Path(night({}).layer)
    night(at="2025-08-14T03:41")
    assert json.loads(layer.read_text())["run_at"] == "2025-08-14T02:41:00Z"
    night({}, {"acq_time": "0400"}, at="2025-08-14T09:41")
    assert json.loads(layer.read_text())["run_at"] == "2025-08-14T09:41:00Z"


def test_a_region_across_the_antimeridian(night, firms, with_key):
    rows = ({"longitude": x, "latitude": -16.8} for x in (179.9, -179.9, 178))
    result = night(*rows, key=with_key, region="179,-18,-179,-16")
    assert read_layer(result.layer)["longitude"].tolist() == [-179.9, 179.9]
    boxes = {r.path.split("/")[6] for r in firms.requests if "/area/" in r.path}
    assert boxes == ({"179,-18,180,-16", "-180,-18,-179,-16"} if with_key else set())


def test_one_satellites_outage_is_a_warning_and_is_retried(night, firms, workspace, with_key):
    def satellites():
        record = DetectionStore(workspace).coverage.read(days("2025-08-14"))
        return {part.satellite for part in record}

    firms.tamper = lambda r, good: NOT_FOUND if "SUOMI" in r.path or "SNPP" in r.path else good
    three = [{"latitude": 39 + n / 10} for n in range(3)]
    result = night(*three, {"satellite": "N"}, key=with_key)
    assert len(read_layer(result.layer)) == 3
    assert any("404" in warning for warning in result.warnings)
    assert satellites() == {"NOAA20", "NOAA21"}
    firms.tamper = lambda _, good: good
    assert len(read_layer(night(key=with_key).layer)) == 4


def test_an_ended_satellites_empty_feed_is_not_a_quiet_day(night, workspace):
    assert "The MODIS feed is empty." in night({}).warnings
    record = DetectionStore(workspace).coverage.read(days("2025-08-14"))
    assert "Terra" not in {part.satellite for part in record}


@pytest.mark.parametrize("text", ["Invalid MAP_KEY.", "Invalid latitude value."])
def test_error_prose_fails_the_night_and_keeps_the_last_layer(
    night, firms, workspace, with_key, text
):
    night({}, key=with_key)
    before = snapshot(workspace.root / "layers") | snapshot(workspace.root / "coverage")
    firms.tamper = lambda *_: Response(text.encode())
    with pytest.raises(ServiceError, match=text):
        night(at="2025-08-15T02:41", key=with_key)
    assert snapshot(workspace.root / "layers") | snapshot(workspace.root / "coverage") == before


def test_a_quiet_night_publishes_an_empty_layer(night, with_key):
    assert read_layer(night({"longitude": 60}, key=with_key).layer).empty


def test_missed_nights_and_late_overpasses_are_caught_up(night, workspace, with_key):
    rows = daily("2025-08-19", 9)
    night(*rows, key=with_key)
    night(*rows, {"acq_date": "2025-08-13", "latitude": 40}, at="2025-08-19T03:00", key=with_key)
    counts = {
        p.stem: len(read_layer(p)) for p in workspace.root.glob("layers/*/2025-08-1*.geojson")
    }
    assert counts == {f"2025-08-{d}": 1 for d in range(11, 20)} | {"2025-08-10": 0, "2025-08-13": 2}


def test_days_beyond_the_feeds_reach_are_a_gap_and_get_no_layer(night, workspace):
    night({})
    assert night(at="2025-08-25T00:30", history_days=15).gaps[-1] == "2025-08-15 to 2025-08-18"
    assert not list(workspace.root.glob("layers/*/2025-08-16*"))


def test_the_first_keyless_night_fetches_the_archives_once(night, firms):
    plant = daily(
        "2025-08-14", 250, step=2, type=2, longitude=23.3, latitude=40.9, bright_ti4=305, frp=1.2
    )
    result = night(*plant, history_days=600)
    assert result.gaps == ["2023-12-23 to 2023-12-31", "2025-01-01 to 2025-08-07"]
    assert result.classes["static_land"] == 1
    assert any("viirs-jpss1_2024_Other_Land.csv" in r.path for r in firms.requests)
    firms.requests.clear()
    night(history_days=600)
    assert not any("_2024_" in r.path for r in firms.requests)


def test_with_a_key_settled_days_are_pulled_again_only_for_their_labels(night, firms, workspace):
    night(*daily("2025-08-14", 60, type=0), key=True, history_days=50)
    firms.requests.clear()
    firms.standard_until = date(2025, 7, 4)
    night(key=True, history_days=50)
    paths = [request.path.split("/") for request in firms.requests if "/area/" in request.path]
    asked = {(parts[5], parts[7], parts[8]) for parts in paths}
    assert {entry for entry in asked if "NOAA20" in entry[0]} == {
        ("VIIRS_NOAA20_NRT", "4", "2025-08-11"),
        ("VIIRS_NOAA20_SP", "4", "2025-07-01"),
        ("VIIRS_NOAA20_SP", "5", "2025-06-25"),
        ("VIIRS_NOAA20_SP", "1", "2025-06-30"),
    }
    stored = DetectionStore(workspace).read()
    assert (len(stored), stored["type"].count()) == (51, 10)


@pytest.mark.parametrize("broken", ["/api/", "/api/area"])
def test_the_feeds_stand_in_when_the_api_is_down(night, firms, broken):
    firms.tamper = lambda r, good: Response(b"down", 503) if broken in r.path else good
    assert len(read_layer(night({}, key=True).layer)) == 1


def test_a_replay_of_an_earlier_night_leaves_the_live_layers_alone(night, workspace):
    live = night(*daily("2025-08-14", 9), key=True)
    before = snapshot(workspace.root / "layers")
    replay = night(at="2025-08-10T03:00", key=True)
    assert replay.layer != live.layer
    assert read_layer(replay.layer)["acquired_at"].max() == "2025-08-10T00:39:00Z"
    assert before.items() <= snapshot(workspace.root / "layers").items()


def test_a_stalled_firms_is_not_a_quiet_night(night, firms, workspace, with_key):
    night(*daily("2025-08-14", 9), at="2025-08-12T23:00", key=with_key)
    with pytest.raises(ServiceError, match="no detections of 2025-08-14"):
        run_night(Workspace(workspace.root), BOX, moment("2025-08-14T02:41"))


def test_the_day_on_which_a_satellite_stalled_is_pulled_again(night, firms, workspace, with_key):
    night({"acq_date": "2025-08-10", "acq_time": 1100}, at="2025-08-10T05:00", key=with_key)
    with pytest.raises(ServiceError):
        run_night(Workspace(workspace.root), BOX, moment("2025-08-14T02:41"))
    with suppress(ServiceError):  # with a key, the days of the stall stay unwatched
        night(key=with_key)
    assert len(DetectionStore(workspace).read()) == 1


def test_a_gap_that_is_filled_late_gets_its_layers(night, workspace):
    night(*daily("2025-08-28", 28), at="2025-08-02T03:00")
    for at, key in (("2025-08-20T03:00", False), ("2025-08-28T03:00", True)):
        night(at=at, key=key, history_days=40)
    assert len(list(workspace.root.glob("layers/*/2025-08-*.geojson"))) == 28


def test_a_replay_removes_no_later_row_of_its_day(night, firms, workspace):
    night({"acq_date": "2025-08-13", "acq_time": 1100, "type": 0}, key=True)
    firms.standard_until = date(2025, 8, 13)
    night(at="2025-08-13T03:00", key=True)
    assert len(DetectionStore(workspace).read()) == 1


def test_two_areas_with_one_name_do_not_share_layers(night, tmp_path):
    path = tmp_path / "boundary.geojson"
    path.write_text(shapely.to_geojson(shapely.box(20, 38, 24, 41)))
    night({}, region=str(path))
    path.write_text(shapely.to_geojson(shapely.box(0, 38, 4, 41)))
    with pytest.raises(InputError, match="another area"):
        night(region=str(path))
