"""Apply a danger model to a table, or to conditions typed as `temp=30` or `wind=5..40`."""

from collections.abc import Sequence

import pandas as pd

from firesift.connectors.files.daily_tables import RANGES, standard_name
from firesift.core.errors import InputError
from firesift.models.danger.model import CLASSES, DangerModel


def read_conditions(words: Sequence[str]) -> dict[str, tuple[float, float]]:
    """The lowest and highest value of each input. A single value is both."""
    conditions = {}
    for word in words:
        name, _, text = word.partition("=")
        least, most = RANGES.get(standard_name(name), (-1e30, 1e30))
        ends = text.replace(",", ".").split("..", 1)
        try:
            low, high = float(ends[0]), float(ends[-1])
        except ValueError:
            raise InputError(f"--set {word}: write it as temp=30, or as temp=10..30") from None
        if not least <= low <= high <= most:
            raise InputError(
                f"--set {word}: give values from {least:g} to {most:g}, the lower first"
            )
        conditions[standard_name(name)] = (low, high)
    return conditions


def predictions(model: DangerModel, rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's probabilities and class. `outside` marks inputs beyond the training range."""
    card = model.card
    if missing := [name for name in card.inputs if name not in rows or rows[name].isna().any()]:
        raise InputError(f"{card.id} also needs a value of: {', '.join(missing)}")
    probabilities, classes = model.probabilities(rows), CLASSES[card.target]
    result = pd.DataFrame(probabilities.round(7), rows.index, [f"p_{name}" for name in classes])
    inside = pd.DataFrame(
        {name: rows[name].between(*bounds) for name, bounds in card.ranges.items()}
    )
    predicted = [classes[code] for code in probabilities.argmax(axis=1)]
    return result.assign(predicted=predicted, outside=~inside.all(axis=1))
