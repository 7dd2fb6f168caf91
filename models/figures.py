"""How often answers are right, beside plain baselines, and whether a model should take over."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.models.card import Figures
from firesift.models.examples import Examples
from firesift.models.serving import Model

_SITE_DEGREES = 0.05
# Rows of one fire or one plant stand or fall together, so a comparison needs many places too.
_ENOUGH_ROWS = 100
_ENOUGH_FIRE_PLACES = 20
_ENOUGH_OTHER_PLACES = 5


def figures(truth: NDArray[np.integer], said: NDArray[np.integer]) -> Figures:
    def mean(right: NDArray[np.bool_]) -> float | None:
        return float(right.mean()) if len(right) else None

    is_fire, said_fire = truth == schema.FIRE, said == schema.FIRE
    return Figures(
        rows=len(truth),
        accuracy=mean(truth == said),
        fire_recall=mean(said_fire[is_fire]),
        other_recall=mean(~said_fire[~is_fire]),
    )


def classes_said(model: Model, inputs: pd.DataFrame) -> NDArray[np.integer]:
    return model.answer(inputs)["class"].cat.codes.to_numpy() if len(inputs) else np.zeros(0, int)


def baselines(inputs: pd.DataFrame) -> dict[str, NDArray[np.integer]]:
    return {
        "everything is a fire": np.full(len(inputs), schema.FIRE),
        "this cell was hot before": np.where(
            inputs["spot_days_old"] > 0, schema.STATIC_LAND, schema.FIRE
        ),
    }


def measure(model: Model, test: Examples) -> dict[str, dict[str, Figures]]:
    answers = {"model": classes_said(model, test.inputs)} | baselines(test.inputs)
    return {
        name: {
            "undisputed": figures(test.classes[~test.disputed], said[~test.disputed]),
            "all labels": figures(test.classes, said),
        }
        for name, said in answers.items()
    }


def sites(rows: pd.DataFrame) -> NDArray[np.intp]:
    """A number for each row's place, about 5 km wide."""
    east, north = (np.floor(degrees / _SITE_DEGREES) for degrees in schema.coordinates(rows))
    return pd.factorize(east + 1j * north)[0]


def should_take_over(new: Model, serving: Model, examples: Examples) -> tuple[bool, str]:
    """The one rule for all kinds of model, and the reason for its outcome."""
    learnt = new.card.learnt(examples.rows) | serving.card.learnt(examples.rows)
    unseen = examples[~learnt & ~examples.disputed]
    for kind, chosen, places in (
        ("fire", unseen.is_fire, _ENOUGH_FIRE_PLACES),
        ("other", ~unseen.is_fire, _ENOUGH_OTHER_PLACES),
    ):
        found = len(np.unique(sites(unseen.rows[chosen])))
        if chosen.sum() < _ENOUGH_ROWS or found < places:
            return False, (
                f"only {chosen.sum()} {kind} rows at {found} places are new to both models, "
                f"and a fair comparison needs {_ENOUGH_ROWS} at {places}"
            )
    ours, theirs = (figures(unseen.classes, classes_said(m, unseen.inputs)) for m in (new, serving))
    compared = ((ours.accuracy, theirs.accuracy), (ours.fire_recall, theirs.fire_recall))
    return all((one or 0) >= (other or 0) for one, other in compared), (
        f"on {ours.rows:,} rows that neither learnt from, its accuracy is {ours.accuracy:.4f} "
        f"against {theirs.accuracy:.4f}, and its fire recall {ours.fire_recall:.4f} "
        f"against {theirs.fire_recall:.4f}"
    )
