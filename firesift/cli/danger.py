"""Commands that rate fire danger."""

from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from firesift.cli import output
from firesift.cli.options import (
    AsOfOption,
    JsonOption,
    RegionOption,
    ReportOption,
    SeedOption,
    WorkspaceOption,
)
from firesift.core.errors import InputError

danger = typer.Typer(
    help="The Fire Weather Index, and models of fire danger.", no_args_is_help=True
)
TableArgument = Annotated[Path, typer.Argument(help="A CSV or spreadsheet, with a row a day.")]
DangerModelOption = Annotated[
    str | None, typer.Option("--model", help="A model's id or method. Default: the newest.")
]
Conditions = Annotated[
    list[str] | None, typer.Option("--set", help="An input's value, such as temp=30. Repeatable.")
]


class Target(StrEnum):
    FIRE = "fire"
    HUMIDITY = "humidity"


@danger.command()
def index(
    file: TableArgument,
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    latitude: Annotated[
        float | None,
        typer.Option(
            "--latitude", "--lat", min=-90, max=90, help="The latitude, if no column has it."
        ),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Add the six codes and the danger class to a table of noon weather."""
    from firesift.connectors.files.daily_tables import read_daily_table
    from firesift.flows.danger.index import NEEDED_COLUMNS, with_fire_weather_index
    from firesift.flows.opening import open_workspace
    from firesift.storage.exports import write_table

    settings = open_workspace(workspace).settings
    table = read_daily_table(file, NEEDED_COLUMNS, settings.encoding)
    rows = with_fire_weather_index(table, latitude, settings.danger_limits)
    write_table(out, rows, source=file)
    output.say(f"Wrote {len(rows):,} days to {out}")


@danger.command("map")
def map_(
    region: RegionOption = None,
    as_of: AsOfOption = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder. Default: the region's layers.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the index on a grid, for today and the next six days."""
    from firesift.flows.danger.layer import publish_danger
    from firesift.flows.detections.regions import chosen_regions, find_region
    from firesift.flows.opening import open_workspace

    opened = open_workspace(workspace)
    opened.refuse_mixing()
    today = (as_of or datetime.now(UTC)).astimezone(UTC).date()
    for name, text in chosen_regions(opened, [region] if region else []).items():
        with output.progress():
            grid, folder = publish_danger(opened, find_region(opened, text), today, out)
        counts = grid["danger_class"][grid["date"] == str(today)].value_counts()
        by_class = [f"{count:,} cells {danger_class}" for danger_class, count in counts.items()]
        output.say(f"{name}, {today}: {', '.join(by_class)}")
        output.say(f"Layers: {folder}/danger.tif and danger.geojson")


@danger.command()
def train(
    file: TableArgument,
    model: Annotated[
        str, typer.Option(help="A method, or all to compare them and keep the best.")
    ] = "all",
    target: Annotated[
        Target, typer.Option(help="What to predict: fire, or the humidity class.")
    ] = Target.FIRE,
    inputs: Annotated[
        str, typer.Option(help="Input columns, separated by commas. Default: the usual ones.")
    ] = "",
    repeats: Annotated[
        int, typer.Option(min=1, help="How many times to repeat the five-fold cross-validation.")
    ] = 2,
    out: ReportOption = None,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train one model or compare them all, and write a report."""
    from firesift.connectors.files.daily_tables import read_daily_table, standard_name
    from firesift.core.danger import TARGET_COLUMNS, USUAL_INPUTS
    from firesift.flows.opening import open_workspace
    from firesift.storage.reports import check_page_path

    check_page_path(out)
    names = [standard_name(name) for name in inputs.split(",") if name.strip()]
    opened = open_workspace(workspace)
    needed = [*(names or USUAL_INPUTS), *TARGET_COLUMNS[target.value]]
    table = read_daily_table(file, needed, opened.settings.encoding)
    output.warn_of_bad_rows(table.text.bad_rows)
    with output.progress():
        from firesift.flows.danger.train import DangerRequest, train_danger

        request = DangerRequest(model.lower(), target.value, names, repeats, seed)
        card, report = train_danger(opened, table, request, out)
    if as_json:
        output.say_json(card.model_dump() | {"report": str(report), "lines": table.account()})
        return
    output.say(f"{file} has {table.account()}.\n")
    rows = [
        (row["method"], row["accuracy"], *row["accuracy_range"], row["macro_f1"])
        for row in card.figures
    ]
    output.say_table(("method", "accuracy", "from", "to", "macro F1"), rows)
    output.say(f"\nRegistered {card.method} as {card.id}\nReport: {report}")


@danger.command()
def predict(
    file: Annotated[Path | None, typer.Argument(help="A table, in place of --set.")] = None,
    conditions: Conditions = None,
    model: DangerModelOption = None,
    out: Annotated[Path | None, typer.Option(help="A CSV file. Default: standard output.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Give the probabilities for a table's rows, or for one set of conditions."""
    import pandas as pd

    from firesift.connectors.files.daily_tables import read_daily_table
    from firesift.flows.danger.predict import predictions, read_conditions
    from firesift.flows.danger.registry import load_danger_model
    from firesift.flows.opening import open_workspace
    from firesift.storage.exports import write_table

    bounds = read_conditions(conditions or [])
    if bool(file) == bool(bounds) or any(low != high for low, high in bounds.values()):
        raise InputError("Give either a table, or one value for each input with --set.")
    opened = open_workspace(workspace)
    chosen = load_danger_model(opened, model)
    given = values = pd.DataFrame([{name: low for name, (low, _) in bounds.items()}])
    if file:
        table = read_daily_table(file, chosen.card.inputs, opened.settings.encoding)
        output.warn_of_bad_rows(table.text.bad_rows)
        given, values = table.text.cells.loc[table.values.index], table.values
    predicted = predictions(chosen, values)
    given = given.rename(columns={name: f"given_{name}" for name in predicted.columns})
    write_table(out, given.join(predicted), source=file)


@danger.command()
def optimise(
    conditions: Annotated[
        list[str] | None,
        typer.Option("--set", help="An input's value or range, such as temp=10..30."),
    ] = None,
    highest: Annotated[
        bool, typer.Option("--highest/--lowest", help="Which risk to look for.")
    ] = False,
    model: DangerModelOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Find the conditions of lowest or highest risk, within bounds."""
    from firesift.flows.danger.predict import predictions, read_conditions
    from firesift.flows.danger.registry import load_danger_model
    from firesift.flows.opening import open_workspace
    from firesift.storage.exports import write_table

    chosen = load_danger_model(open_workspace(workspace), model)
    found = chosen.extreme_conditions(read_conditions(conditions or []), highest)
    write_table(None, found.join(predictions(chosen, found)))


@danger.command()
def expression(model: DangerModelOption = None, workspace: WorkspaceOption = None) -> None:
    """Print a perceptron as a plain expression."""
    from firesift.flows.danger.registry import load_danger_model
    from firesift.flows.opening import open_workspace

    card = load_danger_model(open_workspace(workspace), model).card
    if not card.expression:
        raise InputError(f"{card.id} is {card.method}. Only a perceptron has an expression.")
    output.say(card.expression.rstrip())
