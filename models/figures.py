"""How often answers are right, beside plain baselines, and whether a model should take over."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.models.card import Figures
from firesift.models.examples import Examples
from firesift.models.serving import Model

_SITE_DEGREES = 0.05
_DRAWS = 400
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


def intervals(
    truth: NDArray[np.integer], said: NDArray[np.integer], site: NDArray[np.intp]
) -> dict[str, list[float] | None]:
    """95% intervals. Whole sites are resampled, since a site's rows are right or wrong together."""
    is_fire, said_fire = truth == schema.FIRE, said == schema.FIRE
    shares = {
        "accuracy": (truth == said, np.ones(len(truth), bool)),
        "fire_recall": (is_fire & said_fire, is_fire),
        "other_recall": (~is_fire & ~said_fire, ~is_fire),
    }
    found: dict[str, list[float] | None] = dict.fromkeys(shares)
    for name, (right, counted) in shares.items():
        if counted.any():
            by_site = (
                pd.Series(right[counted]).groupby(site[counted]).agg(["sum", "size"]).to_numpy()
            )
            random = np.random.default_rng(0)
            draws = (
                by_site[random.integers(len(by_site), size=len(by_site))].sum(0)
                for _ in range(_DRAWS)
            )
            found[name] = np.quantile(
                [hits / rows for hits, rows in draws], (0.025, 0.975)
            ).tolist()
    return found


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
    truth, plain = model.card.recipe.outputs_of(test.classes), baselines(test.inputs)
    answers = {"model": classes_said(model, test.inputs)} | {
        name: model.card.recipe.outputs_of(said) for name, said in plain.items()
    }
    return {
        name: {
            "undisputed": figures(truth[~test.disputed], said[~test.disputed]),
            "all labels": figures(truth, said),
        }
        for name, said in answers.items()
    }


def sites(rows: pd.DataFrame) -> NDArray[np.intp]:
    """A number for each row's place, about 5 km wide."""
    east, north = (np.floor(degrees / _SITE_DEGREES) for degrees in schema.coordinates(rows))
    return pd.factorize(east + 1j * north)[0]


def should_take_over(new: Model, serving: Model, examples: Examples) -> tuple[bool, str]:
    """The one rule for all kinds of model, and the reason for its outcome."""
    if new.card.recipe.preset == "paper":
        return False, "a paper preset is for comparison, and never does by itself"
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
    ours, theirs = (
        figures(m.card.recipe.outputs_of(unseen.classes), classes_said(m, unseen.inputs))
        for m in (new, serving)
    )
    compared = ((ours.accuracy, theirs.accuracy), (ours.fire_recall, theirs.fire_recall))
    return all((one or 0) >= (other or 0) for one, other in compared), (
        f"on {ours.rows:,} rows that neither learnt from, its accuracy is {ours.accuracy:.4f} "
        f"against {theirs.accuracy:.4f}, and its fire recall {ours.fire_recall:.4f} "
        f"against {theirs.fire_recall:.4f}"
    )
