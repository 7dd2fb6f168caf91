"""Commands that train models and choose among them."""

from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firesift.cli import output
from firesift.cli.lists import prepare_lists
from firesift.cli.options import (
    DatasetOption,
    EpochsOption,
    FromOption,
    JsonOption,
    ModelOption,
    RegionOption,
    ReportOption,
    SeedOption,
    TestFromOption,
    ToOption,
    WorkspaceOption,
)
from firesift.core.errors import InputError

if TYPE_CHECKING:
    from firesift.storage.selection import Selection
    from firesift.storage.workspace import Workspace

models = typer.Typer()


class ModelKind(StrEnum):
    TREES = "trees"
    ENSEMBLE = "ensemble"
    FUSION = "fusion"


class Preset(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


class Voting(StrEnum):
    AVERAGE = "average"
    MAJORITY = "majority"


class Task(StrEnum):
    DETECTIONS = "detections"
    PHOTOS = "photos"
    DANGER = "danger"


def train(
    model: Annotated[ModelKind, typer.Option(help="trees, ensemble or fusion.")] = ModelKind.TREES,
    preset: Annotated[
        Preset, typer.Option(help="default, or paper for its recipe.")
    ] = Preset.DEFAULT,
    voting: Annotated[
        Voting | None, typer.Option(help="An ensemble's: average or majority.")
    ] = None,
    configuration: Annotated[
        int | None,
        typer.Option(min=1, max=4, help="Which of the paper's four schedules for fusion."),
    ] = None,
    epochs: EpochsOption = None,
    max_rows: Annotated[
        int | None,
        typer.Option(min=100, help="Learn from a sample of this many. Default: a million."),
    ] = None,
    seed: SeedOption = 0,
    region: RegionOption = None,
    first: FromOption = None,
    last: ToOption = None,
    test_from: TestFromOption = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option(help="Read only these inputs or groups, such as pixel,history."),
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(help="Leave out these inputs or groups.")
    ] = None,
    dataset: DatasetOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train, test and register a model on the stored labels. A stopped training resumes."""
    from firesift.cli.jobs import run_job
    from firesift.core.columns.choice import names_in
    from firesift.flows.detections.regions import select
    from firesift.flows.opening import open_workspace
    from firesift.models.card import Calibration, Recipe
    from firesift.storage.selection import day_range, require_detections

    if model == ModelKind.TREES and (preset == Preset.PAPER or epochs):
        raise InputError("--preset and --epochs are for networks")
    if voting and model != ModelKind.ENSEMBLE:
        raise InputError("--voting is for --model ensemble")
    if configuration and (model, preset) != (ModelKind.FUSION, Preset.PAPER):
        raise InputError("--configuration is for --model fusion --preset paper")
    chosen = {
        "voting": voting and voting.value,
        "configuration": configuration,
        "epochs": epochs,
        "max_rows": max_rows,
        "test_from": test_from,
        "inputs": names_in(inputs),
        "without": names_in(without),
    }
    recipe = Recipe.model_validate(
        {"kind": model.value, "preset": preset.value, "seed": seed}
        | {k: v for k, v in chosen.items() if v}
    )
    recipe.require_libraries()
    opened = open_workspace(workspace)
    if not dataset:
        require_detections(opened, day_range(first, last))
        prepare_lists(opened, for_training=True)
    with output.progress():
        from firesift.flows.train import train as train_plainly  # slow to load

        selection = select(opened, region, first, last)
        trained = run_job(
            opened,
            lambda tasks: train_plainly(selection, recipe, tasks, dataset),
            lambda flows: flows.training(opened.address, recipe, region, first, last, dataset),
        )
    if as_json:
        output.say_json(trained)
        return
    card = trained.card
    if card.calibration == Calibration():
        output.warn("The validation rows were too few or too one-sided to calibrate it on.")
    lacking = f", without {', '.join(card.absent)}" if card.absent else ""
    output.say(f"Trained {card.id}{lacking}. On the test rows of the {recipe.own_split} split:\n")
    output.say_table(
        ("", "labels", "rows", "accuracy", "fire recall", "other recall"),
        [
            (name, labels, *figures.model_dump().values())
            for name, by_labels in card.figures.items()
            for labels, figures in by_labels.items()
        ],
    )
    if not card.knows_sites and preset != Preset.PAPER:
        output.say("\nIt learnt from under 30 sites, so the starter answers at places with a past.")
    output.say(
        f"\nIt {'now serves' if trained.took_over else 'does not take over'}: {trained.why}."
    )
    if not trained.took_over:
        output.say(f"To serve it anyway: firesift models promote {card.id}")


def evaluate(
    model: ModelOption = None,
    out: ReportOption = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Also train its recipe again on each of three splits.")
    ] = False,
    region: RegionOption = None,
    first: FromOption = None,
    last: ToOption = None,
    dataset: DatasetOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test a model on labelled rows that it has not learnt from. It writes HTML and JSON."""
    from firesift.flows.evaluate import evaluate
    from firesift.flows.modelling.registry import load_model
    from firesift.storage.reports import check_page_path, write_report

    check_page_path(out)
    selection = _to_test_on(workspace, region, first, last, dataset)
    chosen = load_model(selection.workspace, model)
    with output.progress():
        page = evaluate(selection, chosen, dataset, refit)
    path = write_report(selection.workspace, chosen.card.id, page.html(), page.data, out)
    for change in page.data["changed_inputs"]:
        output.warn(change)
    if as_json:
        output.say_json(page.data)
        return
    output.say("\n".join([chosen.card.id, *page.summary, ""]))
    columns = ("split", "answers", "rows", "accuracy", "fire_recall", "other_recall")
    rows = [*page.data["figures"], *page.data.get("refits", [])]
    undisputed = (row for row in rows if row["labels"] == "undisputed")
    output.say_table(columns, [[row[name] for name in columns] for row in undisputed])
    output.say(f"\nReport: {path}")


def _to_test_on(
    workspace: str | None,
    region: str | None,
    first: date | None,
    last: date | None,
    dataset: Path | None,
) -> "Selection":
    from firesift.flows.detections.regions import select
    from firesift.flows.opening import open_workspace
    from firesift.storage.selection import require_detections

    selection = select(open_workspace(workspace), region, first, last)
    if not dataset:
        require_detections(selection.workspace, selection.days)
        prepare_lists(selection.workspace, for_training=True)
    return selection


@models.callback(invoke_without_command=True)
def list_models(
    context: typer.Context,
    task: Annotated[
        Task | None,
        typer.Option(help="detections, photos or danger. Default: all, or with --json detections."),
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the models, compare two, or choose the one that serves."""
    context.obj = workspace
    if context.invoked_subcommand:
        return
    from firesift.flows.opening import open_workspace

    opened = open_workspace(workspace)
    if task in (None, Task.DETECTIONS):
        _list_detection_models(opened, as_json)
    if task is None and as_json:
        return  # one JSON array holds one kind of card
    if task in (None, Task.PHOTOS):
        _list_photo_models(opened, as_json)
    if task in (None, Task.DANGER):
        _list_danger_models(opened, as_json)


def _list_photo_models(workspace: "Workspace", as_json: bool) -> None:
    from firesift.flows.modelling.other_cards import photo_cards

    cards = photo_cards(workspace)
    if as_json:
        output.say_json([card.model_dump() for card in cards])
        return
    output.say("")
    output.say_table(
        ("photo model", "kind", "test photos", "accuracy"),
        [(card.id, card.recipe.kind, card.photos.get("to_test"), card.accuracy) for card in cards],
    )


def _list_danger_models(workspace: "Workspace", as_json: bool) -> None:
    from firesift.flows.modelling.other_cards import danger_cards

    cards = danger_cards(workspace)
    if as_json:
        output.say_json([card.model_dump() for card in cards])
        return
    if not cards:
        output.say("\nNo danger model has been trained.")
        return
    output.say("")
    output.say_table(
        ("danger model", "method", "target", "rows", "accuracy"),
        [(card.id, card.method, card.target, card.rows, card.accuracy) for card in cards],
    )


def _list_detection_models(workspace: "Workspace", as_json: bool) -> None:
    from firesift.flows.modelling.registry import list_models

    cards = list_models(workspace)
    if as_json:
        output.say_json([card.model_dump() | {"serving": serves} for card, serves in cards])
        return
    output.say_table(
        ("model", "serving", "split", "test rows", "accuracy", "fire recall", "other recall"),
        [
            (
                card.id,
                "yes" if serves else "",
                card.recipe.own_split,
                *card.figures["model"]["undisputed"].model_dump().values(),
            )
            for card, serves in cards
        ],
    )
    if len(cards) > 1:
        output.say("Each has its own test rows. `firesift models compare A B` uses the same ones.")


@models.command()
def promote(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="An id, a kind, starter, or previous to roll back.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Make a model serve, whatever its figures."""
    from firesift.flows.modelling.registry import promote
    from firesift.flows.opening import open_workspace

    output.say(f"{promote(open_workspace(workspace or context.obj), model).id} now serves.")


@models.command()
def compare(
    context: typer.Context,
    one: Annotated[str, typer.Argument(metavar="A", help="An id, a kind or starter.")],
    other: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    region: RegionOption = None,
    first: FromOption = None,
    last: ToOption = None,
    dataset: DatasetOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test two models on the same rows, which neither has learnt from."""
    from firesift.flows.modelling.registry import load_model
    from firesift.flows.modelling.testing import compare

    selection = _to_test_on(workspace or context.obj, region, first, last, dataset)
    both = [load_model(selection.workspace, name) for name in (one, other)]
    with output.progress():
        found = compare(selection, both, dataset)
    if as_json:
        output.say_json(found)
        return
    output.say(f"A is {found.first}, and B is {found.second}.")
    output.say(f"On rows of {found.first_day} to {found.last_day} that neither learnt from:\n")
    output.say_table(
        ("labels", "figure", "rows", "A", "B", "A less B", "95% interval", "better"),
        [
            (
                labels,
                name.replace("_", " "),
                each.rows,
                each.first,
                each.second,
                f"{each.first - each.second:+.4f}",
                "{:+.4f} to {:+.4f}".format(*each.interval),
                {1: "A", -1: "B", 0: "neither clearly"}[each.sign],
            )
            for labels, by_figure in found.figures.items()
            for name, each in by_figure.items()
        ],
    )
    for note in found.notes:
        output.say(f"\n{note}")
