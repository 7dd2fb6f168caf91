"""A workspace that 0.1.0 wrote must open whole. The figures are what it stored."""

import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from firesift.api import load_dataset, load_tiles
from firesift.core.coverage import ALL_DAYS
from firesift.flows.opening import open_workspace
from firesift.storage.detections import DetectionStore
from firesift.storage.notes import Notes
from firesift.storage.photos import PhotoStore
from firesift.storage.publication import RegionState
from firesift.storage.quota import Quota
from tests.photo_builders import scene
from tests.support import moment, read_layer

REGION = "21.5,39,23,40.8"


@pytest.fixture
def old(tmp_path):
    zipped = Path(__file__).parents[2] / "fixtures" / "workspace-0.1.0.zip"
    shutil.unpack_archive(zipped, tmp_path / "workspace")
    return open_workspace(tmp_path / "workspace")


def test_its_data_is_all_there(old):
    rows = load_dataset(old.root)
    assert len(rows) == 2208
    # Of the 57 with terrain, 21 were reprocessed after it was fetched.
    counts = rows[["temperature_2m_max", "terrain_status", "ndvi_tile"]].count()
    assert list(counts) == [57, 57, 103]
    assert load_tiles(rows.dropna(subset="ndvi_tile"), old.root).notnull().any(("x", "y")).all()
    store = DetectionStore(old)
    assert (store.read()["instrument"] == "MODIS").sum() == 136
    sources = {part.source for part in store.coverage.read(ALL_DAYS)}
    assert sources == {"api", "archive", "feed", "file"}
    (rejected,) = old.root.glob("rejected/*.jsonl")
    assert json.loads(rejected.read_text())["cause"] == "latitude can't be 'north'"
    (photo,) = PhotoStore(old).read(moment("2025-08-13"), moment("2025-08-14"))["id"]
    assert PhotoStore(old).thumbnail(photo)


def test_its_settings_and_records_are_all_there(old):
    assert (old.settings.region, old.settings.history_days) == ((REGION,), 400)
    keyed, _ = RegionState.all(old)
    assert keyed.read("grades")["undisputed"]["rows"] == 21
    assert sorted(note.cause.split()[0] for note in Notes(old).current()) == ["photo", "promotion"]
    assert list(old.root.glob("alerts/sent/*.json"))
    (month_end,) = json.loads((old.root / "quota/open-meteo.json").read_text())["month"]
    in_that_month = datetime.fromisoformat(month_end) - timedelta(days=1)
    assert Quota(old, "open-meteo", {"month": 70}).spend(1, in_that_month), "70 calls were spent"


def test_its_unfinished_training_is_there(old):
    import torch  # slow to load

    (checkpoint,) = old.root.glob("checkpoints/**/*.ckpt")
    assert len(torch.load(checkpoint, weights_only=True)["curve"]) == 1


@pytest.mark.parametrize("kind", ["ensemble", "fusion"])
def test_its_networks_still_answer(old, firesift, tmp_path, kind):
    (folder,) = old.root.glob(f"models/{kind}-*")
    out = tmp_path / "out.geojson"
    firesift("score", "--from", "2025-08-13", "--model", folder.name, "--out", out)
    rows = read_layer(out)
    assert set(rows["model"]) == {folder.name}
    assert rows["p_fire"].between(0, 1).all()


def test_its_models_still_answer(old, firesift, tmp_path):
    firesift("score", "--from", "2025-08-10", "--out", tmp_path / "out.geojson")
    rows = read_layer(tmp_path / "out.geojson")
    assert rows["model"].str.startswith("trees-").all()
    assert {"vegetation_fire", "static_land"} <= set(rows["class"])
    assert rows["inputs"].str.contains("weather").all()
    assert ",fire," in firesift("danger", "predict", "--set", "temp=39", "--set", "rh=11").out
    scene(True).save(tmp_path / "a.jpg")
    firesift("photos", "score", tmp_path / "a.jpg", "--out", tmp_path / "out.csv")
    assert list(pd.read_csv(tmp_path / "out.csv")["class"]) == ["fire"]
    assert firesift("map", "--out", tmp_path / "map.html").status == 0
    assert "trees-" in firesift("status").out
