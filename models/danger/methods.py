"""Every method of the two papers, fitted on one table. The hybrids reuse their parts' tuning."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import skl2onnx
import torch
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.feature_selection import RFECV
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn

from firesift.models.danger import firesensenet, perceptron
from firesift.models.danger.model import Floats, vote
from firesift.models.networks.loop import to_onnx

# In a stack, each model's probabilities join the inputs of the last one named.
METHODS = (
    *("perceptron", "perceptron-selected", "firesensenet", "firesensenet-tuned"),
    *("svm", "nb", "dt", "rf", "rfe-rf"),
    *("svm+rf", "nb+rf", "svm+dt", "svm+nb", "dt+rf", "svm+dt+rf", "vote"),
)
PERCEPTRON_INPUTS = ("month", "ffmc", "dmc", "dc", "isi", "temp", "rh", "wind")


@dataclass(frozen=True)
class Fitted:
    """Networks or scikit-learn models, which read the given columns and vote."""

    members: list[Any]
    columns: list[int]

    def probabilities(self, table: Floats) -> Floats:
        def of(member: Any) -> Floats:
            if not isinstance(member, nn.Module):
                return np.asarray(member.predict_proba(table[:, self.columns]))
            return np.asarray(member(torch.from_numpy(self._typed(member, table))).detach())

        return vote([of(member) for member in self.members])

    def graphs(self, table: Floats) -> dict[str, bytes]:
        def of(member: Any) -> bytes:
            example = self._typed(member, table[:2])
            if isinstance(member, nn.Module):
                return to_onnx(member, {"table": example})
            kind = skl2onnx.common.data_types.FloatTensorType([None, len(self.columns)])
            graph = skl2onnx.convert_sklearn(
                member, "danger", [("table", kind)], target_opset=17, options={"zipmap": False}
            )
            return bytes(graph.SerializeToString())

        return {f"member{number}": of(member) for number, member in enumerate(self.members)}

    def _typed(self, member: object, table: Floats) -> NDArray[Any]:
        exact = isinstance(member, perceptron.Perceptron)
        return table[:, self.columns].astype(np.float64 if exact else np.float32)


class Fitter:
    """With `paper_columns`, the perceptron reads only the eight inputs of its paper."""

    def __init__(
        self,
        table: Floats,
        targets: NDArray[np.int64],
        names: list[str],
        seed: int,
        paper_columns: bool,
    ) -> None:
        self._table, self._targets, self._names, self._seed = table, targets, names, seed
        self._eight = [
            n for n, name in enumerate(names) if name in PERCEPTRON_INPUTS and paper_columns
        ]
        self._folds = StratifiedKFold(3, shuffle=True, random_state=seed)
        self._tunings: dict[str, Any] = {}
        torch.set_num_threads(1)

    def fit(self, method: str) -> Fitted:
        table, targets, columns = self._table, self._targets, list(range(len(self._names)))
        if method.startswith("perceptron"):
            fit = perceptron.fit_perceptron if method == "perceptron" else perceptron.select_order
            return Fitted(
                [fit(table[:, (columns := self._eight or columns)], targets, self._seed)], columns
            )
        if method.startswith("firesensenet"):
            grid = firesensenet.PLAIN if method == "firesensenet" else firesensenet.TUNED
            return Fitted(
                [
                    firesensenet.fit_firesensenet(
                        table.astype(np.float32), targets, self._names, self._seed, grid
                    )
                ],
                columns,
            )
        if method == "rfe-rf" and len(columns) > 1:
            ranker = clone(self._tuned("rf")).set_params(n_estimators=25)
            columns = np.flatnonzero(
                RFECV(ranker, cv=self._folds).fit(table, targets).support_
            ).tolist()
        names = {"vote": ("svm", "rf", "dt"), "rfe-rf": ("rf",)}.get(method, (method,))
        pipelines = (
            make_pipeline(StandardScaler(), self._stack(name.split("+"))) for name in names
        )
        return Fitted([pipeline.fit(table[:, columns], targets) for pipeline in pipelines], columns)

    def _stack(self, kinds: list[str]) -> Any:
        *first, last = (clone(self._tuned(kind)) for kind in kinds)
        named = list(zip(kinds, first, strict=False))
        return StackingClassifier(named, last, cv=self._folds, passthrough=True) if first else last

    def _tuned(self, kind: str) -> Any:
        if kind not in self._tunings:
            shared = {"class_weight": "balanced", "random_state": self._seed}
            grids: dict[str, tuple[Any, dict[str, list[Any]]]] = {
                "svm": (SVC(**shared), {"kernel": ["linear", "rbf"], "C": [0.3, 3]}),
                "nb": (GaussianNB(), {"var_smoothing": [1e-6, 1e-2]}),
                "dt": (DecisionTreeClassifier(**shared), {"max_depth": [2, 4, 8]}),
                "rf": (
                    RandomForestClassifier(**shared),
                    {"n_estimators": [40, 80], "max_depth": [4, 12], "min_samples_leaf": [1, 4]},
                ),
            }
            estimator, grid = grids[kind]
            steps = {
                f"{type(estimator).__name__.lower()}__{name}": values
                for name, values in grid.items()
            }
            search = GridSearchCV(make_pipeline(StandardScaler(), estimator), steps, cv=self._folds)
            best = search.fit(self._table, self._targets).best_estimator_[-1]
            self._tunings[kind] = (
                CalibratedClassifierCV(best, cv=self._folds, ensemble=False)
                if kind == "svm"
                else best
            )
        return self._tunings[kind]
