"""Train, test and compare models."""

import warnings
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from firesift.api.arguments import (
    Area,
    Day,
    Location,
    fetch_lists,
    path_of,
    recipe_of,
    selection_of,
)
from firesift.core.columns import column_of
from firesift.flows.modelling import testing
from firesift.flows.modelling.assembly import sources_of
from firesift.flows.modelling.registry import load_model
from firesift.flows.opening import open_workspace
from firesift.flows.tasks import Tasks
from firesift.models.input_choice import input_groups
from firesift.storage.selection import Selection, require_detections

if TYPE_CHECKING:
    from firesift.flows.train import Trained


def train(
    model: Literal["trees", "ensemble", "fusion"] = "trees",
    *,
    workspace: Location = None,
    region: Area = None,
    first: Day = None,
    last: Day = None,
    dataset: Location = None,
    **options: Any,
) -> "Trained":
    """What `firesift train` does. `options` are the command's, such as `test_from` and `inputs`."""
    from firesift.flows import train as training  # it is slow to load

    recipe, selection = (
        recipe_of(model, options),
        _labelled(workspace, region, first, last, dataset),
    )
    return training.train(selection, recipe, Tasks(), path_of(dataset))


def evaluate(
    model: str | None = None,
    *,
    out: Location = None,
    refit: bool = False,
    workspace: Location = None,
    region: Area = None,
    first: Day = None,
    last: Day = None,
    dataset: Location = None,
) -> pd.DataFrame:
    """Write a model's report as `firesift evaluate` does, and return its table of figures."""
    from firesift.flows import evaluate as evaluation  # these are slow to load
    from firesift.storage.reports import check_page_path, write_report

    check_page_path(path_of(out))
    selection = _labelled(workspace, region, first, last, dataset)
    chosen = load_model(selection.workspace, model)
    page = evaluation.evaluate(selection, chosen, path_of(dataset), refit)
    write_report(selection.workspace, chosen.card.id, page.html(), page.data, path_of(out))
    for change in page.data["changed_inputs"]:
        warnings.warn(change, stacklevel=2)
    return pd.DataFrame([*page.data["figures"], *page.data.get("refits", [])])


def compare(
    one: str,
    other: str,
    *,
    workspace: Location = None,
    region: Area = None,
    first: Day = None,
    last: Day = None,
    dataset: Location = None,
) -> pd.DataFrame:
    """Two models on rows that neither learnt from. `low` and `high` bound the `difference`."""
    selection = _labelled(workspace, region, first, last, dataset)
    both = [load_model(selection.workspace, name) for name in (one, other)]
    found = testing.compare(selection, both, path_of(dataset))
    for note in found.notes:
        warnings.warn(note, stacklevel=2)
    return pd.DataFrame(found.table())


def inputs(model: str | None = None, *, workspace: Location = None) -> pd.DataFrame:
    """By name, the inputs that a new model can read, or those that `model` does."""
    opened = open_workspace(workspace)
    sources = sources_of(opened)
    group_of = {name: group for group, names in input_groups(sources).items() for name in names}
    names = load_model(opened, model).card.inputs if model else list(group_of)
    group_of |= {name: group for group, members in sources.items() for name in members}
    described = [column_of("inputs", name) for name in names]
    columns = {
        "group": [group_of.get(name) for name in names],
        "unit": [column.unit for column in described],
        "meaning": [column.description for column in described],
    }
    return pd.DataFrame(columns, pd.Index(names, name="input"))


def _labelled(
    workspace: Location, region: Area, first: Day, last: Day, dataset: Location
) -> Selection:
    selection = selection_of(workspace, region, first, last)
    if not dataset:
        require_detections(selection.workspace, selection.days)
        fetch_lists(selection.workspace, for_training=True)
    return selection
