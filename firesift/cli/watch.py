"""Commands that show how things stand."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.filesize import decimal

from firesift.cli import output
from firesift.cli.lists import prepare_lists
from firesift.cli.options import (
    FromOption,
    JsonOption,
    ModelOption,
    RegionOption,
    ToOption,
    WorkspaceOption,
)

if TYPE_CHECKING:
    from firesift.flows.status import Freshness, RegionStatus, Status

_DAMAGED_FILES_SHOWN = 10


def status(
    prometheus: Annotated[
        Path | None, typer.Option(help="Also write this Prometheus text file.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show freshness, gaps and disk use. It fails if anything is stale, or no run has succeeded."""
    from firesift.flows.opening import open_workspace
    from firesift.flows.status import prometheus_text, workspace_status
    from firesift.storage.files import write_bytes

    found = workspace_status(open_workspace(workspace, read_only=True), datetime.now(UTC))
    if prometheus:
        write_bytes(prometheus, prometheus_text(found))
    if as_json:
        output.say_json(found)
    else:
        output.say(_headline(found))
        output.say(f"Serving {found.serving_model}. Alerts waiting: {found.alerts_pending}")
        if found.postgis:
            output.say(f"PostGIS: {found.postgis}")
        output.say(f"Lists: {found.lists}\n")
        for name, region in found.regions.items():
            output.say_table((name, ""), [*_run_lines(region), *_data_lines(region)])
        if not found.regions:
            output.say_table(("workspace", ""), _data_lines(found))
        _show_disk(found)
    raise typer.Exit(1 if found.problems else 0)


def _headline(found: "Status") -> str:
    if found.problems:
        text = "; ".join([*found.problems, *found.warnings])
        return text[0].upper() + text[1:]
    if found.warnings:
        return f"All is fresh, but {'; '.join(found.warnings)}"
    return "All is fresh"


def _show_disk(found: "Status") -> None:
    if found.disk_bytes:
        sizes = [(f"  {name}/", decimal(size)) for name, size in found.disk_bytes.items()]
        output.say_table(("disk", decimal(sum(found.disk_bytes.values()))), sizes)
    for name in found.damaged_files[:_DAMAGED_FILES_SHOWN]:
        output.say(f"Set aside: {name}")
    if len(found.damaged_files) > _DAMAGED_FILES_SHOWN:
        output.say(f"and {len(found.damaged_files) - _DAMAGED_FILES_SHOWN:,} more")


def _when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC" if moment else "none"


def _data_lines(data: "Freshness") -> list[tuple[str, str]]:
    return [
        ("  newest detection", _when(data.newest_detection)),
        *((f"  {name}", f"fetched to {day}") for name, day in sorted(data.fetched_until.items())),
        *(
            (f"  {name}", f"{share:.0%} of the newest week")
            for name, share in data.context_filled.items()
        ),
    ]


def _run_lines(region: "RegionStatus") -> list[tuple[str, str]]:
    run, graded = region.last_run, region.agreement.get("undisputed", {})
    agreement = "no labels yet"
    if graded.get("rows"):
        plain = region.agreement["everything_is_a_fire"]["accuracy"]
        agreement = f"{graded['accuracy']:.1%} of {graded['rows']:,} rows (all fire: {plain:.1%})"
    return [
        (
            "  last run",
            f"{_when(datetime.fromisoformat(run['at']))}, {run['error'] or 'good'}"
            if run
            else "none",
        ),
        ("  layers", _when(region.layer_as_of)),
        ("  gaps", ", ".join(region.gaps) or "none"),
        ("  agreement with NASA", agreement),
    ]


def map_(
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("map.html"),
    region: RegionOption = None,
    first: FromOption = None,
    last: ToOption = None,
    model: ModelOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write a map of stored detections and photos as one HTML file. Default: the newest week."""
    from firesift.flows.detections.regions import find_region
    from firesift.flows.opening import open_workspace
    from firesift.flows.views import stored_snapshot
    from firesift.outputs.map.page import map_page
    from firesift.storage.files import write_bytes
    from firesift.storage.reports import check_page_path

    check_page_path(out)
    opened = open_workspace(workspace)
    prepare_lists(opened)
    snapshot = stored_snapshot(
        opened, find_region(opened, region) if region else None, first, last, model
    )
    write_bytes(out, map_page(snapshot))
    photos = f" and {len(snapshot.photos):,} photos" if len(snapshot.photos) else ""
    output.say(f"Mapped {len(snapshot.detections):,} detections{photos} in {out}")
