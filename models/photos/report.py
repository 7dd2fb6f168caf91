"""The papers' measures of a photo model, beside a plain baseline."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from firesift.core.photos import PHOTO_CLASSES
from firesift.models.card import Epoch
from firesift.models.photos.model import PhotoCard
from firesift.models.report import parts
from firesift.models.report.page import Page
from firesift.models.report.parts import Answers


def answers_of(truth: NDArray[np.int64], p_fire: Sequence[float]) -> Answers:
    return Answers(truth, (np.array(p_fire) < 0.5).astype(np.int64), np.array(p_fire))


def by_colour(
    histograms: NDArray[np.float64], classes: NDArray[np.int64], known: NDArray[np.bool_]
) -> list[float]:
    """The baseline's probabilities of fire for the photos that are not `known`."""
    line = LogisticRegression(C=10, max_iter=1000).fit(histograms[known], classes[known])
    return list(line.predict_proba(histograms[~known])[:, 0])


def measures(answers: Answers) -> dict[str, str | int | float | None]:
    """Of two classes, the quadratic weighted kappa is the plain one."""
    fire, other = parts.class_figures(answers, PHOTO_CLASSES)
    found = {
        "accuracy": metrics.accuracy_score(answers.truth, answers.said),
        **{name: fire[name] for name in ("precision", "recall")},
        "specificity": other["recall"],
        "f1": fire["f1"],
        "kappa": metrics.cohen_kappa_score(answers.truth, answers.said),
    }
    return {name: None if np.isnan(value) else float(value) for name, value in found.items()}


def photo_report(
    card: PhotoCard, answers: Mapping[str, Answers], curves: Mapping[str, Sequence[Epoch]]
) -> Page:
    counted = ", ".join(
        f"{count:,} {name.replace('_', ' ')}" for name, count in card.photos.items()
    )
    page = Page(card.id, [f"Photos: {counted}."], {"model": card.model_dump()})
    note = (
        "On the test photos. Their near twins, as far as a hash finds them, were not learnt from."
    )
    page.table("figures", "Figures", note, card.figures)
    parts.confusions(page, answers, PHOTO_CLASSES)
    parts.probabilities(page, answers)
    parts.learning_curves(page, curves)
    return page
