"""The paper's LSTMs and 1-D CNNs, and its random search over them (its tables 2 and 3)."""

from dataclasses import dataclass
from functools import partial

import optuna
import torch
from torch import Tensor, nn

from firesift.models.card import Epoch
from firesift.models.networks.loop import Run, Samples, Schedule, fit, seed_of
from firesift.models.networks.scaling import Channels, Columns, Rescale, Table

SCHEDULE = Schedule("adam", rate=1e-4, batch=32, epochs=30, patience=3)
TRIALS = 4
RUNS_PER_TRIAL = 2

optuna.logging.set_verbosity(optuna.logging.ERROR)


@dataclass(frozen=True)
class Shape:
    """The input layer, the hidden ones and the final one. The first has no L2 penalty."""

    widths: list[int]
    penalties: list[float]
    dropout: float


def suggest(trial: optuna.trial.BaseTrial) -> Shape:
    hidden = [f"hidden_{n}" for n in range(trial.suggest_int("hidden_layers", 1, 4))]
    return Shape(
        [trial.suggest_int(f"{n}_width", 32, 512, step=32) for n in ("input", *hidden, "final")],
        [0, *(trial.suggest_float(f"{n}_l2", 1e-6, 1e-2, log=True) for n in (*hidden, "final"))],
        trial.suggest_float("dropout", 0, 0.5, step=0.1),
    )


class OneStepLstm(nn.LSTM):
    def forward(self, row: Tensor) -> Tensor:  # type: ignore[override]
        steps: Tensor = super().forward(row[None])[0]
        return steps[0]


class PaperNetwork(nn.Module):
    """An LSTM sees its inputs as a sequence of length one. A CNN slides along them."""

    def __init__(self, kind: str, shape: Shape, table: Table, columns: list[int]) -> None:
        super().__init__()
        is_lstm, self._penalties = kind == "lstm", shape.penalties
        layers: list[nn.Module] = [Columns(columns), Rescale.min_max(table[:, columns])]
        layers += [] if is_lstm else [Channels(1, len(columns))]
        self._weights = []
        for before, width in zip(
            [len(columns) if is_lstm else 1, *shape.widths], shape.widths, strict=False
        ):
            layer = (
                OneStepLstm(before, width) if is_lstm else nn.Conv1d(before, width, 3, padding=1)
            )
            layers += [layer, *([] if is_lstm else [nn.ReLU()]), nn.BatchNorm1d(width)]
            self._weights.append(next(layer.parameters()))
        if not is_lstm:
            layers.pop()  # the final convolution goes straight to dropout
        outputs = shape.widths[-1] * (1 if is_lstm else len(columns))
        self.layers = nn.Sequential(
            *layers, nn.Dropout(shape.dropout), nn.Flatten(), nn.Linear(outputs, 1)
        )

    def forward(self, table: Tensor) -> Tensor:
        logit: Tensor = self.layers(table)
        return logit

    def penalty(self) -> Tensor:
        pairs = zip(self._penalties, self._weights, strict=True)
        return torch.stack([l2 * weight.square().sum() for l2, weight in pairs]).sum()


def search(
    name: str, table: Table, columns: list[int], samples: tuple[Samples, Samples], run: Run
) -> tuple[nn.Module, list[Epoch]]:
    """The best run of the trial whose runs have the least mean validation loss."""
    best_runs = []

    def least_loss(result: tuple[nn.Module, list[Epoch]]) -> float:
        return min(epoch.validation_loss for epoch in result[1])

    def objective(trial: optuna.Trial) -> float:
        build = partial(PaperNetwork, name.partition("-")[0], suggest(trial), table, columns)
        names = (f"{name}-trial{trial.number}-run{n}" for n in range(RUNS_PER_TRIAL))
        runs = [fit(each, build, SCHEDULE, samples, run) for each in names]
        best_runs.append(min(runs, key=least_loss))
        return sum(map(least_loss, runs)) / len(runs)

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed_of(name, run)))
    study.optimize(objective, TRIALS)
    return best_runs[study.best_trial.number]
