"""Fitted scikit-learn models of fire danger, and their export to ONNX."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import skl2onnx

from firesift.models.danger.model import Floats, vote


@dataclass(frozen=True)
class FittedVoters:
    """Models that read the given columns of a table, and vote."""

    members: list[Any]
    columns: list[int]

    def probabilities(self, table: Floats) -> Floats:
        return vote([self._predict(member, table) for member in self.members])

    def graphs(self, table: Floats) -> dict[str, bytes]:
        """Each member as an ONNX graph. `table` gives the example rows that tracing needs."""
        return {
            f"member{number}": self._graph(member, table)
            for number, member in enumerate(self.members)
        }

    def expression(self, inputs: list[str], classes: Sequence[str]) -> str | None:
        """The model as a plain expression, where it has one."""
        return None

    def _predict(self, member: Any, table: Floats) -> Floats:
        return np.asarray(member.predict_proba(table[:, self.columns]))

    def _graph(self, member: Any, table: Floats) -> bytes:
        kind = skl2onnx.common.data_types.FloatTensorType([None, len(self.columns)])
        graph = skl2onnx.convert_sklearn(
            member, "danger", [("table", kind)], target_opset=17, options={"zipmap": False}
        )
        return bytes(graph.SerializeToString())
