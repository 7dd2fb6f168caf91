"""FireSenseNet: a branch each for space, time, the indices and the weather, and a fusion head."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

from firesift.core.danger import CODES
from firesift.models.networks.loop import Run, Samples, Schedule, Vote, fit
from firesift.models.networks.scaling import Channels, Columns, Rescale, Table

# The paper gives no rate, batch or number of epochs, nor what its fine-tuning tried.
PLAIN = ((1e-3, 0.3),)
TUNED = ((3e-3, 0.3), (1e-2, 0.3), (1e-2, 0.1))
_SCHEDULE = partial(Schedule, "adam", batch=32, epochs=40, patience=5)
_BRANCHES = {"space": ("x", "y"), "time": ("month", "day", "weekday"), "indices": CODES}


class _LastStep(nn.LSTM):
    def forward(self, steps: Tensor) -> Tensor:  # type: ignore[override]
        outputs: Tensor = super().forward(steps)[0]
        return outputs[:, -1]


def _branch(kind: str, width: int) -> tuple[list[nn.Module], int]:
    if kind == "space":
        return [nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU()], 16
    if kind == "indices":
        kernel = min(2, width)
        return [Channels(1, width), nn.Conv1d(1, 16, kernel), nn.ReLU(), nn.Flatten()], 16 * (
            width - kernel + 1
        )
    return [Channels(width, 1), _LastStep(1, 16, batch_first=True)], 16


class FireSenseNet(nn.Module):
    """A branch whose columns a table lacks is left out. Any other column counts as weather."""

    def __init__(self, table: Table, names: list[str], classes: int, dropout: float) -> None:
        super().__init__()
        kinds = [
            next((k for k, own in _BRANCHES.items() if name in own), "weather") for name in names
        ]
        self.scale, self.branches, joined = Rescale.standard(table), nn.ModuleDict(), 0
        for kind in dict.fromkeys(kinds):
            columns = [position for position, each in enumerate(kinds) if each == kind]
            layers, width = _branch(kind, len(columns))
            self.branches[kind], joined = nn.Sequential(Columns(columns), *layers), joined + width
        self.head = nn.Sequential(
            *(nn.Linear(joined, 64), nn.ReLU(), nn.Dropout(dropout), nn.Linear(64, 32), nn.ReLU()),
            nn.Linear(32, 1 if classes == 2 else classes),
        )

    def forward(self, table: Tensor) -> Tensor:
        scaled = self.scale(table)
        logits: Tensor = self.head(
            torch.cat([branch(scaled) for branch in self.branches.values()], 1)
        )
        return logits


def fit_firesensenet(
    table: Table,
    targets: NDArray[np.int64],
    names: list[str],
    seed: int,
    grid: tuple[tuple[float, float], ...],
) -> Vote:
    """Of each rate and dropout in `grid`, keep the one with the least loss on rows held out."""
    parts = train_test_split(
        np.arange(len(table)), test_size=0.2, stratify=targets, random_state=seed
    )

    def samples(rows: NDArray[np.intp]) -> Samples:
        return Samples(lambda chosen: (table[rows[chosen]],), targets[rows])

    results = []
    for rate, dropout in grid:
        build = partial(FireSenseNet, table[parts[0]], names, int(targets.max()) + 1, dropout)
        with tempfile.TemporaryDirectory() as folder:
            both = samples(parts[0]), samples(parts[1])
            results.append(
                fit("firesensenet", build, _SCHEDULE(rate), both, Run(Path(folder), seed))
            )
    return Vote(
        [min(results, key=lambda r: min(epoch.validation_loss for epoch in r[1]))[0]]
    ).eval()
