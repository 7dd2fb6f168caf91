import json
from concurrent.futures import ThreadPoolExecutor

import duckdb
import geopandas as gpd
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firesift.core.coverage import ALL_DAYS, coverage_of_file
from firesift.core.errors import WorkspaceError
from firesift.flows.detections.ingest import ingest
from firesift.storage import detection_files as module
from firesift.storage.detections import DetectionStore
from firesift.storage.files import replacing
from firesift.storage.workspace import Workspace
from tests.support import daily, days, detections, snapshot, store, watched

STANDARD = {"version": "2", "type": 0}


def add(workspace, *changes, coverage=None):
    rows = detections(*changes)
    return DetectionStore(workspace).add(rows, coverage or coverage_of_file(rows))


def test_pandas_geopandas_and_duckdb_open_the_store(workspace):
    add(workspace, *daily("2025-08-14", 40))
    folder = workspace.root / "detections"
    assert len(pd.read_parquet(folder)) == 40
    points = gpd.read_parquet(folder)
    assert (points.crs.to_epsg(), points.geometry.x[0]) == (4326, 22.1)
    query = f"select count(*), max(satellite) from '{folder}/*/*.parquet' where month = '2025-08'"
    assert duckdb.sql(query).fetchall() == [(14, "NOAA20")]


def test_repeating_changes_nothing(workspace):
    assert add(workspace, {}, {"latitude": 1}) == 2
    before = snapshot(workspace.root)
    assert add(workspace, {"latitude": 1}, {}) == 0
    assert snapshot(workspace.root) == before


def test_a_night_touches_only_its_own_month(workspace, monkeypatch):
    add(workspace, *daily("2025-08-13", 120, step=30))
    opened, read = [], module.read_parquet
    monkeypatch.setattr(module, "read_parquet", lambda p, *a: opened.append(p) or read(p, *a))
    before = snapshot(workspace.root)
    add(workspace, {})
    changed = [
        path for path, content in snapshot(workspace.root).items() if before.get(path) != content
    ]
    assert all("2025-08" in str(path) for path in changed + opened)
    assert opened


BATCHES = [
    [{}, {"longitude": 27}, {"satellite": "N"}, {"acq_date": "2025-08-15"}],
    [{"latitude": 39.502, "acq_time": "0042", **STANDARD}],
    [
        {"latitude": 39.501, "version": "2.0URT"},
        {"version": "2.0URT", "longitude": 27, "acq_time": 1200},
    ],
    [{"latitude": 39.503, "version": "1", "type": 2}],
]


@given(st.permutations(BATCHES))
def test_standard_rows_supersede_their_twins_in_any_order(tmp_path_factory, batches):
    workspace = Workspace(tmp_path_factory.mktemp("order"))
    for batch in batches:
        add(workspace, *batch)
    expected = detections(*BATCHES[0][1:], *BATCHES[1], BATCHES[2][1])
    assert set(DetectionStore(workspace).read()["id"]) == set(expected["id"])
    assert len(pd.read_parquet(workspace.root / "superseded")) == 3


def test_a_standard_fetch_supersedes_its_whole_area_on_the_days_it_has_rows(workspace):
    add(workspace, {}, {"longitude": 27}, {"acq_date": "2025-08-13", "longitude": 21})
    fetch = watched("2025-08-13", "2025-08-14", box=(20, 38, 24, 41), standard=True)
    add(workspace, {"longitude": 23, **STANDARD}, coverage=[fetch])
    add(workspace, {})
    assert sorted(DetectionStore(workspace).read()["longitude"]) == [21, 23, 27]


@given(st.permutations(["6.2", "6.03", "61.03"]), st.integers(2, 3))
def test_the_newest_modis_version_wins_in_any_order(tmp_path_factory, versions, count):
    workspace = Workspace(tmp_path_factory.mktemp("versions"))
    for version in versions[:count]:
        add(workspace, {"satellite": "Terra", "confidence": 80, "version": version, "type": 0})
    newest = max(versions[:count], key=["6.2", "6.03", "61.03"].index)
    assert DetectionStore(workspace).read()["version"].tolist() == [newest]


def test_storing_the_same_rows_again_sorts_and_writes_nothing(workspace, monkeypatch):
    add(workspace, {}, {"latitude": 1})
    with monkeypatch.context() as patch:
        patch.setattr("firesift.storage.detections.distinct", None)
        assert add(workspace, {"latitude": 1}) == 0
    add(workspace, {"frp": 99})
    assert DetectionStore(workspace).read()["frp"].max() == 99


def test_a_real_time_row_that_firms_dropped_stops_counting(workspace):
    add(workspace, {"version": "2.0URT"})
    add(workspace, {"longitude": 27}, coverage=[watched("2025-08-14", None, settled=True)])
    assert DetectionStore(workspace).read()["longitude"].tolist() == [27]


def test_a_copy_without_its_label_does_not_remove_the_label(workspace):
    add(workspace, STANDARD)
    add(workspace, {"version": "2"})
    assert DetectionStore(workspace).read()["type"].tolist() == [0]


def test_no_fires_differs_from_no_data(workspace):
    add(workspace, coverage=[watched("2025-07-30", "2025-08-02")])
    record = DetectionStore(workspace).coverage.read(days("2025-01-01", "2025-12-31"))
    assert {day for part in record for day in part.days} == set(days("2025-07-30", "2025-08-02"))


def test_writers_at_once_lose_nothing(workspace):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: add(Workspace(workspace.root), {"latitude": n}), range(8)))
    assert len(DetectionStore(workspace).read()) == 8


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    def fill_the_disk():
        with replacing(tmp_path / "f") as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    (tmp_path / "f").write_bytes(b"old")
    with pytest.raises(WorkspaceError, match="No space"):
        fill_the_disk()
    assert snapshot(tmp_path) == {tmp_path / "f": b"old"}


def test_a_newer_format_is_refused(workspace):
    add(workspace, {})
    (workspace.root / "workspace.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(WorkspaceError, match="Upgrade"):
        Workspace(workspace.root)


def test_a_damaged_month_is_named_and_not_overwritten(workspace):
    add(workspace, {})
    (path,) = workspace.root.glob("detections/*/*")
    path.write_bytes(b"PAR1 broken")
    with pytest.raises(WorkspaceError, match=r"2025-08.*damaged"):
        add(workspace, {"latitude": 2})
    assert path.read_bytes() == b"PAR1 broken"


def test_small_files_and_batches_hold_what_one_would(aegean, data, workspace, monkeypatch):
    monkeypatch.setattr("firesift.storage.detections.FULL_ROWS", 300)
    monkeypatch.setattr("firesift.storage.spool._ROWS_AT_A_TIME", 4000)
    path = data / "firms/nrt/aegean_2025-08_2026-08.csv"
    assert [ingest(workspace, [path]).new for _ in range(2)] == [len(aegean), 0]
    stored, whole = DetectionStore(workspace), coverage_of_file(aegean)
    pd.testing.assert_frame_equal(
        *(rows.sort_values("id", ignore_index=True) for rows in (stored.read(), aegean))
    )
    watched = [
        {(part.satellite, part.area, day) for part in parts for day in part.days}
        for parts in (stored.coverage.read(ALL_DAYS), whole)
    ]
    assert watched[0] == watched[1]
    before = snapshot(workspace.root / "detections")
    store(workspace, detections({"acq_date": "2025-08-14"}))
    after = snapshot(workspace.root / "detections")
    assert len(before) > 26
    assert sum(before.get(path) != content for path, content in after.items()) == 1


def test_a_file_does_not_bring_back_a_withdrawn_row(workspace):
    store(workspace, rows := detections({"version": "2.0URT"}))
    DetectionStore(workspace).add(rows[:0], [watched("2025-08-14", None, settled=True)])
    store(workspace, rows)
    assert DetectionStore(workspace).read().empty
