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
    "perceptron",
    "perceptron-selected",
    "firesensenet",
    "firesensenet-tuned",
    "svm",
    "nb",
    "dt",
    "rf",
    "rfe-rf",
    "svm+rf",
    "nb+rf",
    "svm+dt",
    "svm+nb",
    "dt+rf",
    "svm+dt+rf",
    "vote",
)
PERCEPTRON_INPUTS = ("month", "ffmc", "dmc", "dc", "isi", "temp", "rh", "wind")


@dataclass(frozen=True)
class Fitted:
    """Networks or scikit-learn models, which read the given columns and vote."""

    members: list[Any]
    columns: list[int]

    def probabilities(self, table: Floats) -> Floats:
        by_member = []
        for member in self.members:
            if isinstance(member, nn.Module):
                output = member(torch.from_numpy(self._inputs_for(member, table))).detach()
            else:
                output = member.predict_proba(table[:, self.columns])
            by_member.append(np.asarray(output))
        return vote(by_member)

    def graphs(self, table: Floats) -> dict[str, bytes]:
        """Each member as an ONNX graph. `table` gives the example rows that tracing needs."""
        return {
            f"member{number}": self._graph(member, table)
            for number, member in enumerate(self.members)
        }

    def _graph(self, member: Any, table: Floats) -> bytes:
        if isinstance(member, nn.Module):
            return to_onnx(member, {"table": self._inputs_for(member, table[:2])})
        kind = skl2onnx.common.data_types.FloatTensorType([None, len(self.columns)])
        graph = skl2onnx.convert_sklearn(
            member, "danger", [("table", kind)], target_opset=17, options={"zipmap": False}
        )
        return bytes(graph.SerializeToString())

    def _inputs_for(self, network: nn.Module, table: Floats) -> NDArray[Any]:
        is_double = isinstance(network, perceptron.Perceptron)
        return table[:, self.columns].astype(np.float64 if is_double else np.float32)


class Fitter:
    """Fits any of `METHODS` on one table, and tunes each kind of estimator only once.

    With `paper_columns`, the perceptron reads only the eight inputs of its paper.
    """

    def __init__(
        self,
        table: Floats,
        targets: NDArray[np.int64],
        names: list[str],
        seed: int,
        paper_columns: bool,
    ) -> None:
        self._table, self._targets, self._names, self._seed = table, targets, names, seed
        self._all_columns = list(range(len(names)))
        in_paper = [column for column, name in enumerate(names) if name in PERCEPTRON_INPUTS]
        self._perceptron_columns = in_paper if paper_columns and in_paper else self._all_columns
        self._folds = StratifiedKFold(3, shuffle=True, random_state=seed)
        self._tunings: dict[str, Any] = {}
        torch.set_num_threads(1)

    def fit(self, method: str) -> Fitted:
        if method.startswith("perceptron"):
            return self._fit_perceptron(method)
        if method.startswith("firesensenet"):
            return self._fit_firesensenet(method)
        if method == "rfe-rf":
            return self._fit_estimators(["rf"], self._columns_after_elimination())
        if method == "vote":
            return self._fit_estimators(["svm", "rf", "dt"], self._all_columns)
        return self._fit_estimators([method], self._all_columns)

    def _fit_perceptron(self, method: str) -> Fitted:
        fit = perceptron.fit_perceptron if method == "perceptron" else perceptron.select_order
        columns = self._perceptron_columns
        return Fitted([fit(self._table[:, columns], self._targets, self._seed)], columns)

    def _fit_firesensenet(self, method: str) -> Fitted:
        grid = firesensenet.PLAIN if method == "firesensenet" else firesensenet.TUNED
        network = firesensenet.fit_firesensenet(
            self._table.astype(np.float32), self._targets, self._names, self._seed, grid
        )
        return Fitted([network], self._all_columns)

    def _fit_estimators(self, methods: list[str], columns: list[int]) -> Fitted:
        members = []
        for method in methods:
            pipeline = make_pipeline(StandardScaler(), self._estimator(method))
            members.append(pipeline.fit(self._table[:, columns], self._targets))
        return Fitted(members, columns)

    def _columns_after_elimination(self) -> list[int]:
        """The columns that recursive feature elimination keeps, as a small forest ranks them."""
        if len(self._all_columns) == 1:
            return self._all_columns
        ranker = clone(self._tuned("rf")).set_params(n_estimators=25)
        elimination = RFECV(ranker, cv=self._folds).fit(self._table, self._targets)
        return [int(column) for column in np.flatnonzero(elimination.support_)]

    def _estimator(self, method: str) -> Any:
        """An unfitted estimator such as `rf`, or a stack such as `svm+rf`."""
        *base_kinds, final_kind = method.split("+")
        bases = [(kind, clone(self._tuned(kind))) for kind in base_kinds]
        final = clone(self._tuned(final_kind))
        if not bases:
            return final
        return StackingClassifier(bases, final, cv=self._folds, passthrough=True)

    def _tuned(self, kind: str) -> Any:
        if kind not in self._tunings:
            self._tunings[kind] = self._grid_search(kind)
        return self._tunings[kind]

    def _grid_search(self, kind: str) -> Any:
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
        step = type(estimator).__name__.lower()  # as make_pipeline names it
        parameters = {f"{step}__{name}": values for name, values in grid.items()}
        pipeline = make_pipeline(StandardScaler(), estimator)
        search = GridSearchCV(pipeline, parameters, cv=self._folds)
        best = search.fit(self._table, self._targets).best_estimator_[-1]
        if kind == "svm":  # it gives no probabilities of its own
            return CalibratedClassifierCV(best, cv=self._folds, ensemble=False)
        return best
