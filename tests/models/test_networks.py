import json
import logging
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from firesift import api
from firesift.core.errors import WorkspaceError
from firesift.demo import summer
from firesift.demo.services import simulated_services
from firesift.flows import train as training
from firesift.flows.backfill import run_backfill
from firesift.flows.modelling.assembly import labelled
from firesift.flows.modelling.registry import load_model, promote
from firesift.flows.tasks import Tasks
from firesift.flows.train import train
from firesift.models.card import Recipe
from firesift.models.networks import detections as networks
from firesift.models.networks import loop, paper_ensemble
from firesift.models.splits import TEST
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace
from tests.planted import plant
from tests.support import days, everything, read_layer, run_night, store


@pytest.fixture(scope="module")
def planted(data, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("planted"))
    plant(workspace, data, 900)
    return workspace


def examples_of(workspace, recipe):
    return labelled(everything(workspace)).to_learn(recipe)


def fit(workspace, examples, recipe):
    return training.fit(workspace, labelled(everything(workspace)), examples, recipe)


def accuracy(model):
    return model.card.figures["model"]["all labels"].accuracy


def test_fusion_finds_a_signal_that_is_only_in_the_image(planted):
    examples = examples_of(planted, recipe := Recipe(kind="fusion", epochs=6))
    assert accuracy(fit(planted, examples, recipe)) > 0.95
    one_tile = examples.inputs.assign(ndvi_tile="tiles/planted/0.tif")  # leaves it only the MLP
    blank = replace(examples, inputs=one_tile, thinned=None)
    assert 0.35 < accuracy(fit(planted, blank, recipe)) < 0.65


@pytest.mark.parametrize("kind", ["trees", "ensemble", "fusion"])
def test_with_shuffled_labels_every_model_falls_to_chance(planted, kind):
    examples = examples_of(planted, recipe := Recipe(kind=kind, epochs=3))
    shuffled = replace(examples, classes=np.random.default_rng(0).permutation(examples.classes))
    assert 0.35 < accuracy(fit(planted, shuffled, recipe)) < 0.65


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("kind", ["ensemble", "fusion"])
def test_onnx_agrees_with_pytorch(planted, monkeypatch, kind, preset):
    exported = []
    monkeypatch.setattr(networks, "to_onnx", lambda n, e: exported.append(n) or loop.to_onnx(n, e))
    monkeypatch.setattr(paper_ensemble, "TRIALS", 1)
    recipe = Recipe(kind=kind, preset=preset, epochs=1, max_rows=200)
    examples = examples_of(planted, recipe)
    model, inputs = fit(planted, examples, recipe), examples.views()[0][-9:]
    arrays = [inputs[model.card.inputs].to_numpy(np.float32, copy=True)]
    arrays += [model.images(inputs["ndvi_tile"].tolist())] if model.images else []
    expected = np.mean(
        [n(*map(torch.from_numpy, arrays)).detach().numpy() for n in exported], axis=0
    )
    np.testing.assert_allclose(model._run("network", inputs), expected, atol=1e-4)
    assert set(model.answer(inputs)["class"]) <= set(recipe.outputs)
    assert {"weather", "terrain"} <= set(model.card.absent)


def test_scalers_see_only_the_rows_that_are_fitted_on(planted):
    examples = examples_of(planted, recipe := Recipe(kind="fusion", epochs=1))
    later = examples.part == TEST
    hot = examples.inputs.assign(bright_ti4=examples.inputs["bright_ti4"] + later * np.float32(500))
    assert (
        fit(planted, replace(examples, inputs=hot), recipe).graphs
        == fit(planted, examples, recipe).graphs
    )


def test_a_stopped_training_resumes_and_ends_the_same(planted, monkeypatch, caplog):
    examples = examples_of(planted, recipe := Recipe(kind="fusion", epochs=3))
    unbroken, start = fit(planted, examples, recipe), loop._Classifier.on_train_epoch_start
    with monkeypatch.context() as patch:
        patch.setattr(
            loop._Classifier, "on_train_epoch_start", lambda m: start(m) or 1 / (2 - len(m.curve))
        )
        with pytest.raises(ZeroDivisionError):
            fit(planted, examples, recipe)
    caplog.clear()
    with caplog.at_level(logging.INFO, "firesift"):
        assert fit(planted, examples, recipe).graphs == unbroken.graphs
    assert caplog.text.count("validation loss") == 1
    assert not list(planted.root.glob("checkpoints/*"))


def test_fusion_without_tiles_names_the_command(workspace):
    store(workspace, summer.simulate()[:2000])
    with pytest.raises(WorkspaceError, match="firesift backfill --only ndvi"):
        train(everything(workspace), Recipe(kind="fusion"), Tasks())


def test_a_paper_preset_never_takes_over(planted):
    trained = train(
        everything(planted), Recipe(kind="fusion", preset="paper", epochs=1, max_rows=170), Tasks()
    )
    assert (trained.took_over, "paper" in trained.why) == (False, True)


def test_fusion_serves_a_night_as_it_answered_in_training(configure, tmp_path):
    with simulated_services() as services:
        workspace = configure(services.settings(), history_days=0)
        rows = services.firms.rows
        store(workspace, rows[rows["acquired_at"].between("2025-04-01", summer.NIGHT)])
        early = Selection(workspace, None, days("2025-04-01", "2025-04-25"), summer.NIGHT)
        run_backfill(early, ["ndvi"], False, Tasks())
        train(everything(workspace), recipe := Recipe(kind="fusion", epochs=1), Tasks())
        promote(workspace, "fusion")
        layer = read_layer(run_night(workspace, summer.REGION, summer.NIGHT).layer).set_index("id")
    assert layer["model"].str.startswith("fusion").all()
    assert layer["inputs"].str.contains("ndvi").all()

    data = labelled(everything(workspace))
    examples = data.examples(data.rows, recipe)
    learnt = load_model(workspace).answer(examples.inputs).set_axis(examples.rows["id"])
    words = [
        "score",
        "--from",
        "2025-08-12",
        "--out",
        tmp_path / "s.geojson",
        "--workspace",
        workspace.root,
    ]
    command = [sys.executable, "-X", "importtime", "-m", "firesift", *words]
    assert (
        " torch\n" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )
    for other in (learnt, read_layer(tmp_path / "s.geojson").set_index("id")):
        np.testing.assert_allclose(other["p_fire"][layer.index], layer["p_fire"], atol=1e-4)
        assert other["reason"][layer.index].tolist() == layer["reason"].tolist()


def test_the_report(workspace, firesift, tmp_path):
    store(workspace, summer.simulate())
    train(everything(workspace), Recipe(kind="ensemble", epochs=2, voting="majority"), Tasks())
    assert (
        firesift("evaluate", "--model", "ensemble", "--refit", "--out", tmp_path / "r.html").status
        == 0
    )
    page, report = (tmp_path / "r.html").read_text(), json.loads((tmp_path / "r.json").read_text())
    assert (page.count("data:image/png"), "http" in page.split("base64")[0]) == (4, False)
    rows = {(r["split"], r["labels"], r["answers"]): r for r in report["figures"]}
    assert {(row["split"], row["answers"]) for row in report["refits"]} >= {
        (split, "refit") for split in ("forward", "random", "places")
    }
    own = rows["unseen", "undisputed", "model"]
    assert own["accuracy"] == report["model"]["figures"]["model"]["undisputed"]["accuracy"]
    assert own["accuracy_range"][0] <= own["accuracy"] <= own["accuracy_range"][1]
    assert [row["withheld"] for row in report["ablation"]] == ["nothing", "history"]
    assert max(report["shap"].values()) > 0
    assert "a plain baseline" in page
    assert "in Greece" in page
    assert str(tmp_path) not in page + json.dumps(report)


def test_fusion_trains_from_an_export_only_on_the_tiles_that_it_recorded(
    data, workspace, firesift, tmp_path
):
    def trained(dataset=None):
        card = api.train("fusion", epochs=1, dataset=dataset, workspace=workspace.root).card
        return card, load_model(workspace, card.id).graphs

    plant(workspace, data, 250)
    firesift("export", "--out", tmp_path / "bare.parquet")
    firesift("export", "--out", tmp_path / "whole.parquet", "--tiles")
    card, graphs = trained()
    tiles = workspace.root / "tiles/planted"
    (tiles / "0.tif").write_bytes((tiles / "1.tif").read_bytes())
    changed, _ = trained()
    assert changed.fingerprint != card.fingerprint
    assert changed.lineage.tiles != card.lineage.tiles
    with pytest.raises(WorkspaceError, match=r"1 tiles are not as .*planted/0\.tif"):
        trained(tmp_path / "bare.parquet")
    assert trained(tmp_path / "whole.parquet")[1] == graphs
