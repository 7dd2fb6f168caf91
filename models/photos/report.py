"""The papers' measures of a photo model, beside a plain baseline."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from firesift.core.photos import PHOTO_CLASSES
from firesift.models.card import Epoch
from firesift.models.photos.model import PhotoCard
from firesift.models.report import parts, verdict
from firesift.models.report.mistakes import add_mistakes
from firesift.models.report.page import Page
from firesift.models.report.parts import Predictions


def predictions_of(truth: NDArray[np.int64], p_fire: Sequence[float]) -> Predictions:
    """Predict fire (class 0) from a probability of 0.5, and otherwise no fire (class 1)."""
    probabilities = np.array(p_fire)
    return Predictions(truth, (probabilities < 0.5).astype(np.int64), probabilities)


def colour_baseline(
    histograms: NDArray[np.float64], classes: NDArray[np.int64], is_training: NDArray[np.bool_]
) -> list[float]:
    """Fit a logistic regression on the training photos' colours. Return the others' `p_fire`."""
    regression = LogisticRegression(C=10, max_iter=1000)
    regression.fit(histograms[is_training], classes[is_training])
    return list(regression.predict_proba(histograms[~is_training])[:, 0])


def measures(predictions: Predictions) -> dict[str, str | int | float | None]:
    """The measures that the papers report, with None for one that is undefined."""
    fire, other = parts.class_figures(predictions, PHOTO_CLASSES)
    values = {
        "accuracy": metrics.accuracy_score(predictions.truth, predictions.predicted),
        "precision": fire["precision"],
        "recall": fire["recall"],
        "specificity": other["recall"],
        "f1": fire["f1"],
        # With two classes, the papers' quadratic weighted kappa equals the plain one.
        "kappa": metrics.cohen_kappa_score(predictions.truth, predictions.predicted),
    }
    return {name: None if np.isnan(value) else float(value) for name, value in values.items()}


def photo_report(
    card: PhotoCard,
    predictions: Mapping[str, Predictions],
    curves: Mapping[str, Sequence[Epoch]],
    tested: Sequence[Path],
) -> Page:
    """Report on a model. `tested` has the file of each prediction."""
    counted = ", ".join(
        f"{count:,} {name.replace('_', ' ')}" for name, count in card.photos.items()
    )
    page = Page(card.id, [f"Photos: {counted}."], {"model": card.model_dump()})
    page.data["model"]["recipe"]["backbone"] = _without_folders(card.recipe.backbone)
    own = predictions[card.recipe.kind]
    page.summary += [
        _against_baseline(own, predictions["colour histogram"]),
        verdict.kinds_of_mistake(own, "photos of fire", "other photos"),
        f"It was tested on {len(tested):,} of your photos, whose places and dates were not read. "
        "Expect less of it on another camera or landscape, and on distant smoke.",
    ]
    note = (
        "On the test photos. Their near twins, as far as a hash finds them, were not learnt from."
    )
    page.table("figures", "Figures", note, card.figures)
    files = pd.DataFrame({"photo": [f"{path.parent.name}/{path.name}" for path in tested]})
    add_mistakes(page, files, own)
    parts.add_confusion_matrices(page, predictions, PHOTO_CLASSES)
    parts.add_roc_and_calibration(page, predictions)
    parts.add_learning_curves(page, curves)
    return page


def _against_baseline(own: Predictions, colours: Predictions) -> str:
    right = binomtest(int(np.sum(own.truth == own.predicted)), len(own.truth))
    return verdict.against_baseline(
        right.statistic,
        right.proportion_ci(method="wilson"),
        "a guess from the photo's colours alone",
        float(np.mean(colours.truth == colours.predicted)),
    )


def _without_folders(backbone: str | None) -> str | None:
    """A backbone's published name, such as `google/siglip`, or the last part of its path."""
    if backbone is None:
        return None
    path = Path(backbone)
    return path.name if path.is_absolute() or len(path.parts) > 2 else backbone
