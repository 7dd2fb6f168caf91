"""What `map` and `report` show. They work on drafts of the stores, and change nothing."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import shapely

from firesift.core.coverage import ALL_DAYS, DayRange
from firesift.core.errors import WorkspaceError
from firesift.core.fires import WATCHED_FOR
from firesift.core.region import Region
from firesift.core.watch import TimeSpan
from firesift.fires.record import FireRecord
from firesift.fires.scored import ScoredDetections
from firesift.fires.sites import site_ids
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.on_demand import score_stored
from firesift.flows.scoring.stored import complete_record
from firesift.outputs.layers.snapshot import Snapshot, newest_photo, snapshot_of
from firesift.outputs.reports.situation import Situation
from firesift.outputs.reports.totals import Totals
from firesift.storage.detections import DetectionStore
from firesift.storage.publication import RegionState
from firesift.storage.selection import Selection, day_range, require_detections
from firesift.storage.workspace import Workspace


def _drafts(workspace: Workspace) -> tuple[ScoredDetections, FireRecord]:
    return ScoredDetections(workspace, is_draft=True), FireRecord(workspace, is_draft=True)


def _newest_detection(selection: Selection) -> datetime | None:
    for _, rows in selection.months("Reading", newest_first=True):
        newest: datetime = rows["acquired_at"].max().to_pydatetime()
        return newest
    return None


def stored_snapshot(
    workspace: Workspace,
    region: Region | None,
    first: date | None,
    last: date | None,
    model: str | None,
) -> Snapshot:
    """Of the days given, or else of the newest week that has a detection or a photo."""
    selection = Selection(workspace, region, day_range(first, last), datetime.now(UTC))
    start = datetime.combine(selection.days.first, time(), UTC)
    end = datetime.combine(selection.days.last, time.max, UTC)
    newest_detection = _newest_detection(selection)
    newest = newest_detection or newest_photo(workspace, region, TimeSpan(start, end))
    if newest is None:
        raise WorkspaceError(
            f"{workspace.root} has no detections or photos of that place and time."
        )
    days = DayRange(first or newest.date() - timedelta(days=6), newest.date())
    if model and newest_detection:
        snapshot = score_stored(workspace, days, load_model(workspace, model), region).snapshot()
    else:
        scored, record = _drafts(workspace)
        complete_record(replace(selection, days=days), scored, record)
        rows = scored.read(replace(selection, days=days))
        snapshot = snapshot_of(record, rows.assign(site_id=site_ids(workspace, rows)), region)
    photo_span = TimeSpan(datetime.combine(days.first, time(), UTC), end)
    return replace(snapshot, now=newest, photo_span=photo_span, scan_days=days)


def last_situation(workspace: Workspace, region: Region | None) -> Situation:
    """As of the last run, or where no run has published, as of the newest stored detection."""
    states = [
        state
        for state in RegionState.all(workspace)
        if region is None or state.region().area.intersects(region.area)
    ]
    published = {state: at for state in states if (at := state.published_at())}
    if published:
        # The oldest gives the age, or a region whose runs have stopped would look quiet.
        now, oldest = max(published.values()), min(published.values())
        regions = [state.region() for state in published]
        joined = Region("", shapely.union_all([each.area for each in regions]))
        region = region or (regions[0] if len(regions) == 1 else joined)
    else:
        require_detections(workspace)
        newest = _newest_detection(Selection(workspace, region, ALL_DAYS, datetime.now(UTC)))
        if newest is None:
            raise WorkspaceError(f"{workspace.root} has no detections in that region.")
        now = oldest = newest

    recent = Selection(workspace, region, DayRange((now - WATCHED_FOR).date(), now.date()), now)
    scored, record = _drafts(workspace)
    if published:
        record.follow(scored)  # for the corrections since
    else:
        complete_record(recent, scored, record)
    fires, days_old = record.fires(now, region, recent.days), (datetime.now(UTC) - oldest).days
    return Situation(workspace, region, now, fires, scored.read(recent), record, days_old)


def stored_totals(
    workspace: Workspace,
    region: Region | None,
    first: date | None,
    last: date | None,
    by_area: bool,
) -> Totals:
    """A date that is not given is the first or the last that the workspace has data for."""
    now, asked = datetime.now(UTC), day_range(first, last)
    coverage = DetectionStore(workspace).coverage.read(asked & ALL_DAYS)
    spans = [part.days & asked for part in coverage if len(part.days & asked)]
    if not spans:
        raise WorkspaceError(
            f"{workspace.root} has no data for those days. "
            "Add it with `firesift ingest`, or `firesift backfill --region R --from DATE`."
        )
    days = DayRange(
        first or min(span.first for span in spans), last or max(span.last for span in spans)
    )
    scored, record = _drafts(workspace)
    complete_record(Selection(workspace, region, days, now), scored, record)
    return Totals.of(record, region, days, now, coverage, by_area)
