"""A trained danger model: a card, and ONNX graphs that vote if there are several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core.errors import InputError
from firesift.models.card import Frozen
from firesift.models.serving import read_card, read_graphs, session

Floats = NDArray[np.float64]
CLASSES = {"fire": ("fire", "not_fire"), "humidity": ("low", "medium", "high")}
_WHOLE_NUMBERS = ("month", "day", "weekday")


class DangerCard(Frozen):
    id: str
    method: str
    target: str
    seed: int
    inputs: list[str]
    # The least and greatest value of each input that it learnt from.
    ranges: dict[str, tuple[float, float]]
    rows: int
    figures: list[dict[str, Any]]
    expression: str | None = None

    @property
    def accuracy(self) -> float | None:
        """The cross-validated accuracy of the method that was kept."""
        return {row["method"]: row["accuracy"] for row in self.figures}.get(self.method)


def vote(members: Sequence[Floats]) -> Floats:
    """Each class's share of the votes. The mean probability counts as one more, to break ties."""
    if len(members) == 1:
        return members[0]
    votes = sum(np.eye(each.shape[1])[each.argmax(1)] for each in members)
    return np.asarray((votes + np.mean(members, axis=0)) / (len(members) + 1))


@dataclass(frozen=True)
class DangerModel:
    card: DangerCard
    graphs: Mapping[str, bytes]

    @classmethod
    def load(cls, folder: Path) -> "DangerModel":
        return cls(read_card(folder, DangerCard), read_graphs(folder))

    @cached_property
    def _sessions(self) -> list[Any]:
        return [session(graph, 1) for graph in self.graphs.values()]

    def probabilities(self, rows: pd.DataFrame) -> Floats:
        """Each row's probabilities, with a column for each of the target's `CLASSES`."""

        def run(graph: Any) -> Floats:
            kind = np.float64 if "double" in graph.get_inputs()[0].type else np.float32
            table = np.ascontiguousarray(rows[self.card.inputs], kind)
            return np.asarray(graph.run(["probabilities"], {"table": table})[0], np.float64)

        return vote([run(graph) for graph in self._sessions])

    def extreme_conditions(
        self, bounds: Mapping[str, tuple[float, float]], highest: bool
    ) -> pd.DataFrame:
        """Search for the conditions of lowest or highest risk, and return them as one row.

        An input without `bounds` stays in the range that the model learnt from.
        """
        from scipy.optimize import differential_evolution  # slow to load

        names = self.card.inputs
        if unknown := [name for name in bounds if name not in names]:
            raise InputError(f"{self.card.id} reads {', '.join(names)}, and not {unknown[0]}.")
        low, high = np.array([bounds.get(name, self.card.ranges[name]) for name in names]).T

        def conditions(shares: Floats) -> pd.DataFrame:
            """Turn shares of each input's range, from 0 to 1, into rows of inputs."""
            rows = pd.DataFrame(
                low + shares.reshape(len(names), -1).T * (high - low), columns=names
            )
            return rows.round({name: 0 if name in _WHOLE_NUMBERS else 3 for name in names})

        def cost(shares: Floats) -> Floats:
            risk = self.probabilities(conditions(shares))[:, 0]
            return -risk if highest else risk

        best = differential_evolution(
            cost,
            bounds=[(0, 1)] * len(names),
            vectorized=True,
            updating="deferred",
            polish=False,
            tol=1e-5,
            rng=0,
        )
        return conditions(best.x)
