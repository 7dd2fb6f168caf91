"""What the commands do where PyTorch is not installed."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from firesift.core import extras
from firesift.flows import weekly
from firesift.flows.danger import train as danger_training
from firesift.flows.tasks import Tasks
from firesift.models.card import Recipe
from firesift.models.photos.model import PhotoCard, PhotoRecipe
from firesift.models.serving import model_files
from firesift.storage.publication import RegionState
from firesift.storage.registry import Registry


@pytest.fixture(autouse=True)
def no_pytorch(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: module != "torch")


@pytest.fixture
def days(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"temp": random.uniform(10, 40, 60), "rh": random.uniform(15, 90, 60)})
    table["fire"] = (table["temp"] > 25).astype(int)
    table.to_csv(tmp_path / "days.csv", index=False)
    return tmp_path / "days.csv"


def test_a_command_names_its_extra_before_any_work(firesift, workspace, days, tmp_path):
    for extra, command in [
        ("networks", ["train", "--model", "ensemble"]),
        ("networks", ["train", "--model", "fusion"]),
        ("networks", ["danger", "train", days, "--model", "perceptron"]),
        ("photos", ["photos", "train", tmp_path]),
        ("photos", ["photos", "score", tmp_path, "--out", tmp_path / "photos.csv"]),
    ]:
        result = firesift(*command)
        assert result.status == 1
        assert f"firesift[{extra}]" in result.err
    assert not (workspace.root / "models").exists()


def test_the_flows_of_a_small_install_import_no_pytorch():
    modules = ["cli.main", "flows.weekly", "flows.evaluate", "flows.danger.train", "demo.run"]
    imports = "; ".join(f"import firesift.{module}" for module in modules)
    code = f"import sys; {imports}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_all_danger_methods_says_what_it_left_out(firesift, days, monkeypatch):
    monkeypatch.setattr(danger_training, "METHODS", ("perceptron", "nb"))
    result = firesift("danger", "train", days, "--repeats", 1, "--json")
    assert json.loads(result.out)["method"] == "nb"
    assert "Left out perceptron" in result.err
    assert "firesift[networks]" in result.err


def test_a_week_that_cannot_retrain_its_network_fails_and_keeps_the_labels_new(
    workspace, monkeypatch
):
    serving = SimpleNamespace(card=SimpleNamespace(recipe=Recipe(kind="ensemble")))
    monkeypatch.setattr(weekly, "load_model", lambda workspace: serving)
    monkeypatch.setattr(weekly.FirmsPull, "run", lambda pull, tasks: None)
    monkeypatch.setattr(weekly, "grade", lambda selection: {"newest_labels": {"N": "2025-07-31"}})
    week = weekly.run_week(workspace, ["19,34,29,42"], datetime(2025, 8, 4, tzinfo=UTC), Tasks())
    (failure,) = week.failures
    assert "firesift[networks]" in failure
    (region,) = week.grades
    assert RegionState(workspace, region).read("training") == {}


def test_models_lists_every_task_and_keeps_its_json(firesift, workspace, days):
    trained = firesift("danger", "train", days, "--model", "nb", "--repeats", 1, "--json")
    danger_id = json.loads(trained.out)["id"]
    figures = [{"model": "cnn13", "accuracy": 0.75}, {"model": "colour histogram", "accuracy": 0.5}]
    photo = PhotoCard(id="cnn13-1", recipe=PhotoRecipe(kind="cnn13"), side=32, figures=figures)
    Registry(workspace, "photos").add(photo.id, model_files(photo, {}))

    lines = {line.split()[0]: line for line in firesift("models").out.splitlines() if line.strip()}
    assert "75" in lines[photo.id]
    assert "nb" in lines[danger_id]
    assert [card["serving"] for card in json.loads(firesift("models", "--json").out)] == [True]
    for task, expected in {"photos": photo.id, "danger": danger_id}.items():
        cards = json.loads(firesift("models", "--task", task, "--json").out)
        assert expected in [card["id"] for card in cards]
