"""Every method of the two papers, fitted on one table. The hybrids reuse their parts' tuning."""

from typing import Any

import numpy as np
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

from firesift.models.danger.fitted import FittedVoters
from firesift.models.danger.model import Floats

NETWORK_METHODS = ("perceptron", "perceptron-selected", "firesensenet", "firesensenet-tuned")
# In a stack, each model's probabilities join the inputs of the last one named.
METHODS = (
    *NETWORK_METHODS,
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

    def fit(self, method: str) -> FittedVoters:
        if method in NETWORK_METHODS:
            return self._fit_network(method)
        if method == "rfe-rf":
            return self._fit_estimators(["rf"], self._columns_after_elimination())
        if method == "vote":
            return self._fit_estimators(["svm", "rf", "dt"], self._all_columns)
        return self._fit_estimators([method], self._all_columns)

    def _fit_network(self, method: str) -> FittedVoters:
        from firesift.models.danger import networks  # PyTorch comes with an extra

        table, targets, seed = self._table, self._targets, self._seed
        if method.startswith("perceptron"):
            return networks.fit_perceptron(method, table, targets, self._perceptron_columns, seed)
        return networks.fit_firesensenet(method, table, targets, self._names, seed)

    def _fit_estimators(self, methods: list[str], columns: list[int]) -> FittedVoters:
        members = []
        for method in methods:
            pipeline = make_pipeline(StandardScaler(), self._estimator(method))
            members.append(pipeline.fit(self._table[:, columns], self._targets))
        return FittedVoters(members, columns)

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
