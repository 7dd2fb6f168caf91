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
ORDERS = range(1, 11)
_L2 = 1e-3
_ITERATIONS = 150


class Perceptron(nn.Module):
    """In double precision, so that its expression gives the very same outputs."""

    def __init__(self, table: Floats, classes: int, neurons: int) -> None:
        super().__init__()
        span = np.ptp(table, axis=0)
        self.least, self.span = (
            torch.tensor(table.min(0)),
            torch.tensor(np.where(span > 0, span, 1)),
        )
        self.hidden = nn.Linear(table.shape[1], neurons, dtype=torch.float64)
        self.output = nn.Linear(neurons, 1 if classes == 2 else classes, dtype=torch.float64)

    def forward(self, table: Tensor) -> Tensor:
        scaled = 2 * (table - self.least) / self.span - 1
        return class_logits(self.output(self.hidden(scaled).sigmoid())).softmax(1)

    def weighted_squared_error(self, table: Floats, targets: NDArray[np.int64]) -> Tensor:
        """Each class weighs the same, and giving every class the same probability scores 1."""
        said = self(torch.tensor(table))
        classes, counts = said.shape[1], np.bincount(targets)
        errors = (said - torch.eye(classes)[torch.tensor(targets)]).square().sum(1)
        return torch.sum(errors / torch.tensor(counts[targets])) / int(classes - 1)

    def expression(self, inputs: Sequence[str], classes: Sequence[str]) -> str:
        """Assignments that need only `exp`, and read the same in Python, R or JavaScript."""

        def sums(layer: nn.Linear, names: Sequence[str]) -> list[str]:
            rows = zip(layer.bias.tolist(), layer.weight.tolist(), strict=True)
            return [
                " + ".join([repr(b), *(f"{w!r} * {n}" for w, n in zip(row, names, strict=True))])
                for b, row in rows
            ]

        bounds = zip(inputs, self.least.tolist(), self.span.tolist(), strict=True)
        lines = {
            f"scaled_{n}": f"2 * ({n} - {least!r}) / {span!r} - 1" for n, least, span in bounds
        }
        neurons = {
            f"neuron_{n}": f"1 / (1 + exp(-({s})))"
            for n, s in enumerate(sums(self.hidden, list(lines)))
        }
        outputs, lines = sums(self.output, list(neurons)), lines | neurons
        if len(outputs) == 1:
            lines[f"p_{classes[0]}"] = f"1 / (1 + exp(-({outputs[0]})))"
        else:
            odds = {f"odds_{name}": f"exp({s})" for name, s in zip(classes, outputs, strict=True)}
            lines |= odds | {f"p_{name}": f"odds_{name} / ({' + '.join(odds)})" for name in classes}
        return "".join(f"{name} = {value}\n" for name, value in lines.items())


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
    fit, held = train_test_split(
        np.arange(len(table)), test_size=0.2, stratify=targets, random_state=seed
    )

    def selection_error(neurons: int) -> float:
        network = fit_perceptron(table[fit], targets[fit], seed, neurons)
        return network.weighted_squared_error(table[held], targets[held]).item()

    return fit_perceptron(table, targets, seed, min(ORDERS, key=selection_error))
