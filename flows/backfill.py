"""Fill a region's detections and their context over any range of days. A night is a short one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime

from firesift.core import context
from firesift.core.errors import InputError, ServiceError
from firesift.flows.context.ndvi import ndvi_source
from firesift.flows.context.partitions import Source, fill
from firesift.flows.context.terrain import terrain_source
from firesift.flows.context.weather import fill_weather
from firesift.flows.detections.pull import FirmsPull, unwatched_days
from firesift.flows.detections.regions import find_region
from firesift.flows.detections.selection import Selection, day_range, require_detections
from firesift.flows.orchestration.tasks import Outcome, Tasks
from firesift.storage.workspace import Workspace

PARTS = ("firms", *context.SOURCES)
_FAILURES_IN_A_ROW = 6


@dataclass(frozen=True)
class Backfilled:
    """`new` counts detections, but days of a cell for weather."""

    new: dict[str, int]
    failures: list[str]
    notes: list[str]
    resume_at: datetime | None


def choose(
    workspace: Workspace,
    region: str | None,
    first: date | None,
    last: date | None,
    parts: Sequence[str],
) -> Selection:
    """With no region, the detections that are stored."""
    days = day_range(first, last)
    if region and "firms" in parts and not first:
        raise InputError("Give --from, the first day to pull.")
    if not region and list(parts) == ["firms"]:
        raise InputError("Give --region, to pull its detections.")
    if not (region and "firms" in parts):
        require_detections(workspace, days)
    found = find_region(workspace, region) if region else None
    return Selection(workspace, found, days, datetime.now(UTC))


def raster_source(selection: Selection, name: str) -> Source:
    if name == "terrain":
        return terrain_source(selection.workspace)
    return ndvi_source(selection.workspace, selection.now.date())


def fill_context(
    selection: Selection, name: str, outcome: Outcome, tasks: Tasks, wait: bool = False
) -> Outcome:
    try:
        if name == "weather":
            fill_weather(selection, outcome, tasks, wait)
        else:
            fill(selection, raster_source(selection, name), outcome, tasks)
    except InputError as error:  # one source's setting is wrong, and the others can go on
        outcome.record(0, [ServiceError(error)])
    return outcome


def run_backfill(
    selection: Selection, parts: Sequence[str], wait: bool, tasks: Tasks
) -> Backfilled:
    workspace, region = selection.workspace, selection.region
    workspace.refuse_mixing()
    outcomes = {}
    if region and "firms" in parts:
        outcomes["firms"] = outcome = Outcome(_FAILURES_IN_A_ROW)
        FirmsPull(workspace, region, selection.days, selection.now, outcome).run(tasks)
        hint = (
            "" if workspace.settings.firms_key else " Days outside the yearly archives need a key."
        )
        gaps = unwatched_days(workspace, region, selection.days, selection.now)
        outcome.notes += [f"No data for {', '.join(map(str, gaps))}.{hint}"] * bool(gaps)
    for name in (name for name in context.SOURCES if name in parts):
        outcomes[name] = fill_context(selection, name, Outcome(_FAILURES_IN_A_ROW), tasks, wait)
    return Backfilled(
        {name: outcome.new for name, outcome in outcomes.items()},
        [f"{name}, {text}" for name, outcome in outcomes.items() for text in outcome.failures],
        [f"{name}: {text}" for name, outcome in outcomes.items() for text in outcome.notes],
        max(filter(None, (outcome.resume_at for outcome in outcomes.values())), default=None),
    )
