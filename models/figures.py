"""How often answers are right, beside plain baselines."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import DegreeGrid, Floats, Ints
from firesift.models.card import Figures
from firesift.models.examples import Examples
from firesift.models.serving import Model, starter

# Rows of one fire or one plant are right or wrong together, so they are counted by place. A place
# is any ground with a detection, and need not be a persistent site.
_PLACES = DegreeGrid(0.05)
_RESAMPLES = 400
_RESAMPLES_AT_ONCE = 20  # bounds memory
ALONE = "model without the starter"


def outcomes(
    truth: NDArray[np.integer], predicted: NDArray[np.integer]
) -> dict[str, tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """For each figure, the rows that count towards it, and which of those are right."""
    is_fire, predicted_fire = truth == schema.FIRE, predicted == schema.FIRE
    return {
        "accuracy": (np.ones(len(truth), bool), truth == predicted),
        "fire_recall": (is_fire, predicted_fire[is_fire]),
        "other_recall": (~is_fire, ~predicted_fire[~is_fire]),
    }


def figures(truth: NDArray[np.integer], predicted: NDArray[np.integer]) -> Figures:
    means = {
        name: float(right.mean()) if len(right) else None
        for name, (_, right) in outcomes(truth, predicted).items()
    }
    return Figures(rows=len(truth), **means)


def intervals(
    truth: NDArray[np.integer], predicted: NDArray[np.integer], place: NDArray[np.intp]
) -> dict[str, list[float] | None]:
    return {
        name: interval(right, place[counted])
        for name, (counted, right) in outcomes(truth, predicted).items()
    }


def interval(right: NDArray[np.bool_ | np.integer], place: NDArray[np.intp]) -> list[float] | None:
    """The 95% interval of a mean over rows, from resampling whole places."""
    from scipy.stats import bootstrap  # slow to load

    if not len(right):
        return None
    by_place = pd.Series(right).groupby(place)
    if by_place.ngroups == 1:  # every resample is the same, and SciPy refuses one
        return [float(right.mean())] * 2

    def share_right(hits: Ints, rows: Ints, axis: int) -> Floats:
        return np.asarray(hits.sum(axis) / rows.sum(axis))

    result = bootstrap(
        (by_place.sum().to_numpy(), by_place.size().to_numpy()),
        share_right,
        paired=True,
        n_resamples=_RESAMPLES,
        batch=_RESAMPLES_AT_ONCE,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    return [float(result.confidence_interval.low), float(result.confidence_interval.high)]


def predicted_classes(
    model: Model, inputs: pd.DataFrame, rows: pd.DataFrame | None = None
) -> NDArray[np.integer]:
    """Each row's class, as a position in the model's outputs."""
    if inputs.empty:
        return np.zeros(0, int)
    return model.predict(inputs, rows).classes.codes


def answers_of(model: Model, test: Examples) -> dict[str, NDArray[np.integer]]:
    """The classes that the model gives, and each baseline, as positions in the model's outputs."""
    answers = {"model": predicted_classes(model, test.inputs, test.rows)}
    if model.unfamiliar(test.inputs, test.rows).any():
        answers[ALONE] = model.by_rules(test.inputs).classes.codes
    for name, predicted in baselines(test.inputs).items():
        answers[name] = model.card.recipe.outputs_of(predicted)
    return answers


def starter_notes(model: Model, test: Examples) -> list[str]:
    """How far the model's figures are the starter's, if at all."""
    left = model.unfamiliar(test.inputs, test.rows)
    if not left.any():
        return []
    note = (
        f"{model.card.id} leaves {left.sum():,} of the {len(test):,} rows to the starter, since it "
        "learnt from too few places like theirs."
    )
    if seen := starter(model.threads).card.learnt(test.rows[left]).sum():
        note += f" The starter may have learnt from {seen:,} of those."
    return [note]


def baselines(inputs: pd.DataFrame) -> dict[str, NDArray[np.integer]]:
    return {
        "everything is a fire": np.full(len(inputs), schema.FIRE),
        "this cell was hot before": np.where(
            inputs["spot_days_old"] > 0, schema.STATIC_LAND, schema.FIRE
        ),
    }


def measure(model: Model, test: Examples) -> dict[str, dict[str, Figures]]:
    """The figures of the model and of each baseline, with and without disputed labels."""
    truth = model.card.recipe.outputs_of(test.classes)
    return {
        name: {
            "undisputed": figures(truth[~test.disputed], predicted[~test.disputed]),
            "all labels": figures(truth, predicted),
        }
        for name, predicted in answers_of(model, test).items()
    }


def places(rows: pd.DataFrame) -> NDArray[np.intp]:
    """A number for each row's place, about 5 km wide."""
    return pd.factorize(_PLACES.cells(*schema.coordinates(rows)))[0]
