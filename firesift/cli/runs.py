"""Commands that run the Prefect flows."""

from typing import TYPE_CHECKING, Annotated

import typer

from firesift.cli import output
from firesift.cli.options import AsOfOption, JsonOption, RegionOption, WorkspaceOption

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
    from firesift.flows.prefect_setup import prefect_session
    from firesift.flows.regions import find_region
    from firesift.storage.workspace import Workspace

    opened = Workspace(workspace)
    opened.refuse_mixing()
    find_region(opened, region)  # a typing mistake shouldn't wait for Prefect to start
    with output.progress(), prefect_session():
        from firesift.flows.orchestration import nightly, on_cluster

        night = on_cluster(nightly, opened.settings)(str(opened.root), region, as_of)
    for warning in night.warnings:
        output.warn(warning)
    if as_json:
        return output.say_json(night)
    _summarise(night)
    if night.gaps:
        more = " and more" * (len(night.gaps) > _GAPS_SHOWN)
        hint = "" if opened.settings.firms_key else " A FIRMS key fills this (firms_key)."
        output.say(f"No data for {', '.join(night.gaps[-_GAPS_SHOWN:])}{more}.{hint}")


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
    output.say(f"Model: {night.model}")
    output.say(f"Layer: {night.layer}")
