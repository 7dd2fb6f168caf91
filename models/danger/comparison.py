"""Compare methods by repeated, nested cross-validation: all tuning happens inside each fold."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.tree import DecisionTreeClassifier

from firesift.models.danger.methods import Fitter
from firesift.models.danger.model import Floats
from firesift.models.report.parts import Predictions

_log = logging.getLogger(__name__)
FOLDS = 5
Ints = NDArray[np.int64]


class _FoldScore(NamedTuple):
    accuracy: float
    macro_f1: float


@dataclass(frozen=True)
class Comparison:
    figures: list[dict[str, object]]
    # By method, each row's prediction from the first repeat, made while the row was held out.
    predictions: dict[str, Predictions]


def compare(
    table: Floats,
    targets: Ints,
    groups: Ints,
    methods: Sequence[str],
    make_fitter: Callable[[Floats, Ints], Fitter],
    repeats: int,
    seed: int,
) -> Comparison:
    """Cross-validate the methods and two baselines. A group's rows stay on one side of a split."""
    folds = []
    for repeat in range(repeats):
        splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=(seed + repeat) % 2**31)
        folds.extend(splitter.split(table, targets, groups))

    scores: dict[str, list[_FoldScore]] = defaultdict(list)
    held_out: dict[str, Floats] = defaultdict(lambda: np.zeros((len(table), targets.max() + 1)))
    for done, (train, test) in enumerate(folds):
        fitter = make_fitter(table[train], targets[train])
        by_method = {}
        for method in methods:
            _log.info("Fold %d: %s", done + 1, method, extra={"done": done, "total": len(folds)})
            by_method[method] = fitter.fit(method).probabilities(table[test])
        for name, baseline in (
            ("baseline: the commonest class", DummyClassifier()),
            ("baseline: one threshold", DecisionTreeClassifier(max_depth=1, random_state=0)),
        ):
            by_method[name] = baseline.fit(table[train], targets[train]).predict_proba(table[test])
        for name, probabilities in by_method.items():
            predicted = probabilities.argmax(axis=1)
            accuracy = metrics.accuracy_score(targets[test], predicted)
            macro_f1 = metrics.f1_score(targets[test], predicted, average="macro", zero_division=0)
            scores[name].append(_FoldScore(accuracy, macro_f1))
            if done < FOLDS:
                held_out[name][test] = probabilities

    figures = [{"method": name} | _summary(by_fold) for name, by_fold in scores.items()]
    predictions = {
        name: Predictions(targets, probabilities.argmax(axis=1), probabilities[:, 0])
        for name, probabilities in held_out.items()
    }
    return Comparison(figures, predictions)


def _summary(scores: Sequence[_FoldScore]) -> dict[str, object]:
    """The mean of each measure over the folds, with its 95% interval.

    Folds share rows, so the variance is widened by the ratio of test rows to training rows.
    """
    by_fold = np.array(scores)
    test_to_training = 1 / (FOLDS - 1)
    standard_errors = np.sqrt(by_fold.var(axis=0, ddof=1) * (1 / len(scores) + test_to_training))
    margins = stats.t.ppf(0.975, len(scores) - 1) * standard_errors
    summary: dict[str, object] = {}
    for name, mean, margin in zip(_FoldScore._fields, by_fold.mean(axis=0), margins, strict=True):
        summary[name] = float(mean)
        summary[f"{name}_range"] = np.clip([mean - margin, mean + margin], 0, 1).tolist()
    return summary
