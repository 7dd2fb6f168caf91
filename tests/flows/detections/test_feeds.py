import shutil
from datetime import date, timedelta

import pytest
import shapely

from firesift.core.coverage import ALL_DAYS
from firesift.storage.detections import DetectionStore
from tests.support import daily, days, detections, moment

TERRA, AQUA = ({"satellite": name, "confidence": 80} for name in ("Terra", "Aqua"))


def spans(firms):
    return [r.path.rpartition("_")[2][:-4] for r in firms.requests if "J1_VIIRS" in r.path]


def last_watched(workspace):
    parts = sorted(DetectionStore(workspace).coverage.read(ALL_DAYS), key=lambda p: p.days.last)
    return {part.satellite: part.days.last for part in parts}


def test_hourly_runs_read_the_long_feed_once_a_day_and_lose_no_late_row(pull, firms, workspace):
    rows = [*daily("2025-08-16", 9), *daily("2025-08-16", 9, acq_time=1200)]
    start, read = moment("2025-08-14T02:41"), []
    firms.rows = detections(*rows)
    for hour in range(24):
        firms.now = start + timedelta(hours=hour)
        pull(key=False)
        read += spans(firms)
        firms.rows = detections(*rows, {"acq_date": "2025-08-12", "latitude": 40})
    assert read == ["7d", *["24h"] * 22, "7d"]
    assert 40 in set(DetectionStore(workspace).read()["latitude"])


def test_a_run_after_a_pause_reaches_back_before_the_last_one(pull, firms):
    firms.rows = detections(*daily("2025-08-16", 9))
    pull(key=False)
    firms.rows = detections(*daily("2025-08-16", 9), {"acq_date": "2025-08-13", "acq_time": 2350})
    assert pull("2025-08-15T00:41", key=False).new == 2
    assert spans(firms) == ["48h"]


@pytest.mark.parametrize("conditional", [False, True])
def test_an_unchanged_feed_is_not_read_unless_its_rows_were_lost(
    pull, firms, workspace, monkeypatch, conditional
):
    firms.rows, firms.conditional_feeds = detections(*daily("2025-08-14", 7)), conditional
    pull(key=False)
    pull("2025-08-14T03:41", key=False)
    sent = firms.bytes_sent
    with monkeypatch.context() as patch:
        patch.setattr("firesift.connectors.firms.client.read_csv", None)
        pull("2025-08-14T04:41", key=False)
    assert (firms.bytes_sent == sent) == conditional
    shutil.rmtree(workspace.root / "detections")
    assert pull("2025-08-14T05:41", key=False).new == 7


def test_the_index_of_archives_is_read_once_a_day(pull, firms):
    firms.countries, firms.archive_years = {"Greece": shapely.box(20, 38, 24, 41)}, [2023]
    history, asked = days("2023-12-01", "2025-08-01"), []
    for at in ("2025-08-14T03:00", "2025-08-14T23:00", "2025-08-15T03:00"):
        pull(at, key=False, days=history)
        asked.append(len(firms.requests))
    assert asked[1:] == [0, 1]


@pytest.mark.parametrize("day", ["2026-11-04", "2026-12-20"])
def test_suomi_npps_end_is_no_warning_but_a_live_satellites_silence_is(pull, firms, day):
    firms.rows = detections(*daily(day, 9), *daily(day, 9, **AQUA))
    assert pull(f"{day}T03:00", key=False).notes == ["The VIIRS_NOAA21 feed is empty."]


def test_a_feed_that_stays_empty_for_a_month_has_ended(pull, firms):
    firms.rows = detections(*daily("2025-09-14", 40))
    assert "The MODIS feed is empty." in pull(key=False).notes
    assert "The MODIS feed is empty." not in pull("2025-09-14T03:00", key=False).notes


@pytest.mark.parametrize("key", [False, True])
def test_terra_does_not_watch_after_its_last_row(pull, firms, workspace, key):
    firms.rows = detections(
        *daily("2027-03-05", 9, **TERRA), *daily("2027-03-10", 14, longitude=48, **AQUA)
    )
    pull("2027-03-10T03:00", key=key)
    assert last_watched(workspace) == {"Terra": date(2027, 3, 5), "Aqua": date(2027, 3, 10)}
    pull(key=key, days=days("2027-03-04", "2027-03-06"))
    assert not [r for r in firms.requests if "MODIS" in r.path]
