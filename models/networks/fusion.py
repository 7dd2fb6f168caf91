"""A CNN on the NDVI tile and an MLP on the numbers, joined before the classifier."""

from functools import partial

import torch
from torch import Tensor, nn

from firesift.core import schema
from firesift.models.card import Epoch, Recipe
from firesift.models.networks.loop import Run, Samples, Schedule, Vote, fit
from firesift.models.networks.scaling import Ramps, Rescale, Table

_PAPER = partial(Schedule, epochs=100, patience=10)
PAPER_SCHEDULES = {
    1: _PAPER("sgd", 1e-2, batch=32, weight_decay=1e-4, decay=0.3, decay_epochs=25),
    2: _PAPER("adamw", 2e-3, batch=24, weight_decay=1e-2, cosine=True),
    3: _PAPER("adam", 3e-3, batch=16, weight_decay=5e-4, decay=0.95),
    4: _PAPER("sgd", 2e-2, batch=48, weight_decay=2e-4, decay=0.5, decay_epochs=15),
}
SCHEDULE = Schedule("adamw", 3e-3, batch=64, epochs=12, weight_decay=0.05, cosine=True)


def dense(before: int, *layers: tuple[int, float]) -> nn.Sequential:
    """Layers of a width and a dropout rate, each with batch normalisation and ReLU."""
    stack = nn.Sequential()
    for width, dropout in layers:
        stack += nn.Sequential(
            nn.Linear(before, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(dropout)
        )
        before = width
    return stack


def _convolutions(before: int, *filters: int) -> nn.Sequential:
    stack = nn.Sequential()
    for width in filters:
        stack += nn.Sequential(
            nn.Conv2d(before, width, 3, padding=1),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.MaxPool2d(2),
        )
        before = width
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
    """The paper's tables 4 and 5. Its first dense layer takes the 128 pooled filters, not 256."""
    pooled = _convolutions(3, 32, 64, 64, 128) + nn.Sequential(
        nn.AdaptiveAvgPool2d(1), nn.Flatten()
    )
    numbers = dense(table.shape[1], (256, 0.3), (128, 0.3), (64, 0.21), (128, 0))
    return Fusion(
        pooled + dense(128, (128, 0.5), (128, 0.3)),
        nn.Sequential(Rescale.standard(table)) + numbers,
        dense(256, (128, 0.3), (64, 0.3), (32, 0)).append(nn.Linear(32, 3)),
    )


def default_fusion(table: Table) -> Fusion:
    """The last 5 × 5 map is flattened, since it matters whether a roof is under the detection."""
    ramps = Ramps(table)
    return Fusion(
        _convolutions(2, 8, 16, 16).append(nn.Flatten()) + dense(16 * 25, (32, 0.2)),
        nn.Sequential(ramps) + dense(ramps.width, (128, 0.15), (64, 0.1)),
        dense(96, (64, 0.1)).append(nn.Linear(64, len(schema.CLASSES))),
    )


def fit_fusion(
    recipe: Recipe, names: list[str], table: Table, samples: tuple[Samples, Samples], run: Run
) -> tuple[Vote, dict[str, list[Epoch]]]:
    build = partial(paper_fusion if recipe.preset == "paper" else default_fusion, table)
    schedule = PAPER_SCHEDULES[recipe.configuration] if recipe.preset == "paper" else SCHEDULE
    network, curve = fit("fusion", build, schedule, samples, run)
    return Vote([network]), {"fusion": curve}
