"""The danger methods that need PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from firesift.models.danger import firesensenet, perceptron
from firesift.models.danger.fitted import FittedVoters
from firesift.models.danger.model import Floats
from firesift.models.networks.loop import to_onnx


class FittedNetwork(FittedVoters):
    """A fitted model whose one member is a network."""

    def expression(self, inputs: list[str], classes: Sequence[str]) -> str | None:
        (network,) = self.members
        if isinstance(network, perceptron.Perceptron):
            return network.expression(inputs, classes)
        return None

    def _predict(self, member: Any, table: Floats) -> Floats:
        return np.asarray(member(torch.from_numpy(self._inputs_for(member, table))).detach())

    def _graph(self, member: Any, table: Floats) -> bytes:
        return to_onnx(member, {"table": self._inputs_for(member, table[:2])})

    def _inputs_for(self, network: nn.Module, table: Floats) -> NDArray[Any]:
        is_double = isinstance(network, perceptron.Perceptron)
        return table[:, self.columns].astype(np.float64 if is_double else np.float32)


def fit_perceptron(
    method: str, table: Floats, targets: NDArray[np.int64], columns: list[int], seed: int
) -> FittedVoters:
    torch.set_num_threads(1)
    fit = perceptron.fit_perceptron if method == "perceptron" else perceptron.select_order
    return FittedNetwork([fit(table[:, columns], targets, seed)], columns)


def fit_firesensenet(
    method: str, table: Floats, targets: NDArray[np.int64], names: list[str], seed: int
) -> FittedVoters:
    torch.set_num_threads(1)
    grid = firesensenet.PLAIN if method == "firesensenet" else firesensenet.TUNED
    network = firesensenet.fit_firesensenet(table.astype(np.float32), targets, names, seed, grid)
    return FittedNetwork([network], list(range(len(names))))
