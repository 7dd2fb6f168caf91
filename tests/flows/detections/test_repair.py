import os
import shutil
from datetime import date

import pytest

from firesift.core.coverage import SatelliteDay
from firesift.core.errors import WorkspaceError
from firesift.core.region import box_region
from firesift.flows.opening import open_workspace
from firesift.storage.coverage import month_named
from firesift.storage.detection_files import write_rows
from firesift.storage.detections import DetectionStore
from firesift.storage.watched import watched_days
from tests.support import daily, days, detections, snapshot, store, watched

HOLE = days("2026-04-28", "2026-06-02")
JULY = "detections/month=2025-07"


def stored(workspace):
    return DetectionStore(workspace).read()


def as_the_release_left_it(workspace):
    shutil.rmtree(workspace.root / "coverage/files")
    shutil.rmtree(workspace.root / "downloads", ignore_errors=True)


def test_the_aegean_rows_in_suomi_npps_hole_still_count(pull, firms, workspace, aegean):
    rows = aegean[aegean["satellite"] == "SNPP"]
    firms.rows, firms.standard_until = rows, date(2026, 7, 31)
    firms.holes, firms.lists_holes = {SatelliteDay("SNPP", day) for day in HOLE}, False
    store(workspace, rows[rows["acquired_at"].dt.date.between(date(2026, 4, 20), HOLE.last)])
    pull("2026-08-10T03:00", days=days("2026-04-20", "2026-06-10"), region=box_region("world"))
    after = stored(workspace)
    in_hole = after["acquired_at"].dt.date.between(HOLE.first, HOLE.last)
    assert in_hole.sum() == 512
    assert set(after["processing"][~in_hole]) == {"standard"}


@pytest.mark.parametrize("evidence", ["stored rows", "list"])
def test_a_one_day_hole_is_not_watched_and_is_asked_for_monthly(
    pull, firms, workspace, region, evidence
):
    july = days("2025-07-01", "2025-07-05")
    firms.rows = detections(*daily("2025-07-04", 4, type=0))
    firms.standard_until, firms.holes = july.last, {SatelliteDay("NOAA20", date(2025, 7, 3))}
    firms.lists_holes = evidence == "list"
    if evidence == "stored rows":
        store(workspace, detections({"acq_date": "2025-07-03"}))
    pull(days=july)
    assert set(july) - watched_days(workspace, region, july) == {date(2025, 7, 3)}
    pull(days=july)
    assert firms.requests == []
    firms.holes = set()
    pull("2025-09-15T03:00", days=july)
    assert stored(workspace)["processing"].tolist() == ["standard"] * 4
    assert watched_days(workspace, region, july) == set(july)


def test_rows_that_0_1_0_wrongly_superseded_come_back_once(workspace, region):
    modis = {"satellite": "Terra", "confidence": 80, "type": 0}
    kept = detections({"version": "2", "type": 0}, modis | {"version": "6.2"})
    aside = detections({"longitude": 23}, {"acq_date": "2025-08-13"}, modis | {"version": "6.03"})
    write_rows(workspace.root / "detections/month=2025-08/part-00.parquet", kept)
    write_rows(workspace.root / "superseded/month=2025-08/part-00.parquet", aside)
    fetch = watched("2025-08-13", "2025-08-14", standard=True, settled=True)
    DetectionStore(workspace).coverage.add(month_named("2025-08"), [fetch])
    open_workspace(workspace.root)
    assert sorted(stored(workspace)["version"]) == ["2", "2.0NRT", "6.03"]
    assert stored(workspace).query("version == '2.0NRT'")["longitude"].tolist() == [22.1]
    assert watched_days(workspace, region, fetch.days) == {date(2025, 8, 14)}
    before = snapshot(workspace.root)
    stored(open_workspace(workspace.root))
    assert snapshot(workspace.root) == before


@pytest.fixture
def pulled(pull, firms, monkeypatch):
    monkeypatch.setattr("firesift.storage.detections.FULL_ROWS", 12)
    monkeypatch.setattr("firesift.storage.repair.FULL_ROWS", 12)
    firms.rows = detections(*daily("2025-08-14", 45))
    assert pull(back=44).new == 45


@pytest.mark.usefixtures("pulled")
@pytest.mark.parametrize("by_the_release", [False, True])
@pytest.mark.parametrize("lost", ["*", "part-00.parquet", "part-02.parquet"])
def test_deleted_detections_are_fetched_again(pull, workspace, lost, by_the_release):
    if by_the_release:
        as_the_release_left_it(workspace)
    for path in list((workspace.root / JULY).glob(lost)):
        path.unlink()
    assert pull(back=44).new > 0
    assert len(stored(workspace)) == 45


@pytest.mark.usefixtures("pulled")
def test_a_deleted_month_is_warned_of_and_is_not_watched(pull, workspace, region, caplog):
    shutil.rmtree(workspace.root / JULY)
    assert len(stored(workspace)) == 14
    assert "2025-07 are missing" in caplog.text
    assert "31 days in 2025-07 are lost" in pull().notes[0]
    assert not watched_days(workspace, region, days("2025-07-01", "2025-07-31"))


@pytest.mark.usefixtures("pulled")
@pytest.mark.parametrize("content", [b"", b"[1]"])
@pytest.mark.parametrize(
    "pattern",
    [
        f"{JULY}/part-01.parquet",
        "coverage/2025-07.json",
        "coverage/areas/*",
        "coverage/files/2025-07.json",
        "downloads/firms/*",
        "quota/firms.json",
    ],
)
def test_a_damaged_file_is_set_aside_and_made_good(pull, workspace, region, pattern, content):
    (path,) = workspace.root.glob(pattern)
    path.write_bytes(content)
    assert pull(back=44).failures == []
    assert [p.read_bytes() for p in workspace.root.glob(f"damaged/*/{pattern}")] == [content]
    assert len(stored(workspace)) == 45
    assert len(watched_days(workspace, region, days("2025-07-01", "2025-08-14"))) == 45


@pytest.mark.usefixtures("pulled")
def test_damage_that_keeps_size_and_time_is_an_error_until_the_next_pull(pull, workspace):
    path = workspace.root / JULY / "part-00.parquet"
    status, content = path.stat(), path.read_bytes()
    path.write_bytes(content[:4] + bytes(300) + content[304:])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(WorkspaceError, match=r"part-00.parquet is damaged.*backfill"):
        stored(workspace)
    pull(back=44)
    assert len(stored(workspace)) == 45
