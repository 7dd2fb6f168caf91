import json
import subprocess
import sys

import pytest

from tests.support import daily, firms_text, read_layer, snapshot


@pytest.fixture
def file(tmp_path):
    def write(*changes, name="fires.csv"):
        (tmp_path / name).write_text(firms_text(*changes))
        return tmp_path / name

    return write


def test_ingest_reports_and_keeps_a_bad_row(firesift, file, workspace):
    path = file({}, {"latitude": "oops"})
    result = firesift("ingest", path)
    assert (result.status, result.err) == (
        0,
        f"Warning: skipped {path}, line 3: latitude can't be 'oops'\n",
    )
    (copy,) = workspace.root.glob("rejected/*")
    assert json.loads(copy.read_text())["text"] == path.read_text().splitlines()[2]
    before = snapshot(workspace.root)
    assert "stored 0 new" in firesift("ingest", path).out
    assert snapshot(workspace.root) == before


def test_one_unusable_file_changes_nothing(firesift, file, workspace, tmp_path):
    (tmp_path / "error.csv").write_text("Invalid MAP_KEY.")
    result = firesift("ingest", file({}), tmp_path / "error.csv")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "error.csv is not FIRMS data: it begins with 'Invalid MAP_KEY.'" in result.err
    assert not workspace.root.exists()


def test_each_property_keeps_one_type(firesift, file, workspace, tmp_path):
    changes = (
        {"satellite": "1", "frp": 3},
        {"satellite": "N", "frp": "", "daynight": ""},
        {"satellite": "N21", "longitude": -7, "latitude": 38.123456},
        {"satellite": "T", "confidence": 85},
    )
    assert firesift("score", file(*changes), "--out", tmp_path / "out.geojson").status == 0
    layer = json.loads((tmp_path / "out.geojson").read_text(), parse_constant=pytest.fail)
    assert set(layer) == {"type", "run_at", "credit", "features"}
    rows = [feature["properties"] for feature in layer["features"]]
    assert [feature["id"] for feature in layer["features"]] == [row["id"] for row in rows]
    assert layer["features"][2]["geometry"]["coordinates"] == [-7, 38.123456]
    for name in rows[0]:
        assert len({type(row[name]) for row in rows if row[name] is not None}) <= 1, name
    assert [row["satellite"] for row in rows] == ["SNPP", "NOAA20", "NOAA21", "Terra"]
    assert (rows[0]["frp"], rows[0]["daynight"], rows[3]["confidence"]) == (None, "N", "high")
    assert not workspace.root.exists()


def test_stored_days_and_files_get_the_same_answers(firesift, file, tmp_path):
    rows = daily("2025-08-14", 100, step=2)
    firesift("score", file(*rows), "--out", tmp_path / "alone.geojson")
    firesift("ingest", file(*rows))
    firesift("score", "--from", "2025-08-14", "--out", tmp_path / "stored.geojson")
    firesift("score", file(rows[-1]), "--out", tmp_path / "mixed.geojson")
    last = [
        read_layer(tmp_path / f"{n}.geojson").iloc[-1].fillna("null").to_dict()
        for n in ("alone", "stored", "mixed")
    ]
    assert last[0] == last[1] == last[2]
    assert last[0]["reason"] == "hot on 99 days of the past year"


def test_a_header_alone_gives_an_empty_layer(firesift, file, tmp_path):
    assert firesift("ingest", file()).status == 0
    assert firesift("score", file(), "--out", tmp_path / "out.geojson").status == 0
    assert read_layer(tmp_path / "out.geojson").empty


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("score --out o.geojson", "either files"),
        ("score fires.csv --out fires.csv", "would overwrite"),
        ("score fires.csv --out o.xlsx", ".csv, .geojson"),
        ("score fires.csv --out o.csv --region 1,2,3", "west,south,east,north"),
        ("score fires.csv --out fires.csv/o.geojson", "can't be written"),
        ("score fires.csv --out o.geojson --model trees", "no model 'trees'"),
        ("score gone.csv --out o.geojson", "gone.csv can't be read"),
        ("score --from 2025-01-01 --out o.geojson", "no data"),
        ("score --from 2025-01-02 --to 2025-01-01 --out o.geojson", "is after"),
        ("score --from 01/02/2025 --out o.geojson", "YYYY-MM-DD"),
        ("models promote previous", "No other model"),
        ("nightly", "--region"),
        ("train", "has no detections"),
        ("train --preset paper", "for networks"),
        ("backfill --region 20,38,24,41", "--from"),
        ("export --out o.xlsx", ".parquet or .csv"),
    ],
)
def test_mistakes_get_a_message(firesift, file, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(file({}).parent)
    result = firesift(*words.split())
    assert result.status != 0
    assert message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["fires.csv"]


@pytest.mark.parametrize("words", ["--help", "ingest fires.csv", "score fires.csv --out o.geojson"])
def test_everyday_commands_load_nothing_heavy(file, words):
    command = [sys.executable, "-X", "importtime", "-m", "firesift", *words.split()]
    run = subprocess.run(command, cwd=file({}).parent, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"prefect", "torch", "lightgbm", "sklearn"}
