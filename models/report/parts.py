"""The tables and plots that the report of any classifier has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.calibration import calibration_curve

from firesift.models.card import Epoch
from firesift.models.report.page import Page


@dataclass(frozen=True)
class Answers:
    """Classes by position, where 0 is fire, and the probability of that class."""

    truth: NDArray[np.integer]
    said: NDArray[np.integer]
    p_fire: NDArray[np.floating]


def class_figures(answers: Answers, classes: Sequence[str]) -> list[dict[str, Any]]:
    scores = metrics.precision_recall_fscore_support(
        answers.truth, answers.said, labels=range(len(classes)), zero_division=np.nan
    )
    names = ("class", "precision", "recall", "f1", "rows")
    return [dict(zip(names, row, strict=True)) for row in zip(classes, *scores, strict=True)]


def confusions(page: Page, panels: Mapping[str, Answers], classes: Sequence[str]) -> None:
    page.data["confusion"] = {}
    with page.plot(
        "Confusion", "Each row is a true class, shaded by its shares.", len(panels)
    ) as axes:
        for panel, (name, answers) in zip(axes, panels.items(), strict=True):
            counts = metrics.confusion_matrix(
                answers.truth, answers.said, labels=range(len(classes))
            )
            page.data["confusion"][name] = counts.tolist()
            shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
            panel.imshow(shares, cmap="Blues", vmin=0, vmax=1.6)
            for (row, column), count in np.ndenumerate(counts):
                panel.text(column, row, count, ha="center", va="center")
            panel.set_xticks(range(len(classes)), classes, rotation=25, ha="right")
            panel.set_yticks(range(len(classes)), classes)
            panel.set(title=name, xlabel="said")


def probabilities(page: Page, lines: Mapping[str, Answers]) -> None:
    page.data["probabilities"] = {}
    with page.plot("ROC and calibration", "For fire against everything else.", 2) as (
        roc,
        reliability,
    ):
        for name, answers in lines.items():
            if len(set(is_fire := answers.truth == 0)) == 2:
                area = metrics.roc_auc_score(is_fire, answers.p_fire)
                brier = metrics.brier_score_loss(is_fire, answers.p_fire)
                page.data["probabilities"][name] = {"roc_auc": area, "brier": brier}
                roc.plot(
                    *metrics.roc_curve(is_fire, answers.p_fire)[:2], label=f"{name}: {area:.3f}"
                )
                found, said = calibration_curve(is_fire, answers.p_fire, n_bins=10)
                reliability.plot(said, found, "o-")
        for panel in (roc, reliability):
            panel.plot((0, 1), (0, 1), ":", color="grey", label="chance")
        roc.set(xlabel="others called fire", ylabel="fires found")
        roc.legend(title="area under curve", fontsize=8)
        reliability.set(xlabel="probability given", ylabel="share that was fire")


def learning_curves(page: Page, curves: Mapping[str, Sequence[Epoch]]) -> None:
    if not curves:
        return
    with page.plot("Learning curves", "Dashed: training. Solid: validation.", 2) as axes:
        for panel, measure in zip(axes, ("loss", "accuracy"), strict=True):
            for colour, (name, curve) in enumerate(curves.items()):
                epochs = range(1, len(curve) + 1)
                panel.plot(epochs, [getattr(e, measure) for e in curve], f"C{colour}--")
                panel.plot(
                    epochs,
                    [getattr(e, f"validation_{measure}") for e in curve],
                    f"C{colour}.-",
                    label=name,
                )
            panel.set(xlabel="epoch", ylabel=measure)
        axes[0].legend(fontsize=8)
