"""Boosted trees: one set for fire or not, and a small one for which of the other three classes.

Only the first runs on every detection, which costs less than one set for each class.
"""

from collections.abc import Mapping
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType

from firesift.core import schema
from firesift.models.examples import Examples

_SHARED = {
    "learning_rate": 0.1,
    "min_data_in_leaf": 30,
    # Each tree sees few inputs, so that no single one is relied on in a new country.
    "feature_fraction": 0.4,
    "lambda_l2": 10,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
_FIRE = {"objective": "binary", "num_leaves": 31, "num_iterations": 150}
_SOURCE = {"objective": "multiclass", "num_class": 3, "num_leaves": 15, "num_iterations": 40}
# A workspace that has trained a model mostly scores with its whole history.
_THINNED_WEIGHT = 0.3


def fit_trees(
    examples: Examples,
    names: list[str],
    seed: int,
    threads: int,
    tuning: Mapping[str, object] | None = None,
    thinned_weight: float = _THINNED_WEIGHT,
) -> dict[str, bytes]:
    """`tuning` holds LightGBM's parameters that differ, for the trees of fire or not."""
    inputs, classes = examples.views()
    inputs = inputs[names]
    other = classes != schema.FIRE
    shared = _SHARED | {"seed": seed, "num_threads": threads}
    weights = np.where(np.arange(len(inputs)) < len(examples), 1, thinned_weight)
    return {
        "fire": _graph(shared | _FIRE | dict(tuning or {}), inputs, ~other, weights),
        "source": _graph(shared | _SOURCE, inputs[other], classes[other] - schema.VOLCANO),
    }


def _graph(
    parameters: dict[str, object],
    inputs: pd.DataFrame,
    targets: NDArray[Any],
    weights: NDArray[Any] | None = None,
) -> bytes:
    booster = lightgbm.train(parameters, lightgbm.Dataset(inputs, targets, weight=weights))
    table = ("table", FloatTensorType([None, inputs.shape[1]]))
    graph = convert_lightgbm(booster, "trees", [table], zipmap=False, target_opset=15)
    return bytes(graph.SerializeToString())
