"""Snapshots outside a night: of scored files, of stored days, and of what was last published."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import pandas as pd
import shapely

from firesift.core.context import as_table
from firesift.core.coverage import DayRange
from firesift.core.errors import WorkspaceError
from firesift.core.fires import ACTIVE_HOURS, BURNING, FIRE_TYPES, NO_LONGER_SEEN
from firesift.core.region import Region
from firesift.features.sightings import BEFORE_AN_EVENT
from firesift.features.sites import SITE_TYPES
from firesift.fires.record import FireRecord
from firesift.flows.detections.regions import find_region
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import score
from firesift.flows.scoring.stored import around, with_whole_fires
from firesift.outputs.layers.snapshot import Snapshot, TimeSpan, newest_photo, week_of_photos
from firesift.storage.layers import PROPERTIES, read_geopackage
from firesift.storage.publication import LayerFolder, RegionState
from firesift.storage.selection import Selection, day_range
from firesift.storage.workspace import Workspace

_DANGER_LASTS = timedelta(days=2)


def published_snapshot(workspace: Workspace, state: RegionState) -> Snapshot:
    """What the last night published, with the photos up to the present."""
    now = datetime.fromisoformat(state.read("published")["as_of"])
    package = LayerFolder(state.layers).geopackage
    # An earlier release's layers lack some properties.
    detections = read_geopackage(package, "detections")
    events = read_geopackage(package, "events", is_shaped=True)
    if "status" not in events:
        status = events["active"].map({True: BURNING, False: NO_LONGER_SEEN})
        events = events.assign(status=status, review=False, agricultural=False)
    return Snapshot(
        workspace,
        state.region(),
        now,
        detections=detections.assign(**as_table(detections, PROPERTIES)),
        events=events.assign(**as_table(events, FIRE_TYPES)),
        danger=current_danger([state], now),
        photo_span=week_of_photos(now, is_live=True),
        record=FireRecord(workspace, keep=False),
        tables={"sites": as_table(read_geopackage(package, "sites"), SITE_TYPES)},
    )


def current_danger(states: list[RegionState], now: datetime) -> pd.DataFrame | None:
    """The stored danger grids that are about that time, as one table."""
    current = []
    for state in states:
        grid = state.table("danger")
        if grid is not None and abs(pd.Timestamp(grid["date"].min(), tz=UTC) - now) < _DANGER_LASTS:
            current.append(grid)
    return pd.concat(current, ignore_index=True) if current else None


def snapshot_of(
    workspace: Workspace,
    scored: pd.DataFrame,
    region: Region | None = None,
    whole: pd.DataFrame | None = None,
) -> Snapshot:
    """As of the newest row. Fires are whole as far as the record knows them, and keep its ids.

    For stored days, `whole` holds the scored rows and the rest of their fires.
    """
    now = scored["acquired_at"].max() if len(scored) else datetime.now(UTC)
    record = FireRecord(workspace, keep=False)
    record.add(scored if whole is None else whole, are_stored=whole is not None)
    scored = scored.assign(event_id=record.event_ids(scored))
    first = min([now, *scored["acquired_at"][:1]])
    return Snapshot(
        workspace,
        region,
        now,
        detections=scored,
        events=record.fires(now, ids=scored["event_id"].dropna().unique().tolist()),
        danger=current_danger(RegionState.all(workspace), now),
        photo_span=TimeSpan(first - BEFORE_AN_EVENT, now + timedelta(hours=ACTIVE_HOURS)),
        is_stored=False,
        record=record,
    )


def within_region(snapshot: Snapshot, region: Region) -> Snapshot:
    """Keep the detections that lie in the region, and the whole of each fire that touches it."""
    detections, events = snapshot.detections, snapshot.events
    touches = shapely.intersects(region.area, events["geometry"].to_numpy(object))
    return replace(
        snapshot,
        region=region,
        detections=detections[region.holds(detections)].reset_index(drop=True),
        events=events[touches].reset_index(drop=True),
    )


def stored_snapshot(
    workspace: Workspace,
    region: str | None,
    first: date | None,
    last: date | None,
    model: str | None,
) -> Snapshot:
    """Of the days given, or else of the newest week that has a detection or a photo."""
    area = find_region(workspace, region) if region else None
    selection = Selection(workspace, area, day_range(first, last), datetime.now(UTC))
    end = datetime.combine(selection.days.last, time.max, UTC)
    newest_month = next(selection.months("Reading", newest_first=True), None)
    if newest_month:
        newest = newest_month[1]["acquired_at"].max()
    else:
        start = datetime.combine(selection.days.first, time(), UTC)
        newest = newest_photo(workspace, area, TimeSpan(start, end))
    if newest is None:
        raise WorkspaceError(
            f"{workspace.root} has no detections or photos of that place and time."
        )
    days = DayRange(first or newest.date() - timedelta(days=6), newest.date())
    chosen = load_model(workspace, model)
    nearby = replace(selection, region=around(area))
    scored = score(workspace, nearby.read(days), chosen)
    whole = with_whole_fires(workspace, scored, days, nearby.region, selection.now, chosen)
    if area:
        scored = scored[area.holds(scored)].reset_index(drop=True)
    photo_span = TimeSpan(datetime.combine(days.first, time(), UTC), end)
    return replace(snapshot_of(workspace, scored, area, whole), now=newest, photo_span=photo_span)
