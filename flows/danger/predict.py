"""Apply a danger model to a table, or to conditions typed as `temp=30` or `wind=5..40`."""

from collections.abc import Sequence

import pandas as pd

from firesift.connectors.files.daily_tables import RANGES, standard_name
from firesift.core.errors import InputError
from firesift.models.danger.model import CLASSES, DangerModel


def read_conditions(words: Sequence[str]) -> dict[str, tuple[float, float]]:
    conditions = {}
    for word in words:
        name, _, text = word.partition("=")
        least, most = RANGES.get(standard_name(name), (-1e30, 1e30))
        try:
            low, high = (float(text.replace(",", ".").split("..", 1)[end]) for end in (0, -1))
        except ValueError:
            raise InputError(f"--set {word}: write it as temp=30, or as temp=10..30") from None
        if not least <= low <= high <= most:
            raise InputError(
                f"--set {word}: give values from {least:g} to {most:g}, the lower first"
            )
        conditions[standard_name(name)] = (low, high)
    return conditions


def predictions(model: DangerModel, rows: pd.DataFrame) -> pd.DataFrame:
    """`outside` marks rows beyond the range that the model learnt from."""
    card = model.card
    if missing := [name for name in card.inputs if name not in rows or rows[name].isna().any()]:
        raise InputError(f"{card.id} also needs a value of: {', '.join(missing)}")
    each, classes = model.probabilities(rows), CLASSES[card.target]
    said = pd.DataFrame(each.round(7), rows.index, [f"p_{name}" for name in classes])
    inside = pd.DataFrame(
        {name: rows[name].between(*bounds) for name, bounds in card.ranges.items()}
    )
    return said.assign(predicted=[classes[n] for n in each.argmax(1)], outside=~inside.all(axis=1))
