"""Two models on the same rows, and whether a new one should take over."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import span_of
from firesift.models.examples import Examples
from firesift.models.figures import interval, outcomes, places, predicted_classes, starter_notes
from firesift.models.serving import Model

_ENOUGH_ROWS = 100
_ENOUGH_FIRE_PLACES = 20
_ENOUGH_OTHER_PLACES = 5


@dataclass(frozen=True)
class Difference:
    """One figure of two models. `interval` is the 95% one of the first less the second."""

    rows: int
    first: float
    second: float
    interval: list[float]

    @property
    def sign(self) -> int:
        """1 if the first is better over the whole interval, -1 if the second is, and else 0."""
        low, high = self.interval
        return int(low > 0) - int(high < 0)


def differences(
    truth: NDArray[np.integer],
    first: NDArray[np.integer],
    second: NDArray[np.integer],
    place: NDArray[np.intp],
) -> dict[str, Difference]:
    """By figure. The same places are resampled for both, so what they share cancels out."""
    found, of_second = {}, outcomes(truth, second)
    for name, (counted, ours) in outcomes(truth, first).items():
        theirs = of_second[name][1]
        if spread := interval(ours.astype(int) - theirs, place[counted]):
            found[name] = Difference(len(ours), float(ours.mean()), float(theirs.mean()), spread)
    return found


def compare(first: Model, second: Model, test: Examples) -> dict[str, Difference]:
    """Models whose classes differ are judged on fire or not."""
    answers = [predicted_classes(model, test.inputs, test.rows) for model in (first, second)]
    truth = first.card.recipe.outputs_of(test.classes)
    if first.card.recipe.outputs != second.card.recipe.outputs:
        truth, *answers = (np.where(each == schema.FIRE, 0, 1) for each in (truth, *answers))
    return differences(truth, answers[0], answers[1], places(test.rows))


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    first_day: date
    last_day: date
    # By which labels count, then by figure.
    figures: dict[str, dict[str, Difference]]
    notes: list[str]

    def table(self) -> list[dict[str, Any]]:
        return [
            {"labels": labels, "figure": name, "rows": each.rows}
            | {"first": each.first, "second": each.second, "difference": each.first - each.second}
            | dict(zip(("low", "high"), each.interval, strict=True))
            for labels, by_figure in self.figures.items()
            for name, each in by_figure.items()
        ]


def compare_on(first: Model, second: Model, test: Examples, notes: list[str]) -> Comparison:
    figures = {
        "undisputed": compare(first, second, test[~test.disputed]),
        "all labels": compare(first, second, test),
    }
    if any(model.unfamiliar(test.inputs, test.rows).any() for model in (first, second)):
        alone = [replace(model, is_alone=True) for model in (first, second)]
        figures["undisputed, without the starter"] = compare(
            alone[0], alone[1], test[~test.disputed]
        )
    days = span_of(test.rows)
    notes = [*notes, *starter_notes(first, test), *starter_notes(second, test)]
    return Comparison(first.card.id, second.card.id, days.first, days.last, figures, notes)


def should_take_over(new: Model, serving: Model, examples: Examples) -> tuple[bool, str]:
    """Whether a new model of any kind should replace the serving one, and why."""
    if new.card.recipe.preset == "paper":
        return False, "a paper preset is for comparison, and never does by itself"
    is_new = new.card.has_not_seen(examples.rows) & serving.card.has_not_seen(examples.rows)
    unseen = examples[is_new & ~examples.disputed]
    for kind, chosen, enough_places in (
        ("fire", unseen.is_fire, _ENOUGH_FIRE_PLACES),
        ("other", ~unseen.is_fire, _ENOUGH_OTHER_PLACES),
    ):
        found = len(np.unique(places(unseen.rows[chosen])))
        if chosen.sum() < _ENOUGH_ROWS or found < enough_places:
            return False, (
                f"only {chosen.sum()} {kind} rows at {found} places are new to both models, "
                f"and a fair comparison needs {_ENOUGH_ROWS} at {enough_places}. "
                f"{serving.card.id} learnt from days up to {serving.card.last_day}, so add later "
                "labels, or hold more of them out with --test-from"
            )
    both = compare(new, serving, unseen)
    accuracy, recall = both["accuracy"], both["fire_recall"]
    why = (
        f"on {len(unseen):,} rows that neither learnt from, its accuracy is {accuracy.first:.4f} "
        f"against {accuracy.second:.4f}, and its fire recall {recall.first:.4f} "
        f"against {recall.second:.4f}"
    )
    return accuracy.first >= accuracy.second and recall.first >= recall.second, why
