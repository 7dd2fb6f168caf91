"""The table of scored detections: who writes it, and what it remembers."""

import shutil
from datetime import date

import duckdb
import pandas as pd
import pytest

from firesift.demo.firms import FirmsStandIn
from firesift.flows.scoring import stage
from firesift.flows.tasks import Tasks
from firesift.flows.weekly import run_week
from firesift.storage.scored import scored_table
from tests.support import backfill, detections, moment, read_layer, run_night, snapshot, store

BOX, DAY = "20,38,24,41", date(2025, 8, 14)
# NASA will say that the second is no fire.
ROWS = {"frp": 40, "type": 0}, {"latitude": 40.2, "frp": 40, "type": 2}


@pytest.fixture
def firms():
    with FirmsStandIn(detections(*ROWS), moment("2025-08-14T04:00")) as stand_in:
        yield stand_in


@pytest.fixture
def night(firms, configure):
    def night(at, **settings):
        firms.now = moment(at)
        workspace = configure(firms.settings(True), settings, context="none", history_days=40)
        return read_layer(run_night(workspace, BOX, firms.now).layer)

    return night


def test_the_weekly_grade_still_counts_a_corrected_mistake(night, firms, firesift, configure):
    said = night("2025-08-14T04:00")
    assert said["class"].tolist() == ["vegetation_fire"] * 2
    assert firesift("correct", said["id"][1], "static_land", "--by", "duty").status == 0
    assert night("2025-08-14T05:00")["class"].tolist() == ["vegetation_fire", "static_land"]

    firms.now, firms.standard_until = moment("2025-09-20"), date(2025, 8, 31)
    (grades,) = run_week(configure(), [BOX], firms.now, Tasks()).grades.values()
    assert (grades["all_labels"]["rows"], grades["all_labels"]["accuracy"]) == (2, 0.5)


def test_rescoring_keeps_the_first_answer(night, workspace, tmp_path):
    first = night("2025-08-14T04:00")
    (tmp_path / "sites.csv").write_text("lat,lon\n40.2,22.1\n")
    night("2025-08-14T05:00", known_sites=tmp_path / "sites.csv")
    rows = duckdb.sql(f"select * from '{workspace.root}/scored/*.parquet'").df()
    assert rows["class"].tolist() == ["vegetation_fire", "static_land"]
    assert rows["first_class"].tolist() == ["vegetation_fire"] * 2
    assert rows["first_p_fire"].tolist() == first["p_fire"].tolist()


def test_a_reprocessed_row_takes_over_the_first_answer(night, firms, workspace):
    night("2025-08-14T04:00")
    firms.rows["latitude"] += 0.001
    firms.standard_until = DAY
    night("2025-08-17T04:00")
    rows = scored_table(workspace).read(DAY)
    assert rows["superseded"].tolist() == [True, False] * 2
    assert rows["processing"].tolist() == ["nrt", "standard"] * 2
    assert set(rows["first_processing"]) == {"nrt"}


def test_rot_that_keeps_a_files_size_and_time_changes_no_answer(night, workspace):
    before, path = night("2025-08-14T04:00"), workspace.root / "scored/2025-08-14.parquet"
    shutil.copy2(path, good := path.with_suffix(".good"))
    content = bytearray(path.read_bytes())
    content[60] ^= 1
    path.write_bytes(content)
    shutil.copystat(good, path)
    night("2025-08-14T05:00")
    assert list(workspace.root.glob("damaged/*/scored/*.parquet"))
    assert night("2025-08-14T06:00").equals(before)


@pytest.mark.parametrize("words", [["report", "--by", "month"], ["map"]])
def test_a_report_or_a_map_scores_nothing_again_and_stores_nothing(
    night, workspace, firesift, tmp_path, monkeypatch, words
):
    night("2025-08-14T04:00")
    store(workspace, detections({"acq_date": "2025-08-12", "longitude": 23}))
    before, scored, answer = snapshot(workspace.root), [], stage.with_answers
    monkeypatch.setattr(
        stage,
        "with_answers",
        lambda w, rows, *rest: scored.append(len(rows)) or answer(w, rows, *rest),
    )
    assert firesift(*words, "--out", tmp_path / "page.html").status == 0
    assert (scored, snapshot(workspace.root)) == ([1], before)


def test_ingested_days_go_on_record_by_a_backfill_or_a_correction(workspace, firesift, tmp_path):
    store(workspace, detections(*ROWS, {"acq_date": "2025-06-01"}))
    firesift("report", "--out", tmp_path / "fires.csv")
    fire = pd.read_csv(tmp_path / "fires.csv")["id"][0]
    assert firesift("correct", fire, "volcano", "--by", "duty", "--yes").status == 0
    firesift("report", "--out", tmp_path / "fires.csv")
    assert len(set(pd.read_csv(tmp_path / "fires.csv")["id"]) - {fire}) == 1
    assert fire not in (tmp_path / "fires.csv").read_text()
    assert backfill(workspace, "fires")[0].new == {"fires": 1}
    assert scored_table(workspace).days() == [date(2025, 6, 1), DAY]
