"""A CNN on the NDVI tile and an MLP on the numbers, joined before the classifier."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from firesift.core import schema
from firesift.models.card import Epoch, Recipe
from firesift.models.networks.loop import Run, Samples, Schedule, Vote, fit
from firesift.models.networks.scaling import Ramps, Rescale, Table

_PAPER = partial(Schedule, epochs=100, patience=10)
# By the number of the paper's configuration.
PAPER_SCHEDULES = {
    1: _PAPER("sgd", rate=1e-2, batch=32, weight_decay=1e-4, decay=0.3, decay_epochs=25),
    2: _PAPER("adamw", rate=2e-3, batch=24, weight_decay=1e-2, cosine=True),
    3: _PAPER("adam", rate=3e-3, batch=16, weight_decay=5e-4, decay=0.95),
    4: _PAPER("sgd", rate=2e-2, batch=48, weight_decay=2e-4, decay=0.5, decay_epochs=15),
}
SCHEDULE = Schedule("adamw", rate=3e-3, batch=64, epochs=12, weight_decay=0.05, cosine=True)


@dataclass(frozen=True)
class _Layer:
    width: int
    dropout: float


def _dense(inputs: int, *layers: _Layer) -> nn.Sequential:
    """Fully connected layers, each followed by batch normalisation, ReLU and dropout."""
    stack = nn.Sequential()
    for layer in layers:
        stack += nn.Sequential(
            nn.Linear(inputs, layer.width),
            nn.BatchNorm1d(layer.width),
            nn.ReLU(),
            nn.Dropout(layer.dropout),
        )
        inputs = layer.width
    return stack


def _convolutions(channels: int, filters: list[int]) -> nn.Sequential:
    stack = nn.Sequential()
    for width in filters:
        stack += nn.Sequential(
            nn.Conv2d(channels, width, 3, padding=1),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.MaxPool2d(2),
        )
        channels = width
    return stack


class Fusion(nn.Module):
    def __init__(self, cnn: nn.Module, mlp: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.cnn, self.mlp, self.head = cnn, mlp, head
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, table: Tensor, image: Tensor) -> Tensor:
        logits: Tensor = self.head(torch.cat([self.cnn(image), self.mlp(table)], 1))
        return logits


def paper_fusion(table: Table) -> Fusion:
    """The network of the paper's tables 4 and 5.

    The image's first dense layer takes the 128 pooled filters, where the paper gives it 256.
    """
    cnn = _convolutions(channels=3, filters=[32, 64, 64, 128])
    cnn += nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    mlp = nn.Sequential(Rescale.standard(table))
    mlp += _dense(
        table.shape[1],
        _Layer(256, dropout=0.3),
        _Layer(128, dropout=0.3),
        _Layer(64, dropout=0.21),
        _Layer(128, dropout=0),
    )
    cnn += _dense(128, _Layer(128, dropout=0.5), _Layer(128, dropout=0.3))
    head = _dense(256, _Layer(128, dropout=0.3), _Layer(64, dropout=0.3), _Layer(32, dropout=0))
    head.append(nn.Linear(32, 3))
    return Fusion(cnn, mlp, head)


def default_fusion(table: Table) -> Fusion:
    """A small fusion network, which trains in minutes on a CPU."""
    cnn = _convolutions(channels=2, filters=[8, 16, 16])
    # The last 5 × 5 map is not pooled, since it matters whether a roof is under the detection.
    cnn.append(nn.Flatten())
    cnn += _dense(16 * 5 * 5, _Layer(32, dropout=0.2))
    ramps = Ramps(table)
    mlp = nn.Sequential(ramps)
    mlp += _dense(ramps.width, _Layer(128, dropout=0.15), _Layer(64, dropout=0.1))
    head = _dense(32 + 64, _Layer(64, dropout=0.1))
    head.append(nn.Linear(64, len(schema.CLASSES)))
    return Fusion(cnn, mlp, head)


def fit_fusion(
    recipe: Recipe, names: list[str], table: Table, samples: tuple[Samples, Samples], run: Run
) -> tuple[Vote, dict[str, list[Epoch]]]:
    if recipe.preset == "paper":
        build, schedule = partial(paper_fusion, table), PAPER_SCHEDULES[recipe.configuration]
    else:
        build, schedule = partial(default_fusion, table), SCHEDULE
    network, curve = fit("fusion", build, schedule, samples, run)
    return Vote([network]), {"fusion": curve}
