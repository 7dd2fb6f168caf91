"""How often answers are right, beside plain baselines, and whether a model should take over."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import DegreeGrid, Floats, Ints
from firesift.models.card import Figures
from firesift.models.examples import Examples
from firesift.models.serving import Model

# Rows of one fire or one plant are right or wrong together, so they are counted by place. A place
# is any ground with a detection, and need not be a persistent site.
_PLACES = DegreeGrid(0.05)
_RESAMPLES = 400
_RESAMPLES_AT_ONCE = 20  # bounds memory
_ENOUGH_ROWS = 100
_ENOUGH_FIRE_PLACES = 20
_ENOUGH_OTHER_PLACES = 5


def figures(truth: NDArray[np.integer], predicted: NDArray[np.integer]) -> Figures:
    def mean(right: NDArray[np.bool_]) -> float | None:
        return float(right.mean()) if len(right) else None

    is_fire, predicted_fire = truth == schema.FIRE, predicted == schema.FIRE
    return Figures(
        rows=len(truth),
        accuracy=mean(truth == predicted),
        fire_recall=mean(predicted_fire[is_fire]),
        other_recall=mean(~predicted_fire[~is_fire]),
    )


def intervals(
    truth: NDArray[np.integer], predicted: NDArray[np.integer], place: NDArray[np.intp]
) -> dict[str, list[float] | None]:
    """The 95% interval of each figure, from resampling whole places."""
    is_fire, predicted_fire = truth == schema.FIRE, predicted == schema.FIRE
    return {
        "accuracy": _interval(truth == predicted, place),
        "fire_recall": _interval(predicted_fire[is_fire], place[is_fire]),
        "other_recall": _interval(~predicted_fire[~is_fire], place[~is_fire]),
    }


def _interval(right: NDArray[np.bool_], place: NDArray[np.intp]) -> list[float] | None:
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


def predicted_classes(model: Model, inputs: pd.DataFrame) -> NDArray[np.integer]:
    """Each row's class, as a position in the model's outputs."""
    if inputs.empty:
        return np.zeros(0, int)
    return model.answer(inputs)["class"].cat.codes.to_numpy()


def baselines(inputs: pd.DataFrame) -> dict[str, NDArray[np.integer]]:
    return {
        "everything is a fire": np.full(len(inputs), schema.FIRE),
        "this cell was hot before": np.where(
            inputs["spot_days_old"] > 0, schema.STATIC_LAND, schema.FIRE
        ),
    }


def measure(model: Model, test: Examples) -> dict[str, dict[str, Figures]]:
    """The figures of the model and of each baseline, with and without disputed labels."""
    outputs_of = model.card.recipe.outputs_of
    truth = outputs_of(test.classes)
    answers = {"model": predicted_classes(model, test.inputs)}
    for name, predicted in baselines(test.inputs).items():
        answers[name] = outputs_of(predicted)
    return {
        name: {
            "undisputed": figures(truth[~test.disputed], predicted[~test.disputed]),
            "all labels": figures(truth, predicted),
        }
        for name, predicted in answers.items()
    }


def places(rows: pd.DataFrame) -> NDArray[np.intp]:
    """A number for each row's place, about 5 km wide."""
    return pd.factorize(_PLACES.cells(*schema.coordinates(rows)))[0]


def should_take_over(new: Model, serving: Model, examples: Examples) -> tuple[bool, str]:
    """Whether a new model of any kind should replace the serving one, and why."""
    if new.card.recipe.preset == "paper":
        return False, "a paper preset is for comparison, and never does by itself"
    learnt = new.card.learnt(examples.rows) | serving.card.learnt(examples.rows)
    unseen = examples[~learnt & ~examples.disputed]
    for kind, chosen, enough_places in (
        ("fire", unseen.is_fire, _ENOUGH_FIRE_PLACES),
        ("other", ~unseen.is_fire, _ENOUGH_OTHER_PLACES),
    ):
        found = len(np.unique(places(unseen.rows[chosen])))
        if chosen.sum() < _ENOUGH_ROWS or found < enough_places:
            return False, (
                f"only {chosen.sum()} {kind} rows at {found} places are new to both models, "
                f"and a fair comparison needs {_ENOUGH_ROWS} at {enough_places}"
            )

    def figures_of(model: Model) -> Figures:
        truth = model.card.recipe.outputs_of(unseen.classes)
        return figures(truth, predicted_classes(model, unseen.inputs))

    ours, theirs = figures_of(new), figures_of(serving)
    as_accurate = (ours.accuracy or 0) >= (theirs.accuracy or 0)
    finds_as_many_fires = (ours.fire_recall or 0) >= (theirs.fire_recall or 0)
    why = (
        f"on {ours.rows:,} rows that neither learnt from, its accuracy is {ours.accuracy:.4f} "
        f"against {theirs.accuracy:.4f}, and its fire recall {ours.fire_recall:.4f} "
        f"against {theirs.fire_recall:.4f}"
    )
    return as_accurate and finds_as_many_fires, why
