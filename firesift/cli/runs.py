"""Commands that run the Prefect flows."""

from contextlib import nullcontext
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from firesift.cli import output
from firesift.cli.options import AsOfOption, JsonOption, RegionOption, WorkspaceOption
from firesift.core.errors import FiresiftError

if TYPE_CHECKING:
    from firesift.flows.night import Night

_GAPS_SHOWN = 3


def nightly(
    region: RegionOption = None,
    as_of: AsOfOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pull what is new from FIRMS, score it, and publish the layers."""
    from firesift.flows.alerting.failures import failure_reported
    from firesift.flows.detections.regions import find_region
    from firesift.flows.orchestration.server import prefect_session
    from firesift.storage.workspace import Workspace

    opened = Workspace(workspace)
    opened.refuse_mixing()
    regions = [region] if region else opened.settings.region
    if region or not regions:  # a typing mistake shouldn't wait for Prefect to start
        with (
            failure_reported(opened, f"nightly run of {region}", datetime.now(UTC))
            if opened.exists()
            else nullcontext()
        ):
            find_region(opened, region)
    with output.progress(), prefect_session():
        from firesift.flows.orchestration.prefect_flows import nightly, on_cluster

        flow, nights = on_cluster(nightly, opened.settings), []
        for text in regions:
            try:
                nights.append(flow(str(opened.root), text, as_of))
            except FiresiftError as error:  # one region's failure must not cost the others
                output.warn(error, "Error")
    for night in nights:
        for warning in night.warnings:
            output.warn(warning)
        if as_json:
            output.say_json(night)
            continue
        _summarise(night)
        if night.gaps:
            more = " and more" * (len(night.gaps) > _GAPS_SHOWN)
            hint = "" if opened.settings.firms_key else " A FIRMS key fills this (firms_key)."
            output.say(f"No data for {', '.join(night.gaps[-_GAPS_SHOWN:])}{more}.{hint}")
    raise typer.Exit(int(len(nights) < len(regions)))


def demo(
    workspace: Annotated[str, typer.Option(metavar="DIR", help="Where to run.")] = "firesift-demo",
) -> None:
    """Run the whole job offline, on a simulated Greek summer."""
    from firesift.demo.run import run_demo

    with output.progress():
        cards, night = run_demo(workspace)
    output.say("All of this is simulated: no detection or figure is real.")
    output.say(f"Backfilled, and trained {', '.join(card.id for card in cards)}")
    _summarise(night)


def _summarise(night: "Night") -> None:
    output.say(f"{night.region}, {night.as_of:%Y-%m-%d %H:%M} UTC: {night.new_detections:,} stored")
    output.say(f"Latest: {output.counted(night.classes)}, {night.to_review:,} to review")
    output.say(f"New fires: {night.new_events:,}")
    output.say(f"Model: {night.model}")
    output.say(f"Layer: {night.layer}")
    output.say(f"Map: {night.map}")


def serve(
    region: Annotated[
        list[str] | None, typer.Option(help="Repeat for more. Default: the setting.")
    ] = None,
    port: Annotated[
        int, typer.Option(help="For its own Prefect server, without PREFECT_API_URL.")
    ] = 4200,
    workspace: WorkspaceOption = None,
) -> None:
    """Run each region's nightly and weekly flows on their schedules, until stopped."""
    from firesift.flows.detections.regions import chosen_regions
    from firesift.flows.orchestration.server import lasting_server
    from firesift.storage.workspace import Workspace

    opened = Workspace(workspace)
    regions = chosen_regions(opened, region or [])
    with lasting_server(opened.local_folder("prefect"), port):
        from firesift.flows.schedules import serve_regions

        output.say(f"Serving {', '.join(regions)}, on the schedule {opened.settings.schedule}")
        serve_regions(opened, regions)
