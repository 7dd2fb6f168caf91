"""The paper's tables, pinned."""

import numpy as np
import optuna
import pytest
import torch
from torch import nn

from firesift.models.networks import ensemble, fusion, paper_ensemble
from firesift.models.networks.loop import Vote

TABLE = np.random.default_rng(0).random((20, 12), np.float32)


def layers(network, kind):
    return [module for module in network.modules() if isinstance(module, kind)]


def test_the_fusion_network():
    network = fusion.paper_fusion(TABLE)
    convolutions = [
        (c.in_channels, c.out_channels, c.kernel_size) for c in layers(network, nn.Conv2d)
    ]
    assert convolutions == [(a, b, (3, 3)) for a, b in ((3, 32), (32, 64), (64, 64), (64, 128))]
    assert len(layers(network, nn.MaxPool2d)) == len(layers(network, nn.BatchNorm2d)) == 4
    for part, sizes, dropouts in (
        (network.cnn, [(128, 128), (128, 128)], [0.5, 0.3]),
        (network.mlp, [(12, 256), (256, 128), (128, 64), (64, 128)], [0.3, 0.3, 0.21, 0]),
        (network.head, [(256, 128), (128, 64), (64, 32), (32, 3)], [0.3, 0.3, 0]),
    ):
        assert [(d.in_features, d.out_features) for d in layers(part, nn.Linear)] == sizes
        assert [d.p for d in layers(part, nn.Dropout)] == dropouts
    assert network(torch.tensor(TABLE[:2]), torch.zeros(2, 3, 224, 224)).shape == (2, 3)


@pytest.mark.parametrize(
    ("number", "kind", "batch", "decay", "rates"),
    [
        (1, "SGD", 32, 1e-4, {0: 1e-2, 24: 1e-2, 25: 3e-3, 50: 9e-4}),
        (2, "AdamW", 24, 1e-2, {0: 2e-3, 50: 1e-3}),
        (3, "Adam", 16, 5e-4, {0: 3e-3, 2: 3e-3 * 0.95**2}),
        (4, "SGD", 48, 2e-4, {14: 2e-2, 15: 1e-2, 30: 5e-3}),
    ],
)
def test_the_four_schedules(number, kind, batch, decay, rates):
    schedule = fusion.PAPER_SCHEDULES[number]
    optimiser, scheduler = schedule.build(nn.Linear(1, 1))
    group, seen = optimiser.param_groups[0], []
    for _ in range(51):
        seen.append(group["lr"])
        optimiser.step()
        scheduler.step()
    assert (type(optimiser).__name__, schedule.batch, group["weight_decay"]) == (kind, batch, decay)
    assert (schedule.epochs, schedule.patience, group.get("momentum", 0.9)) == (100, 10, 0.9)
    assert {epoch: seen[epoch] for epoch in rates} == pytest.approx(rates)


def test_the_ensembles_search_space_and_settings():
    trial = optuna.trial.FixedTrial(
        {"hidden_layers": 1, "dropout": 0.1, "hidden_0_l2": 1e-3, "final_l2": 1e-3}
        | dict.fromkeys(("input_width", "hidden_0_width", "final_width"), 32)
    )
    assert paper_ensemble.suggest(trial).penalties == [0, 1e-3, 1e-3]
    width = optuna.distributions.IntDistribution(32, 512, step=32)
    penalty = optuna.distributions.FloatDistribution(1e-6, 1e-2, log=True)
    assert trial.distributions == {
        "hidden_layers": optuna.distributions.IntDistribution(1, 4),
        "dropout": optuna.distributions.FloatDistribution(0, 0.5, step=0.1),
        **dict.fromkeys(("input_width", "hidden_0_width", "final_width"), width),
        **dict.fromkeys(("hidden_0_l2", "final_l2"), penalty),
    }
    schedule = paper_ensemble.SCHEDULE
    assert (schedule.optimiser, schedule.rate, schedule.batch) == ("adam", 1e-4, 32)
    assert (schedule.epochs, schedule.patience) == (30, 3)
    assert (paper_ensemble.TRIALS, paper_ensemble.RUNS_PER_TRIAL) == (4, 2)
    assert set(ensemble.MEMBERS) - set(ensemble.MAJORITY) == {"cnn-daynight"}


def test_the_two_ways_to_vote():
    def member(p_fire):
        layer = nn.Linear(1, 1)
        nn.init.constant_(layer.bias, np.log(p_fire / (1 - p_fire)))
        return layer

    members, row = [member(p) for p in (0.55, 0.6, 0.05)], torch.zeros(1, 1)
    assert Vote(members)(row)[0].tolist() == pytest.approx([0.4, 0.6])
    assert Vote(members, majority=True)(row)[0].tolist() == pytest.approx([0.55, 0.45])
