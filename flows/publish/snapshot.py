"""The layers of a place and time: detections, fire events, persistent heat sites and photos."""

from dataclasses import astuple, dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta

import pandas as pd

from firesift.core.context import as_table
from firesift.core.coverage import DayRange
from firesift.core.errors import WorkspaceError
from firesift.core.photos import PHOTO_TABLE, STORED_PHOTO_TABLE
from firesift.core.region import Region
from firesift.features.events import ACTIVE_HOURS, EVENT_TYPES
from firesift.features.sightings import BEFORE_AN_EVENT, with_confirmations
from firesift.features.sites import SITE_COLUMNS, SITE_TYPES, persistent_sites
from firesift.flows.danger.layer import with_danger
from firesift.flows.detections.regions import find_region
from firesift.flows.detections.selection import Selection, day_range
from firesift.flows.detections.tracking import track
from firesift.flows.detections.user_labels import Knowledge
from firesift.flows.modelling.registry import load_model
from firesift.flows.score import score
from firesift.storage.layers import PROPERTIES, read_geopackage
from firesift.storage.photos import PhotoStore, photo_times
from firesift.storage.publication import Layers, RegionState
from firesift.storage.workspace import Workspace

WEEK = timedelta(days=7)
# A camera that is set to another zone can be this far ahead.
CLOCK_ERROR = timedelta(days=1)


@dataclass(frozen=True)
class Snapshot:
    title: str
    now: datetime
    detections: pd.DataFrame
    events: pd.DataFrame
    sites: pd.DataFrame
    danger: pd.DataFrame | None
    photos: pd.DataFrame = field(default_factory=lambda: as_table([], STORED_PHOTO_TABLE))

    def layers(self) -> dict[str, pd.DataFrame]:
        return {
            "events": self.events,
            "sites": self.sites,
            "detections": self.detections,
            "photos": self.photos[list(PHOTO_TABLE)],
        }


def placed_photos(
    workspace: Workspace, region: Region | None, start: datetime, end: datetime
) -> pd.DataFrame:
    photos = PhotoStore(workspace).read(start, end).dropna(subset="longitude")
    return photos[region.holds(photos)] if region else photos


def with_photos(
    workspace: Workspace, snapshot: Snapshot, region: Region | None, start: datetime, end: datetime
) -> Snapshot:
    """With the photos of that span. An older one still confirms an event that goes on."""
    earliest = min([start, *(snapshot.events["first_seen"] - BEFORE_AN_EVENT)])
    photos = placed_photos(workspace, region, earliest, end)
    events = with_confirmations(snapshot.events, photos)
    return replace(snapshot, events=events, photos=photos[photo_times(photos) >= start])


def published_snapshot(workspace: Workspace, state: RegionState) -> Snapshot:
    """What the last night published, with the photos up to the present."""
    now, package = (
        datetime.fromisoformat(state.read("published")["as_of"]),
        Layers(state.layers).geopackage,
    )
    detections, events, sites = (
        read_geopackage(package, kind).astype(types)
        for kind, types in (
            ("detections", PROPERTIES),
            ("events", EVENT_TYPES),
            ("sites", SITE_TYPES),
        )
    )
    snapshot = Snapshot(state.name, now, detections, events, sites, _current_danger([state], now))
    return with_photos(
        workspace, snapshot, state.region(), now - WEEK, datetime.now(UTC) + CLOCK_ERROR
    )


def _current_danger(states: list[RegionState], now: datetime) -> pd.DataFrame | None:
    current = [
        grid
        for state in states
        if (grid := state.table("danger")) is not None
        and abs(pd.Timestamp(grid["date"].min(), tz=UTC) - now) < timedelta(days=2)
    ]
    return pd.concat(current, ignore_index=True) if current else None


def heat_sites(
    workspace: Workspace, region: Region | None, now: datetime, more: pd.DataFrame | None = None
) -> pd.DataFrame:
    """From the stored year up to `now`, and any `more` rows that are not stored."""
    start = now - timedelta(days=365)
    year = Selection(workspace, region, DayRange(start.date(), now.date()), now).read(
        columns=SITE_COLUMNS
    )
    year = (
        year
        if more is None
        else pd.concat(
            [year, more.loc[more["acquired_at"] >= start, SITE_COLUMNS]], ignore_index=True
        )
    )
    sites = persistent_sites(year, pd.Timestamp(now))
    return sites.assign(name=Knowledge(workspace.settings).sites_at(sites)["name"].astype("str"))


def snapshot_of(
    workspace: Workspace, scored: pd.DataFrame, region: Region | None = None
) -> Snapshot:
    """As of the newest row. Events keep the ids that nightly runs gave them."""
    now = scored["acquired_at"].max() if len(scored) else datetime.now(UTC)
    members = [
        m for state in RegionState.all(workspace) if (m := state.table("events")) is not None
    ]
    earlier = pd.concat(members, ignore_index=True).drop_duplicates("id") if members else None
    events = track(earlier, scored, None, now).events
    sites = heat_sites(workspace, region, now, scored)
    danger = _current_danger(RegionState.all(workspace), now)
    events = with_danger(events, danger, workspace.settings)
    snapshot = Snapshot(region.name if region else "firesift", now, scored, events, sites, danger)
    start = min([now, *scored["acquired_at"][:1]]) - BEFORE_AN_EVENT
    return with_photos(workspace, snapshot, region, start, now + timedelta(hours=ACTIVE_HOURS))


def stored_snapshot(
    workspace: Workspace,
    region: str | None,
    first: date | None,
    last: date | None,
    model: str | None,
) -> Snapshot:
    area = find_region(workspace, region) if region else None
    selection = Selection(workspace, area, day_range(first, last), datetime.now(UTC))
    start, end = (datetime.combine(day, time(), UTC) for day in astuple(selection.days))
    end += timedelta(days=1, microseconds=-1)
    newest = next(selection.months("Reading", newest_first=True), None)
    times = (
        newest[1]["acquired_at"]
        if newest
        else photo_times(placed_photos(workspace, area, start, end))
    )
    if times.empty:
        raise WorkspaceError(
            f"{workspace.root} has no detections or photos of that place and time."
        )
    days = DayRange(first or times.max().date() - timedelta(days=6), times.max().date())
    scored = score(workspace, selection.read(days), load_model(workspace, model))
    snapshot = snapshot_of(workspace, scored, area)
    snapshot = snapshot if newest else replace(snapshot, now=times.max())
    return with_photos(workspace, snapshot, area, datetime.combine(days.first, time(), UTC), end)
