"""The perceptron: scaling, one layer of logistic neurons, and a probability."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

from firesift.models.danger.model import Floats
from firesift.models.networks.loop import class_logits

NEURONS = 8
# The numbers of neurons that order selection tries.
ORDERS = range(1, 11)
_L2 = 1e-3
_ITERATIONS = 150


class Perceptron(nn.Module):
    """One hidden layer, in double precision, so that its expression gives the same outputs."""

    def __init__(self, table: Floats, classes: int, neurons: int) -> None:
        super().__init__()
        span = np.ptp(table, axis=0)
        self.least = torch.tensor(table.min(axis=0))
        self.span = torch.tensor(np.where(span > 0, span, 1))
        self.hidden = nn.Linear(table.shape[1], neurons, dtype=torch.float64)
        self.output = nn.Linear(neurons, 1 if classes == 2 else classes, dtype=torch.float64)

    def forward(self, table: Tensor) -> Tensor:
        scaled = 2 * (table - self.least) / self.span - 1
        return class_logits(self.output(self.hidden(scaled).sigmoid())).softmax(1)

    def weighted_squared_error(self, table: Floats, targets: NDArray[np.int64]) -> Tensor:
        """The squared error, weighted so that classes count alike and an even guess scores 1."""
        predicted = self(torch.tensor(table))
        classes, counts = predicted.shape[1], np.bincount(targets)
        errors = (predicted - torch.eye(classes)[torch.tensor(targets)]).square().sum(1)
        return torch.sum(errors / torch.tensor(counts[targets])) / int(classes - 1)

    def expression(self, inputs: Sequence[str], classes: Sequence[str]) -> str:
        """The network as assignments that need only `exp`, and run in Python, R or JavaScript."""
        scaled = {}
        for name, least, span in zip(inputs, self.least.tolist(), self.span.tolist(), strict=True):
            scaled[f"scaled_{name}"] = f"2 * ({name} - {least!r}) / {span!r} - 1"
        neurons = {
            f"neuron_{number}": _logistic(total)
            for number, total in enumerate(_weighted_sums(self.hidden, list(scaled)))
        }
        assignments = scaled | neurons
        logits = _weighted_sums(self.output, list(neurons))
        if len(logits) == 1:
            assignments[f"p_{classes[0]}"] = _logistic(logits[0])
        else:
            for name, logit in zip(classes, logits, strict=True):
                assignments[f"odds_{name}"] = f"exp({logit})"
            all_odds = " + ".join(f"odds_{name}" for name in classes)
            for name in classes:
                assignments[f"p_{name}"] = f"odds_{name} / ({all_odds})"
        return "".join(f"{name} = {value}\n" for name, value in assignments.items())


def _weighted_sums(layer: nn.Linear, inputs: Sequence[str]) -> list[str]:
    """Each of a layer's outputs as text: its bias plus each weight times its input."""
    sums = []
    for bias, weights in zip(layer.bias.tolist(), layer.weight.tolist(), strict=True):
        terms = [f"{weight!r} * {name}" for weight, name in zip(weights, inputs, strict=True)]
        sums.append(" + ".join([repr(bias), *terms]))
    return sums


def _logistic(argument: str) -> str:
    return f"1 / (1 + exp(-({argument})))"


def fit_perceptron(
    table: Floats, targets: NDArray[np.int64], seed: int, neurons: int = NEURONS
) -> Perceptron:
    torch.manual_seed(seed)
    network = Perceptron(table, int(targets.max()) + 1, neurons)
    quasi_newton = torch.optim.LBFGS(
        network.parameters(),
        max_iter=_ITERATIONS,
        history_size=10,
        tolerance_change=1e-7,
        line_search_fn="strong_wolfe",
    )

    def loss() -> Tensor:
        quasi_newton.zero_grad()
        penalty = network.hidden.weight.square().sum() + network.output.weight.square().sum()
        total = network.weighted_squared_error(table, targets) + _L2 * penalty
        torch.autograd.backward(total)
        return total

    quasi_newton.step(loss)
    return network


def select_order(table: Floats, targets: NDArray[np.int64], seed: int) -> Perceptron:
    """Add neurons one by one, and keep the number with the least error on rows held out."""
    training, validation = train_test_split(
        np.arange(len(table)), test_size=0.2, stratify=targets, random_state=seed
    )

    def selection_error(neurons: int) -> float:
        network = fit_perceptron(table[training], targets[training], seed, neurons)
        return network.weighted_squared_error(table[validation], targets[validation]).item()

    return fit_perceptron(table, targets, seed, min(ORDERS, key=selection_error))
