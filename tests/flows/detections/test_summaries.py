import os
import shutil
import zlib
from datetime import date

import numpy as np
import pandas as pd
import pytest

from firesift.core import schema
from firesift.core.coverage import ALL_DAYS
from firesift.features.history.summary import LAYOUT
from firesift.flows.detections import summaries
from firesift.flows.detections.summaries import summarised, update_summaries
from firesift.flows.modelling.registry import load_model
from firesift.flows.opening import open_workspace
from firesift.flows.scoring.score import score
from firesift.storage import detections as detections_module
from firesift.storage.detection_files import read_rows
from firesift.storage.detections import DetectionStore
from firesift.storage.summaries import SummaryStore
from firesift.storage.workspace import Marker, Workspace
from tests.support import daily, detections, firms_text, moment, store

NIGHT = moment("2026-08-01T00:00")


@pytest.fixture(autouse=True)
def small_summaries(monkeypatch):
    monkeypatch.setattr(summaries, "_FEWEST_ROWS", 10)
    monkeypatch.setattr(summaries, "_MOST_ROWS", 9000)


@pytest.fixture(scope="module")
def stored_year(aegean, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("year"))
    store(workspace, aegean[aegean["acquired_at"] < NIGHT])
    return workspace.root


@pytest.fixture
def year(stored_year, tmp_path):
    workspace = Workspace(shutil.copytree(stored_year, tmp_path / "year"))
    update_summaries(workspace)
    return workspace


@pytest.fixture
def nights(aegean):
    return aegean[aegean["acquired_at"].between(NIGHT, moment("2026-08-03T23:59"))]


def assert_same_as_from_the_full_history(workspace, rows):
    model = load_model(workspace)
    with_summaries = score(workspace, rows, model)
    shutil.rmtree(workspace.root / "summaries")
    pd.testing.assert_frame_equal(with_summaries, score(workspace, rows, model), check_exact=True)
    assert with_summaries["reason"].str.startswith("hot on").any()


def test_summarised_files_are_not_read_and_the_answers_are_the_same(year, nights, monkeypatch):
    opened = []
    with monkeypatch.context() as patch:
        patch.setattr(
            detections_module,
            "read_rows",
            lambda path, *others: opened.append(path.parent.name) or read_rows(path, *others),
        )
        score(year, nights, load_model(year))
    assert opened == ["month=2026-07"]  # clusters need the day before
    assert len(summarised(year, ALL_DAYS).summaries) > 1
    assert_same_as_from_the_full_history(year, nights)


def test_a_stored_day_sees_nothing_of_the_later_days_in_its_summary(year, aegean):
    days = aegean["acquired_at"].between(moment("2026-06-10T00:00"), moment("2026-06-12T00:00"))
    assert_same_as_from_the_full_history(year, aegean[days])


def test_rows_that_come_late_or_go_count_before_the_next_summary(year, nights):
    earlier = nights.assign(acquired_at=nights["acquired_at"] - pd.Timedelta(days=40))
    store(year, earlier.assign(id=schema.detection_ids(earlier)).astype(schema.DTYPES))
    DetectionStore(year).files()["2026-04/part-00.parquet"].unlink()
    assert_same_as_from_the_full_history(year, nights)


@pytest.mark.parametrize("month", ["2026-04", "2026-07"])
def test_a_missing_file_is_warned_of_once(year, nights, month, caplog):
    DetectionStore(year).files()[f"{month}/part-00.parquet"].unlink()
    store(year, detections({"acq_date": "2026-08-01"}))
    score(year, nights, load_model(year))
    assert caplog.text.count(f"Detections of {month} are missing") == 1


def test_days_that_a_restored_file_holds_again_count_as_they_do_unsummarised(year, nights):
    path = DetectionStore(year).files()["2026-06/part-00.parquet"]
    shutil.copy(path, path.with_name("part-01.parquet"))
    update_summaries(year)
    assert_same_as_from_the_full_history(year, nights)


def test_a_file_that_is_away_while_it_is_read_is_not_taken_for_empty(workspace, monkeypatch):
    store(workspace, detections(*daily("2025-08-10", 20)))
    monkeypatch.setattr(
        summaries,
        "read_rows",
        lambda path, columns: read_rows(
            path.with_name("away") if "2025-08" in path.parent.name else path, columns
        ),
    )
    update_summaries(workspace)
    assert summarised(workspace, ALL_DAYS).files == {"2025-07/part-00.parquet"}


def overwrite(path, content):
    """As a failing disk would, which leaves the file's time as it was."""
    status = path.stat()
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.arrow", lambda old: old[: len(old) // 2]),
        ("*.arrow", lambda old: old[::-1]),
        ("*.arrow", lambda old: old.replace(b"area_series", b"area_serieZ")),
        ("index.json", lambda old: old[: len(old) // 2]),
    ],
)
def test_a_damaged_summary_is_left_out_and_made_again(year, nights, pattern, damage):
    whole = summarised(year, ALL_DAYS).files
    path = next((year.root / "summaries").glob(pattern))
    overwrite(path, damage(path.read_bytes()))
    assert summarised(year, ALL_DAYS).files < whole
    damaged = score(year, nights, load_model(year))
    update_summaries(year)
    assert summarised(year, ALL_DAYS).files == whole
    pd.testing.assert_frame_equal(damaged, score(year, nights, load_model(year)))


def test_rot_that_keeps_a_summarys_size_and_time_changes_no_answer(year, nights):
    before = score(year, nights, load_model(year))
    for path in (year.root / "summaries").glob("*.arrow"):
        content = np.frombuffer(path.read_bytes(), np.uint8).copy()
        middle = content[len(content) // 10 : -len(content) // 10]
        middle[:] = np.random.default_rng(0).integers(0, 256, len(middle))
        overwrite(path, content.tobytes())
    pd.testing.assert_frame_equal(score(year, nights, load_model(year)), before)


def test_the_summaries_of_0_2_0_stay_in_use(year):
    whole, store = summarised(year, ALL_DAYS).files, SummaryStore(year, LAYOUT)
    old = [
        e.model_copy(update={"checksum": zlib.crc32(store.content(e.name))})
        for e in store.entries()
    ]
    store.keep_only(old)
    year.write_marker(Marker(format=1))
    assert summarised(open_workspace(year.root), ALL_DAYS).files == whole != set()


def test_summaries_stay_few_as_days_are_added(workspace, monkeypatch):
    monkeypatch.setattr(detections_module, "FULL_ROWS", 10)
    for day in daily("2025-08-30", 30):
        store(workspace, detections(*(day | {"latitude": 30 + n} for n in range(10))))
        update_summaries(workspace)
        assert len(list((workspace.root / "summaries").glob("*.arrow"))) <= 3
    assert summarised(workspace, ALL_DAYS).files == set(DetectionStore(workspace).files())


def test_a_day_that_is_not_over_waits(workspace):
    store(workspace, detections(*daily("2025-08-02", 20)))
    update_summaries(workspace, before=date(2025, 8, 2))
    assert summarised(workspace, ALL_DAYS).files == {"2025-07/part-00.parquet"}


def test_ingest_makes_summaries_and_another_layout_ignores_them(firesift, workspace, tmp_path):
    (tmp_path / "past.csv").write_text(firms_text(*daily("2025-08-14", 20)))
    firesift("ingest", tmp_path / "past.csv")
    assert len(SummaryStore(workspace, LAYOUT).read()) == 1
    assert not SummaryStore(workspace, LAYOUT + 1).read()


def test_a_summary_that_cannot_be_written_costs_no_rows(firesift, workspace, tmp_path):
    (tmp_path / "past.csv").write_text(firms_text(*daily("2025-08-14", 20)))
    workspace.root.mkdir()
    (workspace.root / "summaries").write_text("in the way")
    run = firesift("ingest", tmp_path / "past.csv")
    assert (run.status, len(DetectionStore(workspace).read())) == (0, 20)
    assert "Scoring will be slower" in run.err
