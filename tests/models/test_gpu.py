"""Every network that the shared loop trains, on a GPU. Scoring then needs none."""

import numpy as np
import pytest
import torch

from firesift.models.card import Recipe
from firesift.models.danger import firesensenet
from firesift.models.networks import ensemble, fusion, loop, paper_ensemble
from firesift.models.photos import papers
from firesift.models.serving import session

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
RANDOM = np.random.default_rng(0)
TABLE = RANDOM.random((2048, 12), np.float32)
TARGETS = (TABLE[:, 0] > 0.5).astype(np.int64)
NAMES = [*"abcdefghijk", "night"]


@pytest.fixture(autouse=True)
def uses_the_gpu():
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    yield
    assert torch.cuda.max_memory_allocated() > before


def samples(*arrays, targets=TARGETS):
    part = loop.Samples(lambda chosen: tuple(each[chosen] for each in arrays), targets)
    return part, part


def served_accuracy(network, **inputs):
    graph = loop.to_onnx(network, {name: values[:2] for name, values in inputs.items()})
    first = {name: values[:200] for name, values in inputs.items()}
    return np.mean(session(graph, 4).run(["probabilities"], first)[0].argmax(1) == TARGETS[:200])


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_ensemble(tmp_path, monkeypatch, preset):
    monkeypatch.setattr(paper_ensemble, "TRIALS", 1)
    recipe, run = Recipe(kind="ensemble", preset=preset), loop.Run(tmp_path, most_epochs=8)
    network, _ = ensemble.fit_ensemble(recipe, NAMES, TABLE, samples(TABLE), run)
    assert served_accuracy(network, table=TABLE) > 0.8


@pytest.mark.parametrize(("preset", "shape"), [("default", (2, 40, 40)), ("paper", (3, 224, 224))])
def test_fusion_also_when_it_resumes(tmp_path, preset, shape):
    images, recipe = RANDOM.random((len(TABLE), *shape), np.float32), Recipe(preset=preset)
    for epochs in (1, 3):
        run = loop.Run(tmp_path, most_epochs=epochs)
        network, curves = fusion.fit_fusion(recipe, NAMES, TABLE, samples(TABLE, images), run)
    assert len(curves["fusion"]) == 3
    assert served_accuracy(network, table=TABLE, image=images) > 0.8


@pytest.mark.parametrize("name", ["cnn13", "separable"])
def test_the_photo_networks(tmp_path, name):
    side = papers.SIDES[name]
    photos = RANDOM.random((256, 3, side, side), np.float32) / 2
    photos[:, 0] += TARGETS[:256, None, None] / 2
    run = loop.Run(tmp_path, most_epochs=6)
    curve = papers.fit_paper_network(name, samples(photos, targets=TARGETS[:256]), run).curve
    assert curve[-1].loss < curve[0].loss


def test_the_danger_network():
    names = ["x", "y", "month", "day", "ffmc", "dmc", "dc", "isi", "temp", "rh", "wind", "rain"]
    network = firesensenet.fit_firesensenet(TABLE, TARGETS, names, 0, firesensenet.PLAIN)
    assert served_accuracy(network, table=TABLE) > 0.8
