"""Fill a region's detections and their context over any range of days. A night is a short one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from firesift.core.coverage import ALL_DAYS
from firesift.core.errors import InputError
from firesift.core.region import Region
from firesift.fires.record import FireRecord
from firesift.fires.scored import ScoredDetections
from firesift.fires.unmapped import due_fires
from firesift.flows.context.source import ContextProgress
from firesift.flows.context.sources import SOURCES, source_names, sources_named
from firesift.flows.detections.pull import FirmsPull
from firesift.flows.detections.regions import select
from firesift.flows.detections.summaries import update_summaries
from firesift.flows.scars import map_scars
from firesift.flows.tasks import Progress, Tasks
from firesift.storage.selection import Selection, day_range, require_detections
from firesift.storage.watched import unwatched_days
from firesift.storage.workspace import Workspace

FIRMS, FIRES, SCARS = "firms", "fires", "scars"
_FAILURES_IN_A_ROW = 6


@dataclass(frozen=True)
class Backfilled:
    # What each part added, in its `unit_of`.
    new: dict[str, int]
    # For each context source, the same by status.
    by_status: dict[str, dict[str, int]]
    failures: list[str]
    notes: list[str]
    resume_at: datetime | None


def chosen_parts(names: Sequence[str] | None = None) -> tuple[str, ...]:
    """The parts that `--only` names, or else the detections and all their context."""
    usual = (FIRMS, *source_names())
    known = (*usual, FIRES, SCARS)
    for name in names or ():
        if name.lower() not in known:
            raise InputError(f"--only {name}: give one of {', '.join(known)}.")
    return tuple(name.lower() for name in names or usual)


def unit_of(part: str) -> str:
    return next(
        (source.unit for source in sources_named([part])),
        part if part in (FIRES, SCARS) else "detections",
    )


def choose(
    workspace: Workspace,
    region: str | None,
    first: date | None,
    last: date | None,
    parts: Sequence[str],
) -> Selection:
    """What to backfill. With no region, that is the detections that are stored."""
    days = day_range(first, last)
    pulls_detections = bool(region) and FIRMS in parts
    if pulls_detections and not first:
        raise InputError("Give --from, the first day to pull.")
    if not region and list(parts) == [FIRMS]:
        raise InputError("Give --region, to pull its detections.")
    if not pulls_detections:
        require_detections(workspace, days)
    return select(workspace, region, first, last)


def plan_backfill(selection: Selection, parts: Sequence[str]) -> dict[str, int]:
    """What it would cost. Context and scars are counted for the detections and fires stored."""
    plan = {
        "detections": sum(len(rows) for _, rows in selection.months("Counting")),
        "firms_requests": 0,
        **{cost: 0 for source in SOURCES for cost in source.costs},
    }
    if selection.region and FIRMS in parts:
        pull = FirmsPull(
            selection.workspace, selection.region, selection.days, selection.now, Progress(1)
        )
        plan["firms_requests"] = pull.estimate_requests()
    if SCARS in parts:
        record, days = FireRecord(selection.workspace), selection.days & ALL_DAYS
        plan["scars_to_map"] = len(due_fires(record, selection.region, days, selection.now, True))
    disk_bytes = 0
    for source in sources_named(parts):
        costs = source.estimate(selection)
        plan |= {cost: costs[cost] for cost in source.costs}
        disk_bytes += costs["disk_bytes"]
    return plan | {"disk_megabytes": math.ceil(disk_bytes / 1e6)}


def run_backfill(
    selection: Selection, parts: Sequence[str], wait_for_quota: bool, tasks: Tasks
) -> Backfilled:
    selection.workspace.refuse_mixing()
    done: dict[str, Progress] = {}
    by_status = {}
    if selection.region and FIRMS in parts:
        done[FIRMS] = _pull(selection, selection.region, tasks)
    for source in sources_named(parts):
        progress = ContextProgress(_FAILURES_IN_A_ROW, wait_for_quota=wait_for_quota)
        with progress.recording_bad_settings():
            source.fill(selection, progress, tasks)
        done[source.name] = progress
        by_status[source.name] = dict(progress.by_status.most_common())
    if FIRES in parts or SCARS in parts:
        done[FIRES] = tasks.run("fires", _record_fires, selection)
    if SCARS in parts:
        record, done[SCARS] = FireRecord(selection.workspace), Progress(_FAILURES_IN_A_ROW)
        days = selection.days & ALL_DAYS
        map_scars(record, selection.region, days, selection.now, done[SCARS], tasks)
    return Backfilled(
        new={name: progress.new for name, progress in done.items()},
        by_status=by_status,
        failures=[f"{name}, {text}" for name in done for text in done[name].failures],
        notes=[f"{name}: {text}" for name in done for text in done[name].notes],
        resume_at=max((each.resume_at for each in done.values() if each.resume_at), default=None),
    )


def _pull(selection: Selection, region: Region, tasks: Tasks) -> Progress:
    workspace = selection.workspace
    progress = Progress(_FAILURES_IN_A_ROW, wait_for_quota=True)
    FirmsPull(workspace, region, selection.days, selection.now, progress).run(tasks)
    update_summaries(workspace, before=selection.now.date())
    gaps = unwatched_days(workspace, region, selection.days, selection.now)
    if gaps:
        note = f"No data for {', '.join(map(str, gaps))}."
        if not workspace.settings.firms_key:
            note += " Days outside the yearly archives need a key."
        progress.note(note)
    return progress


def _record_fires(selection: Selection) -> Progress:
    """Score the days that have no answers, and put their fires on record. Nobody is alerted."""
    from firesift.flows.scoring.stored import complete_record  # the models are slow to load

    record = FireRecord(selection.workspace)
    before = len(record.without_status(selection.now, selection.region, selection.days))
    complete_record(selection, ScoredDetections(selection.workspace), record)
    after = len(record.without_status(selection.now, selection.region, selection.days))
    return Progress(_FAILURES_IN_A_ROW, new=max(after - before, 0))
