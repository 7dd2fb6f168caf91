"""The tables and plots that the report of any classifier has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.calibration import CalibrationDisplay

from firesift.models.card import Epoch
from firesift.models.report.page import Page


@dataclass(frozen=True)
class Predictions:
    """A classifier's output on test rows. Classes are numbered, and class 0 is fire."""

    truth: NDArray[np.integer]
    predicted: NDArray[np.integer]
    p_fire: NDArray[np.floating]


def class_figures(predictions: Predictions, classes: Sequence[str]) -> list[dict[str, Any]]:
    """Precision, recall, F1 and the number of true rows, for each class."""
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        predictions.truth, predictions.predicted, labels=range(len(classes)), zero_division=np.nan
    )
    return [
        {
            "class": name,
            "precision": precision[code],
            "recall": recall[code],
            "f1": f1[code],
            "rows": support[code],
        }
        for code, name in enumerate(classes)
    ]


def add_confusion_matrices(
    page: Page, panels: Mapping[str, Predictions], classes: Sequence[str]
) -> None:
    page.data["confusion"] = {}
    names = [name.replace("_", " ") for name in classes]
    note = "Counts of rows. The shade is a cell's share of its true class."
    with page.plot("Confusion", note, len(panels)) as axes:
        for panel, (name, predictions) in zip(axes, panels.items(), strict=True):
            counts = metrics.confusion_matrix(
                predictions.truth, predictions.predicted, labels=range(len(classes))
            )
            page.data["confusion"][name] = counts.tolist()
            display = metrics.ConfusionMatrixDisplay(counts, display_labels=names).plot(
                ax=panel,
                cmap="Blues",
                colorbar=False,
                values_format="d",
                im_kw={"vmin": 0, "vmax": 1.6},  # pale enough for black text
                text_kw={"color": "black"},
            )
            # Shaded by counts, a rare class would be blank beside the fires.
            display.im_.set_data(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
            panel.set_xticklabels(names, rotation=30, ha="right")
            panel.set(title=name, xlabel="The model's answer", ylabel="True class")


def add_roc_and_calibration(page: Page, lines: Mapping[str, Predictions]) -> None:
    page.data["probabilities"] = {}
    note = (
        "For fire against everything else. Left: what each threshold finds and costs, best at the "
        "top left. Right: whether the probabilities can be taken at their word."
    )
    with page.plot("ROC and calibration", note, panels=2, height=3.9) as (roc, calibration):
        for name, predictions in lines.items():
            is_fire, p_fire = predictions.truth == 0, predictions.p_fire
            if is_fire.all() or not is_fire.any():  # neither curve exists for one class
                continue
            page.data["probabilities"][name] = {
                "roc_auc": metrics.roc_auc_score(is_fire, p_fire),
                "brier": metrics.brier_score_loss(is_fire, p_fire),
            }
            display = metrics.RocCurveDisplay.from_predictions(is_fire, p_fire, name=name, ax=roc)
            display.line_.set_label(f"{name} (AUC = {display.roc_auc:.3f})")  # 2 digits give 1.00
            CalibrationDisplay.from_predictions(
                is_fire, p_fire, n_bins=10, name=name, ax=calibration, ref_line=False
            )
        roc.plot((0, 1), (0, 1), ":", color="grey", label="guessing")
        roc.set(xlabel="Share of non-fires called fire", ylabel="Share of fires found")
        roc.legend(loc="lower right", fontsize=8)
        calibration.plot((0, 1), (0, 1), ":", color="grey", label="perfectly calibrated")
        calibration.set(xlabel="Mean predicted probability of fire", ylabel="Share that was fire")
        calibration.legend(loc="best", fontsize=8)


def add_learning_curves(page: Page, curves: Mapping[str, Sequence[Epoch]]) -> None:
    """Plot each network's loss and accuracy by epoch. Without networks, add nothing."""
    if not curves:
        return
    note = "A network that does far better in training than in validation has overfitted."
    with page.plot("Learning curves", note, panels=2) as axes:
        for panel, measure in zip(axes, ("loss", "accuracy"), strict=True):
            for number, (name, curve) in enumerate(curves.items()):
                epochs = range(1, len(curve) + 1)
                training = [getattr(epoch, measure) for epoch in curve]
                validation = [getattr(epoch, f"validation_{measure}") for epoch in curve]
                panel.plot(epochs, training, "--", color=f"C{number}", label=f"{name}, training")
                panel.plot(
                    epochs, validation, ".-", color=f"C{number}", label=f"{name}, validation"
                )
            panel.set(xlabel="Epoch", ylabel=measure.capitalize())
            panel.locator_params(axis="x", integer=True)
            panel.legend(fontsize=8)
