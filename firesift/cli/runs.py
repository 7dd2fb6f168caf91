"""Commands that run the Prefect flows."""

import signal
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from firesift.cli import output
from firesift.cli.options import AsOfOption, JsonOption, RegionsOption, WorkspaceOption
from firesift.core.errors import FiresiftError

if TYPE_CHECKING:
    from firesift.flows.night.report import NightReport

_GAPS_SHOWN = 3


class Terminated(BaseException):
    """SIGTERM. It is no `SystemExit`, which a night takes for the failure of one stage."""


def _unwind(*_: object) -> None:
    """So that half-written files are removed."""
    raise Terminated


def nightly(
    region: RegionsOption = None,
    as_of: AsOfOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch new detections from FIRMS, score them, alert, and publish the layers."""
    from firesift.flows.detections.regions import require_regions
    from firesift.flows.opening import open_for_run
    from firesift.flows.orchestration.nights import run_nights_now

    opened = open_for_run(workspace)
    signal.signal(signal.SIGTERM, _unwind)
    opened.refuse_mixing()
    with output.progress():
        results = run_nights_now(opened, require_regions(opened, region or []), as_of)
    errors = [result for result in results if isinstance(result, Exception)]
    for result in results:
        if isinstance(result, FiresiftError):
            output.warn(result, "Error")
        elif not isinstance(result, Exception):
            _report(result, as_json, has_key=bool(opened.settings.firms_key))
    for error in errors:
        if not isinstance(error, FiresiftError):  # a fault of ours, which needs its traceback
            raise error
    raise typer.Exit(1 if errors else 0)


def watch(
    region: RegionsOption = None, as_of: AsOfOption = None, workspace: WorkspaceOption = None
) -> None:
    """Fetch new geostationary scans and alert. Once an hour, do the same for FIRMS's detections.

    Run it every ten minutes, beside a nightly run, which does the slow downloads.
    """
    from firesift.flows.detections.regions import require_regions
    from firesift.flows.opening import open_for_run
    from firesift.flows.tasks import Tasks
    from firesift.flows.watch import run_watch

    opened = open_for_run(workspace, "watch")
    signal.signal(signal.SIGTERM, _unwind)
    turn = run_watch(opened, require_regions(opened, region or []), as_of, Tasks())
    for warning in turn.warnings:
        output.warn(warning)
    for error in turn.errors:
        raise error
    read = "scans and FIRMS's detections" if turn.has_read_polar else "scans"
    output.say(f"{turn.as_of:%Y-%m-%d %H:%M} UTC: looked for new {read}")


def _report(night: "NightReport", as_json: bool, has_key: bool) -> None:
    for warning in night.warnings:
        output.warn(warning)
    if as_json:
        output.say_json(night)
        return
    _summarise(night)
    if night.gaps:
        more = " and more" if len(night.gaps) > _GAPS_SHOWN else ""
        hint = "" if has_key else " A FIRMS key fills this (firms_key)."
        output.say(f"No data for {', '.join(night.gaps[-_GAPS_SHOWN:])}{more}.{hint}")


def demo(
    workspace: Annotated[str, typer.Option(metavar="DIR", help="Where to run.")] = "firesift-demo",
) -> None:
    """Run the whole job offline, on a simulated Greek summer."""
    from firesift.core.extras import has_extra, how_to_install
    from firesift.demo.run import run_demo

    with output.progress():
        done = run_demo(workspace)
    output.say("All of this is simulated: no detection or figure is real.\n")
    trained = ", ".join(card.id for card in done.cards)
    output.say(f"Backfilled, exported the dataset, and from it trained {trained}")
    if not has_extra("networks"):
        output.say(f"Left out the two networks. They need {how_to_install('networks')}")
    accuracy = done.comparison.figures["undisputed"]["accuracy"]
    output.say(
        f"On {accuracy.rows:,} later detections the trees are right in {accuracy.first:.1%}, and "
        f"the starter model in {accuracy.second:.1%}\n"
    )
    output.say(f"The night sent {output.plural(len(done.alerts), 'message')}:\n")
    for title, body in done.alerts:
        is_summary = body.startswith("- ")  # a line for each lesser fire
        output.say(textwrap.indent(f"{title}\n" if is_summary else f"{title}\n{body}\n", "  "))
    _summarise(done.night)
    for name, path in done.files.items():
        output.say(f"{name}: {path}")


def _summarise(night: "NightReport") -> None:
    output.say(f"{night.region}, {night.as_of:%Y-%m-%d %H:%M} UTC: {night.new_detections:,} stored")
    output.say(f"Latest: {output.counted(night.classes)}, {night.to_review:,} to review")
    output.say(f"New fires: {night.new_events:,}")
    output.say(f"Model: {night.model}")
    output.say(f"Layer: {night.layer}")
    output.say(f"Map: {night.map}")


def serve(
    region: RegionsOption = None,
    port: Annotated[
        int, typer.Option(help="The port of the local Prefect server, if it starts one.")
    ] = 4200,
    workspace: WorkspaceOption = None,
) -> None:
    """Run the nightly and weekly flows on their schedules, until stopped."""
    from firesift.flows.detections.regions import chosen_regions
    from firesift.flows.opening import open_for_run
    from firesift.flows.orchestration.server import lasting_server

    opened = open_for_run(workspace, "start of serve")
    regions = chosen_regions(opened, region or [])
    with lasting_server(opened, port) as address:
        from firesift.flows.schedules import is_watching, serve_regions

        output.say(f"Serving {', '.join(regions)}, on the schedule {opened.settings.schedule}")
        if is_watching(opened.settings):
            output.say("Watching for fires every ten minutes")
        output.say(f"Prefect: {address.removesuffix('/api')}")
        serve_regions(opened, regions)
