"""The paper's LSTMs and 1-D CNNs, and its random search over them (its tables 2 and 3)."""

from dataclasses import dataclass
from functools import partial

import optuna
import torch
from torch import Tensor, nn

from firesift.models.networks.loop import (
    Run,
    Samples,
    Schedule,
    TrainedNetwork,
    fit,
    least_validation_loss,
    seed_of,
)
from firesift.models.networks.scaling import Channels, Columns, Rescale, Table

SCHEDULE = Schedule("adam", rate=1e-4, batch=32, epochs=30, patience=3)
TRIALS = 4
RUNS_PER_TRIAL = 2

optuna.logging.set_verbosity(optuna.logging.ERROR)


@dataclass(frozen=True)
class Shape:
    """A network's widths and L2 penalties: of its input layer, hidden layers and final layer."""

    widths: list[int]
    penalties: list[float]
    dropout: float


def suggest(trial: optuna.trial.BaseTrial) -> Shape:
    """Draw a shape from the paper's search space. The input layer has no L2 penalty."""
    hidden = [f"hidden_{number}" for number in range(trial.suggest_int("hidden_layers", 1, 4))]
    widths = [
        trial.suggest_int(f"{layer}_width", 32, 512, step=32)
        for layer in ("input", *hidden, "final")
    ]
    penalties = [
        trial.suggest_float(f"{layer}_l2", 1e-6, 1e-2, log=True) for layer in (*hidden, "final")
    ]
    dropout = trial.suggest_float("dropout", 0, 0.5, step=0.1)
    return Shape(widths, [0, *penalties], dropout)


class OneStepLstm(nn.LSTM):
    """An LSTM that reads each row as a sequence of length one."""

    def forward(self, row: Tensor) -> Tensor:  # type: ignore[override]
        steps: Tensor = super().forward(row[None])[0]
        return steps[0]


def _lstm_layers(inputs: int, widths: list[int]) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for width in widths:
        layers += [OneStepLstm(inputs, width), nn.BatchNorm1d(width)]
        inputs = width
    return layers


def _cnn_layers(inputs: int, widths: list[int]) -> list[nn.Module]:
    layers: list[nn.Module] = [Channels(1, inputs)]
    channels = 1
    for width in widths:
        layers += [nn.Conv1d(channels, width, 3, padding=1), nn.ReLU(), nn.BatchNorm1d(width)]
        channels = width
    return layers[:-1]  # the final convolution goes to dropout without batch normalisation


class PaperNetwork(nn.Module):
    """The paper's LSTM, or its 1-D CNN, which slides along a row's columns."""

    def __init__(self, kind: str, shape: Shape, table: Table, columns: list[int]) -> None:
        super().__init__()
        if kind == "lstm":
            body = _lstm_layers(len(columns), shape.widths)
            outputs = shape.widths[-1]
        else:
            body = _cnn_layers(len(columns), shape.widths)
            outputs = shape.widths[-1] * len(columns)
        self._penalties = shape.penalties
        self._input_weights = [
            next(layer.parameters()) for layer in body if isinstance(layer, nn.LSTM | nn.Conv1d)
        ]
        self.layers = nn.Sequential(
            Columns(columns),
            Rescale.min_max(table[:, columns]),
            *body,
            nn.Dropout(shape.dropout),
            nn.Flatten(),
            nn.Linear(outputs, 1),
        )

    def forward(self, table: Tensor) -> Tensor:
        logit: Tensor = self.layers(table)
        return logit

    def penalty(self) -> Tensor:
        pairs = zip(self._penalties, self._input_weights, strict=True)
        return torch.stack([l2 * weight.square().sum() for l2, weight in pairs]).sum()


def search(
    name: str, table: Table, columns: list[int], samples: tuple[Samples, Samples], run: Run
) -> TrainedNetwork:
    """Search at random. Return the best run of the trial with the least mean validation loss."""
    best_runs = []

    def objective(trial: optuna.Trial) -> float:
        build = partial(PaperNetwork, name.partition("-")[0], suggest(trial), table, columns)
        names = (f"{name}-trial{trial.number}-run{n}" for n in range(RUNS_PER_TRIAL))
        runs = [fit(each, build, SCHEDULE, samples, run) for each in names]
        best_runs.append(min(runs, key=least_validation_loss))
        return sum(map(least_validation_loss, runs)) / len(runs)

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed_of(name, run)))
    study.optimize(objective, TRIALS)
    return best_runs[study.best_trial.number]
