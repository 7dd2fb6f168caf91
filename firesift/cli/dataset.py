"""Commands that build and export the dataset."""

from dataclasses import asdict
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from firesift.cli import output
from firesift.cli.options import FromOption, JsonOption, RegionOption, ToOption, WorkspaceOption

_TRY_AGAIN_LATER = 75  # EX_TEMPFAIL


class Part(StrEnum):
    FIRMS = "firms"
    WEATHER = "weather"
    TERRAIN = "terrain"
    NDVI = "ndvi"


def backfill(
    region: RegionOption = None,
    first: FromOption = None,
    last: ToOption = None,
    only: Annotated[
        list[Part] | None,
        typer.Option(
            case_sensitive=False, help="firms, weather, terrain or ndvi. Repeat for more."
        ),
    ] = None,
    plan: Annotated[bool, typer.Option("--plan", help="Only count the cost.")] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Sleep when a quota ends, and go on.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pull past detections and their context. Without --region, context for those stored."""
    from firesift.flows.backfill import choose
    from firesift.flows.context.estimate import plan_backfill
    from firesift.flows.orchestration.server import prefect_session
    from firesift.storage.workspace import Workspace

    opened, parts = Workspace(workspace), tuple(part.value for part in only or Part)
    selection = choose(opened, region, first, last, parts)
    if plan:
        cost = plan_backfill(selection, parts)
        if as_json:
            return output.say_json(cost)
        rows = [(name.replace("_", " "), f"{count:,}") for name, count in asdict(cost).items()]
        output.say_table(("To do", "Count"), rows)
        if cost.firms_requests:
            output.say(
                "Context is counted for stored detections. Run --only firms, then plan again."
            )
        return None
    opened.refuse_mixing()
    with output.progress(), prefect_session():
        from firesift.flows.orchestration import prefect_flows as orchestration

        flow = orchestration.on_cluster(orchestration.backfill, opened.settings)
        done = flow(str(opened.root), region, first, last, parts, wait)
    for note in done.notes:
        output.warn(note)
    for failure in done.failures:
        output.warn(failure, "Failed")
    if as_json:
        output.say_json(done)
    else:
        for name, count in done.new.items():
            output.say(
                f"{name}: {count:,} {'days of a cell' if name == 'weather' else 'detections'} added"
            )
        if done.failures:
            output.say(f"{len(done.failures)} failed. Run it again to fetch only what is missing.")
    raise typer.Exit(1 if done.failures else _TRY_AGAIN_LATER if done.resume_at else 0)


def export(
    out: Annotated[Path, typer.Option(help="A .parquet or .csv file.")],
    region: RegionOption = None,
    first: FromOption = None,
    last: ToOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the assembled dataset, with one row a detection."""
    from firesift.flows.detections.regions import find_region
    from firesift.flows.detections.selection import Selection, day_range
    from firesift.flows.export import dataset_chunks
    from firesift.storage.exports import write_dataset
    from firesift.storage.workspace import Workspace

    opened = Workspace(workspace)
    area = find_region(opened, region) if region else None
    selection = Selection(opened, area, day_range(first, last), datetime.now(UTC))
    with output.progress():
        count = write_dataset(out, dataset_chunks(selection))
    output.say(f"Wrote {count:,} detections to {out}")
