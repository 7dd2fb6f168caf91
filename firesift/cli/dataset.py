"""Commands that build and export the dataset."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firesift.cli import output
from firesift.cli.lists import prepare_lists
from firesift.cli.options import FromOption, JsonOption, RegionOption, ToOption, WorkspaceOption
from firesift.cli.short_run import tuned_imports

if TYPE_CHECKING:
    from firesift.flows.backfill import Backfilled

_TRY_AGAIN_LATER = 75  # EX_TEMPFAIL


def backfill(
    region: RegionOption = None,
    first: FromOption = None,
    last: ToOption = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            help="firms, fires, scars, or a context source such as weather. Repeat for more."
        ),
    ] = None,
    plan: Annotated[bool, typer.Option("--plan", help="Only estimate the cost.")] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for more quota when it runs out.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch past detections and their context. Without --region, add context to stored ones."""
    with tuned_imports():
        from firesift.cli.jobs import run_job
        from firesift.flows.backfill import choose, chosen_parts, plan_backfill, run_backfill
        from firesift.flows.opening import open_workspace
        from firesift.flows.tasks import IncompleteError

    opened = open_workspace(workspace)
    parts = chosen_parts(only)
    selection = choose(opened, region, first, last, parts)
    if plan:
        _show_plan(plan_backfill(selection, parts), as_json)
        return
    opened.refuse_mixing()
    with output.progress():
        try:
            done = run_job(
                opened,
                lambda tasks: run_backfill(selection, parts, wait, tasks),
                lambda flows: flows.backfill(opened.address, region, first, last, [*parts], wait),
                needs_server=bool(opened.settings.dask),
            )
        except IncompleteError as error:
            done = error.result
    _show_backfill(done, as_json)
    if done.failures:
        raise typer.Exit(1)
    if done.resume_at:
        raise typer.Exit(_TRY_AGAIN_LATER)


def _show_plan(costs: dict[str, int], as_json: bool) -> None:
    if as_json:
        output.say_json(costs)
        return
    rows = [(name.replace("_", " "), f"{count:,}") for name, count in costs.items()]
    output.say_table(("To do", "Count"), rows)
    if costs["firms_requests"]:
        output.say("Context is counted for stored detections. Run --only firms, then plan again.")
    if costs["ndvi_requests"]:
        output.say("NDVI is counted for clear skies. Clouds add requests.")
    if "scars_to_map" in costs:
        output.say("Scars are counted for fires on record. Run --only fires, then plan again.")


def _show_backfill(done: "Backfilled", as_json: bool) -> None:
    from firesift.flows.backfill import unit_of

    for note in done.notes:
        output.warn(note)
    for failure in done.failures:
        output.warn(failure, "Failed")
    if as_json:
        output.say_json(done)
        return
    for name, count in done.new.items():
        statuses = [f"{n:,} {status}" for status, n in done.by_status.get(name, {}).items()]
        if statuses:
            output.say(f"{name}: {count:,} {unit_of(name)} looked up: {', '.join(statuses)}")
        else:
            output.say(f"{name}: {count:,} {unit_of(name)} added")
    if done.failures:
        output.say(f"{len(done.failures)} failed. Run it again to fetch only what is missing.")


def export(
    out: Annotated[Path, typer.Option(help="A .parquet or .csv file.")],
    region: RegionOption = None,
    first: FromOption = None,
    last: ToOption = None,
    layer: Annotated[str, typer.Option(help="detections or events.")] = "detections",
    columns: Annotated[
        list[str] | None,
        typer.Option(help="Columns or groups, such as id,label,weather. Default: all."),
    ] = None,
    answers: Annotated[
        bool, typer.Option("--answers", help="Add class, p_fire, rule, event_id, split and learnt.")
    ] = False,
    tiles: Annotated[
        bool, typer.Option("--tiles", help="Copy the NDVI tiles into a folder beside the file.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the assembled dataset, with one row a detection or a fire."""
    with tuned_imports():
        from firesift.flows.detections.regions import select
        from firesift.flows.export import export_of
        from firesift.flows.opening import open_workspace
        from firesift.storage.exports import check_dataset_path, write_dataset

    check_dataset_path(out)
    selection = select(open_workspace(workspace), region, first, last)
    chosen = export_of(selection, layer, columns, answers, out if tiles else None)
    if chosen.needs_lists:
        prepare_lists(selection.workspace, for_training=True)
    with output.progress():
        count = write_dataset(out, chosen.chunks(), chosen.columns)
    output.say(f"Wrote {output.plural(count, layer.lower().removesuffix('s'))} to {out}")
