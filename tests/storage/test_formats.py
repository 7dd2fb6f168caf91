"""Workspaces that earlier versions wrote must open whole. The figures are what each one stored."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from firesift.api import load_dataset, load_tiles
from firesift.storage.detections import ALL_DAYS, DetectionStore
from firesift.storage.photos import PhotoStore
from firesift.storage.publication import RegionState
from firesift.storage.workspace import FORMAT, Workspace
from tests.photo_builders import scene
from tests.support import moment, read_layer


@pytest.fixture(params=range(1, FORMAT + 1))
def old(request, tmp_path):
    zipped = Path(__file__).parents[1] / "fixtures" / f"workspace-{request.param}.zip"
    shutil.unpack_archive(zipped, tmp_path / "workspace")
    return Workspace(tmp_path / "workspace")


def test_its_data_is_all_there(old):
    rows = load_dataset(old.root)
    assert (len(rows), rows["terrain_status"].count(), rows["ndvi_status"].count()) == (1882, 47, 9)
    assert load_tiles(rows.dropna(subset="ndvi_tile"), old.root).notnull().any(("x", "y")).all()
    assert {part.source for part in DetectionStore(old).coverage.read(ALL_DAYS)} == {"api"}
    (region,) = RegionState.all(old)
    assert len(region.table("events")) > 0
    (photo,) = PhotoStore(old).read(moment("2025-08-13"), moment("2025-08-14"))["id"]
    assert PhotoStore(old).thumbnail(photo)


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
