"""A trained model, ready to answer. It is a card and ONNX graphs: nothing in it runs as code."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel

from firesift.core import schema
from firesift.core.errors import WorkspaceError
from firesift.models.card import Card
from firesift.models.places import Places
from firesift.models.rules import RULES, Rule
from firesift.models.verdicts import (
    Prediction,
    UserLabels,
    class_names,
    decide,
    predict_by_rules,
    predict_most_likely,
)

STARTER_FOLDER = Path(__file__).parent / "starter"
C = TypeVar("C", bound=BaseModel)
_CARD = "card.json"
# Not a power of two, at which turning a batch on its side thrashes the processor's cache.
_ROWS_PER_RUN = 2000
_IMAGES_PER_RUN = 32
# From tile references, or nulls, to a batch of images.
Images = Callable[[Sequence[object]], NDArray[np.float32]]

onnxruntime.disable_telemetry_events()


def read_card(folder: Path, kind: type[C]) -> C:
    try:
        return kind.model_validate_json((folder / _CARD).read_bytes())
    except (OSError, ValueError):
        raise WorkspaceError(f"{folder / _CARD} is damaged. Restore it, or train again.") from None


def read_graphs(folder: Path) -> dict[str, bytes]:
    return {path.stem: path.read_bytes() for path in folder.glob("*.onnx")}


def model_files(card: BaseModel, graphs: Mapping[str, bytes]) -> dict[str, bytes]:
    described = card.model_dump_json(indent=1).encode() + b"\n"
    return {f"{name}.onnx": graph for name, graph in graphs.items()} | {_CARD: described}


@dataclass(frozen=True)
class Model:
    card: Card
    graphs: Mapping[str, bytes]
    threads: int = 1
    images: Images | None = None
    # For testing what it has learnt: it leaves no row to the starter.
    is_alone: bool = False

    @classmethod
    def load(cls, folder: Path, threads: int = 1) -> "Model":
        return cls(read_card(folder, Card), read_graphs(folder), threads)

    def files(self) -> dict[str, bytes]:
        return model_files(self.card, self.graphs)

    def with_card(self, **changes: object) -> "Model":
        return replace(self, card=self.card.model_copy(update=changes))

    def p_fire(self, inputs: pd.DataFrame) -> NDArray[np.float64]:
        if "fire" in self.graphs:
            return self.card.calibrated(self._run("fire", inputs)[:, 1], inputs)
        return self.card.calibrated(self._run("network", inputs)[:, schema.FIRE], inputs)

    def answer(
        self,
        inputs: pd.DataFrame,
        users: UserLabels | None = None,
        rows: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """The columns of `decide`, and `model`. `rows` gives the detections' coordinates."""
        return decide(inputs, self.predict(inputs, rows), users).assign(model=self.card.id)

    def predict(self, inputs: pd.DataFrame, rows: pd.DataFrame | None = None) -> Prediction:
        if self.card.recipe.preset == "paper":
            probabilities = self._run("network", inputs)
            p_fire = self.card.calibrated(probabilities[:, schema.FIRE], inputs)
            return predict_most_likely(probabilities, p_fire, self.card.recipe.outputs)
        unfamiliar = self.unfamiliar(inputs, rows)
        if not unfamiliar.any():
            return self.by_rules(inputs)
        codes, rule = np.zeros((2, len(inputs)), np.int64)
        p_fire = np.zeros(len(inputs))
        for model, chosen in ((self, ~unfamiliar), (starter(self.threads), unfamiliar)):
            if chosen.any():
                predicted = model.by_rules(inputs[chosen])
                codes[chosen], p_fire[chosen] = predicted.classes.codes, predicted.p_fire
                rule[chosen] = predicted.rule
        classes = pd.Categorical.from_codes(codes, class_names(schema.CLASSES))
        return Prediction(classes, p_fire, rule)

    def unfamiliar(
        self, inputs: pd.DataFrame, rows: pd.DataFrame | None = None
    ) -> NDArray[np.bool_]:
        """Rows unlike any that the model learnt from, which it leaves to the starter."""
        unfamiliar = np.zeros(len(inputs), bool)
        if self.is_alone or self.card.is_starter or self.card.recipe.preset == "paper":
            return unfamiliar
        places = Places.of(inputs)
        for subject, chosen in places.subjects().items():
            if subject not in self.card.knows:
                unfamiliar |= chosen
        if self.card.knows_sites:  # it can judge any by the workspace's own long history of it
            unfamiliar &= ~places.established | (places.near_volcano & ~places.labelled_volcano)
        else:
            unfamiliar |= places.hot_before
        if rows is not None:
            unfamiliar |= self.card.is_far_from_home(rows)
        return unfamiliar

    def by_rules(self, inputs: pd.DataFrame, rules: Sequence[Rule] = RULES) -> Prediction:
        """Its own answers, with no help from the starter."""
        return predict_by_rules(
            inputs, self.p_fire(inputs), lambda chosen: self._is_volcano(inputs[chosen]), rules
        )

    def _is_volcano(self, inputs: pd.DataFrame) -> NDArray[np.bool_]:
        if "source" in self.graphs:  # the trees' second graph, which has no column for fire
            volcano, static, _ = self._run("source", inputs).T
        else:
            _, volcano, static, _ = self._run("network", inputs).T
        return np.asarray(volcano > static)

    def _run(self, graph: str, inputs: pd.DataFrame) -> NDArray[np.float32]:
        """The mean probabilities of all graphs whose names start with `graph`."""
        sessions = [each for name, each in self._sessions.items() if name.startswith(graph)]
        # A copy of the whole table would take as long as the trees do.
        columns = []
        for name in self.card.inputs:
            # A raster that has left the settings must not stop a night, or the next training.
            if name.startswith(schema.RASTER_PREFIX) and name not in inputs:
                columns.append(np.full(len(inputs), np.nan, np.float32))
            else:
                columns.append(inputs[name].to_numpy(np.float32))
        size = _IMAGES_PER_RUN if self.images else _ROWS_PER_RUN

        def run_batch(start: int) -> NDArray[np.float32]:
            batch = np.stack([column[start : start + size] for column in columns])
            feed = {"table": np.ascontiguousarray(batch.T)}
            if self.images:
                feed["image"] = self.images(inputs["ndvi_tile"].iloc[start : start + size].tolist())
            votes = [each.run(["probabilities"], feed)[0] for each in sessions]
            return np.asarray(np.mean(votes, axis=0))

        starts = range(0, len(inputs), size)
        if self.images:
            return np.concatenate([run_batch(start) for start in starts])
        with ThreadPoolExecutor(self.threads) as pool:
            return np.concatenate(list(pool.map(run_batch, starts)))

    @cached_property
    def _sessions(self) -> dict[str, onnxruntime.InferenceSession]:
        # A table's batches get a thread each. Threads within one would add its trees in any order.
        threads = self.threads if self.images else 1
        return {name: session(graph, threads) for name, graph in self.graphs.items()}


@cache
def starter(threads: int) -> Model:
    return Model.load(STARTER_FOLDER, threads)


def session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(threads, os.cpu_count() or 1)
    # A waiting thread would hold a core that others on a shared machine need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
