"""FireSenseNet: a branch each for space, time, the indices and the weather, and a fusion head."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

from firesift.core.danger import CODES
from firesift.models.networks.loop import Run, Samples, Schedule, Vote, fit, least_validation_loss
from firesift.models.networks.scaling import Channels, Columns, Rescale, Table


@dataclass(frozen=True)
class Hyperparameters:
    rate: float
    dropout: float


# The paper gives no learning rate, batch size or number of epochs, nor what its tuning tried.
PLAIN = (Hyperparameters(rate=1e-3, dropout=0.3),)
TUNED = (
    Hyperparameters(rate=3e-3, dropout=0.3),
    Hyperparameters(rate=1e-2, dropout=0.3),
    Hyperparameters(rate=1e-2, dropout=0.1),
)
_SCHEDULE = partial(Schedule, "adam", batch=32, epochs=40, patience=5)
_BRANCHES = {"space": ("x", "y"), "time": ("month", "day", "weekday"), "indices": CODES}


class _LastStep(nn.LSTM):
    """An LSTM that returns only its output at the last step."""

    def forward(self, steps: Tensor) -> Tensor:  # type: ignore[override]
        outputs: Tensor = super().forward(steps)[0]
        return outputs[:, -1]


def _branch_of(column: str) -> str:
    for kind, columns in _BRANCHES.items():
        if column in columns:
            return kind
    return "weather"


def _branch(kind: str, width: int) -> tuple[list[nn.Module], int]:
    """The layers of a branch that reads `width` columns, and the width of its output."""
    if kind == "space":
        return [nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU()], 16
    if kind == "indices":
        kernel = min(2, width)
        layers = [Channels(1, width), nn.Conv1d(1, 16, kernel), nn.ReLU(), nn.Flatten()]
        return layers, 16 * (width - kernel + 1)
    return [Channels(width, 1), _LastStep(1, 16, batch_first=True)], 16


class FireSenseNet(nn.Module):
    """A branch whose columns a table lacks is left out. Any other column counts as weather."""

    def __init__(self, table: Table, names: list[str], classes: int, dropout: float) -> None:
        super().__init__()
        kinds = [_branch_of(name) for name in names]
        self.scale = Rescale.standard(table)
        self.branches = nn.ModuleDict()
        joined_width = 0
        for kind in dict.fromkeys(kinds):
            columns = [position for position, each in enumerate(kinds) if each == kind]
            layers, width = _branch(kind, len(columns))
            self.branches[kind] = nn.Sequential(Columns(columns), *layers)
            joined_width += width
        self.head = nn.Sequential(
            nn.Linear(joined_width, 64),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(64, 32),
            nn.ReLU(),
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
    grid: Sequence[Hyperparameters],
) -> Vote:
    """Train a network for each entry of `grid`, and keep that with the least validation loss."""
    training, validation = train_test_split(
        np.arange(len(table)), test_size=0.2, stratify=targets, random_state=seed
    )

    def samples(rows: NDArray[np.intp]) -> Samples:
        return Samples(lambda chosen: (table[rows[chosen]],), targets[rows])

    classes = int(targets.max()) + 1
    both = samples(training), samples(validation)
    results = []
    for choice in grid:
        build = partial(FireSenseNet, table[training], names, classes, choice.dropout)
        with tempfile.TemporaryDirectory() as folder:
            run = Run(Path(folder), seed)
            results.append(fit("firesensenet", build, _SCHEDULE(choice.rate), both, run))
    return Vote([min(results, key=least_validation_loss).network]).eval()
