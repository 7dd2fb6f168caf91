"""A trained model, ready to answer. It is a card and ONNX graphs: nothing in it runs as code."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.errors import WorkspaceError
from firesift.models.card import Card
from firesift.models.verdicts import verdicts

STARTER_FOLDER = Path(__file__).parent / "starter"
_CARD = "card.json"

onnxruntime.disable_telemetry_events()


def read_card(folder: Path) -> Card:
    try:
        return Card.model_validate_json((folder / _CARD).read_bytes())
    except (OSError, ValueError):
        raise WorkspaceError(f"{folder / _CARD} is damaged. Restore it, or train again.") from None


@dataclass(frozen=True)
class Model:
    card: Card
    graphs: Mapping[str, bytes]
    threads: int = 1

    @classmethod
    def load(cls, folder: Path, threads: int = 1) -> "Model":
        graphs = {path.stem: path.read_bytes() for path in folder.glob("*.onnx")}
        return cls(read_card(folder), graphs, threads)

    def files(self) -> dict[str, bytes]:
        card = self.card.model_dump_json(indent=1).encode() + b"\n"
        return {f"{name}.onnx": graph for name, graph in self.graphs.items()} | {_CARD: card}

    def p_fire(self, inputs: pd.DataFrame) -> NDArray[np.float64]:
        return self.card.calibration(self._run("fire", inputs)[:, 1])

    def answer(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The layer's `class`, `p_fire`, `review`, `reason`, `model` and `inputs`."""

        def land_source(chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
            other = self._run("source", inputs[chosen])
            return np.where(other[:, 0] > other[:, 1], schema.VOLCANO, schema.STATIC_LAND)

        return verdicts(inputs, self.p_fire(inputs), land_source).assign(model=self.card.id)

    def _run(self, graph: str, inputs: pd.DataFrame) -> NDArray[np.float32]:
        table = np.ascontiguousarray(inputs[self.card.inputs], np.float32)
        return np.asarray(self._sessions[graph].run(["probabilities"], {"table": table})[0])

    @cached_property
    def _sessions(self) -> dict[str, onnxruntime.InferenceSession]:
        return {name: session(graph, self.threads) for name, graph in self.graphs.items()}


def session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
