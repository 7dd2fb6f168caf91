"""Rows that stored models have not learnt from, and two models on the same ones."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from firesift.core.errors import InputError
from firesift.dataset.labelled import Labelled
from firesift.dataset.lineage import changed_inputs
from firesift.dataset.rasters import require_rasters
from firesift.features.inputs import input_names
from firesift.flows.modelling.assembly import labelled
from firesift.flows.modelling.registry import images_for
from firesift.models.comparison import Comparison, compare_on
from firesift.models.examples import Examples
from firesift.models.serving import Model
from firesift.storage.selection import Selection


def compare(selection: Selection, models: Sequence[Model], dataset: Path | None) -> Comparison:
    data, (first, second), notes = labelled_for(selection, dataset, models)
    return compare_on(first, second, unseen_by(data, models), notes)


def labelled_for(
    selection: Selection, dataset: Path | None, models: Sequence[Model]
) -> tuple[Labelled, list[Model], list[str]]:
    """The rows, the models as readers of their tiles, and how the rows differ from theirs."""
    data = labelled(selection, dataset)
    for model in models:
        if not dataset:
            require_rasters(selection.workspace.settings, model.card.inputs)
        elif lacking := set(model.card.inputs) - input_names(data.sources).keys():
            raise InputError(f"{model.card.id} reads {min(lacking)}, which {dataset} lacks.")
    notes = [note for model in models for note in changed_inputs(data.made_from, model.card)]
    notes += [
        f"These are not the rows that {model.card.id} was trained on, so its own random test rows "
        "can't be told, and are left out. To test on those, choose the same rows again."
        for model in models
        if model.card.recipe.own_split == "random" and not data.are_those_of(model.card)
    ]
    readers = [replace(each, images=images_for(data.tiles, each.card.recipe)) for each in models]
    return data, readers, notes


def unseen_by(data: Labelled, models: Sequence[Model]) -> Examples:
    cards = [model.card for model in models]
    return data.examples(data.unseen(*cards), *(card.recipe for card in cards))
