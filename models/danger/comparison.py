"""Compare methods by repeated, nested cross-validation: all tuning happens inside each fold."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.tree import DecisionTreeClassifier

from firesift.models.danger.methods import Fitter
from firesift.models.danger.model import Floats
from firesift.models.report.parts import Answers

_log = logging.getLogger(__name__)
FOLDS = 5
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Compared:
    figures: list[dict[str, object]]
    # Each row's answer from the first repeat, given while it was held out.
    answers: dict[str, Answers]


def compare(
    table: Floats,
    targets: Ints,
    groups: Ints,
    methods: Sequence[str],
    fitter: Callable[[Floats, Ints], Fitter],
    repeats: int,
    seed: int,
) -> Compared:
    """Rows of one group stay on one side of every split."""
    splitters = (
        StratifiedGroupKFold(FOLDS, shuffle=True, random_state=(seed + n) % 2**31)
        for n in range(repeats)
    )
    folds = [fold for splitter in splitters for fold in splitter.split(table, targets, groups)]
    scores: dict[str, list[tuple[float, float]]] = defaultdict(list)
    held_out: dict[str, Floats] = defaultdict(lambda: np.zeros((len(table), targets.max() + 1)))
    for done, (fit, test) in enumerate(folds):
        fitting, said = fitter(table[fit], targets[fit]), {}
        for method in methods:
            _log.info("Fold %d: %s", done + 1, method, extra={"done": done, "total": len(folds)})
            said[method] = fitting.fit(method).probabilities(table[test])
        for name, plain in (
            ("baseline: the commonest class", DummyClassifier()),
            ("baseline: one threshold", DecisionTreeClassifier(max_depth=1, random_state=0)),
        ):
            said[name] = plain.fit(table[fit], targets[fit]).predict_proba(table[test])
        for name, each in said.items():
            f1 = metrics.f1_score(targets[test], each.argmax(1), average="macro", zero_division=0)
            scores[name].append((float((each.argmax(1) == targets[test]).mean()), f1))
            if done < FOLDS:
                held_out[name][test] = each
    figures = [{"method": name} | _summary(np.array(each)) for name, each in scores.items()]
    return Compared(
        figures, {n: Answers(targets, p.argmax(1), p[:, 0]) for n, p in held_out.items()}
    )


def _summary(scores: Floats) -> dict[str, object]:
    """Folds share rows, so the variance is widened by the ratio of test to training rows."""
    spread = np.sqrt(scores.var(0, ddof=1) * (1 / len(scores) + 1 / (FOLDS - 1)))
    margins = stats.t.ppf(0.975, len(scores) - 1) * spread
    summary: dict[str, object] = {}
    for name, mean, margin in zip(("accuracy", "macro_f1"), scores.mean(0), margins, strict=True):
        summary |= {
            name: float(mean),
            f"{name}_range": np.clip([mean - margin, mean + margin], 0, 1).tolist(),
        }
    return summary
