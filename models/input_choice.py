"""Which of a dataset's inputs a recipe reads."""

from collections.abc import Iterable, Sequence

from firesift.core import context, schema
from firesift.core.columns.choice import chosen_columns
from firesift.core.columns.inputs import GROUPS
from firesift.core.errors import InputError
from firesift.models.card import Recipe

PAPER_INPUTS = (
    *("bright_ti4", "bright_ti5", "scan", "track"),
    *("temperature_2m_max", "temperature_2m_min", "temperature_2m_mean", "wind_speed_10m_max"),
    *("elevation", "aspect", "slope", "night"),
)


def input_groups(sources: schema.ContextInputs) -> dict[str, list[str]]:
    """What a default model may read. The weather of a detection's own day is not among it."""
    return {
        group: [name for name in names if name not in context.WEATHER]
        for group, names in {**GROUPS, **sources}.items()
    }


def chosen_inputs(recipe: Recipe, sources: schema.ContextInputs) -> list[str]:
    groups = input_groups(sources)
    usual: Sequence[str] = [name for names in groups.values() for name in names]
    known = [*usual, *context.WEATHER]
    if recipe.preset == "paper":
        usual = PAPER_INPUTS
        groups["weather"] = [name for name in PAPER_INPUTS if name in context.WEATHER]
    elif late := set(recipe.inputs) & set(context.WEATHER):
        raise InputError(
            f"{min(late)} includes the hours after a detection, so only the paper's presets read "
            "it. The group weather has the days before."
        )

    def named(names: Iterable[str]) -> list[str]:
        return chosen_columns(names, known, groups, "input")

    left_out = named(recipe.without)
    chosen = [name for name in named(recipe.inputs) or usual if name not in left_out]
    if not chosen:
        raise InputError("No input is left to learn from.")
    return chosen
