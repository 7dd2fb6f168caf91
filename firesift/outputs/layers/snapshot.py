"""What is known of a place at one time, from which each layer and the map are built."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

import pandas as pd

from firesift.core.coverage import DayRange, span_of
from firesift.core.fires import ACTIVE_HOURS, BEFORE_AN_EVENT
from firesift.core.region import Region
from firesift.core.watch import TimeSpan
from firesift.fires.record import FireRecord
from firesift.storage.danger import current_forecast
from firesift.storage.photos import PhotoStore, photo_times
from firesift.storage.workspace import Workspace

WEEK = timedelta(days=7)
# A camera that is set to another zone can be this far ahead.
_CAMERA_CLOCK_ERROR = timedelta(days=1)


@dataclass(frozen=True)
class Snapshot:
    workspace: Workspace
    region: Region | None
    now: datetime
    # Scored detections.
    detections: pd.DataFrame
    events: pd.DataFrame
    # Where `events` came from.
    record: FireRecord
    photo_span: TimeSpan
    # A night shows a week of its detections, and gives each of these days a file.
    dated_days: frozenset[date] | None = None
    # Whether the workspace holds the detections, or only a file does.
    is_stored: bool = True
    # The region's sites, if they are stored.
    sites: pd.DataFrame | None = None
    # Provisional fires that were seen in these days are shown.
    scan_days: DayRange | None = None
    # The layers that have been built, by name.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.region.name if self.region else "firesift"

    @cached_property
    def danger(self) -> pd.DataFrame | None:
        return current_forecast(self.workspace, self.now.date(), self.title)

    @cached_property
    def photos(self) -> pd.DataFrame:
        return placed_photos(self.workspace, self.region, self.photo_span)


def week_of_photos(now: datetime, is_live: bool) -> TimeSpan:
    """A live night also shows the photos that were taken after its own time."""
    end = datetime.now(UTC) + _CAMERA_CLOCK_ERROR if is_live else now
    return TimeSpan(now - WEEK, end)


def placed_photos(workspace: Workspace, region: Region | None, span: TimeSpan) -> pd.DataFrame:
    photos = PhotoStore(workspace).read(span.start, span.end).dropna(subset="longitude")
    return photos[region.holds(photos)] if region else photos


def newest_photo(workspace: Workspace, region: Region | None, span: TimeSpan) -> datetime | None:
    times = photo_times(placed_photos(workspace, region, span))
    return times.max() if len(times) else None


def snapshot_of(
    record: FireRecord,
    scored: pd.DataFrame,
    region: Region | None,
    scans: pd.DataFrame | None = None,
) -> Snapshot:
    """Of rows that the record holds: those in the region, and their fires that touch it."""
    seen = [rows for rows in (scored, scans) if rows is not None and len(rows)]
    now = max((rows["acquired_at"].max() for rows in seen), default=datetime.now(UTC))
    first = min([now, *scored["acquired_at"][:1]])
    scored = scored.assign(event_id=record.event_ids(scored))
    return Snapshot(
        record.workspace,
        region,
        now,
        detections=scored[region.holds(scored)].reset_index(drop=True) if region else scored,
        events=record.fires(now, region, ids=scored["event_id"].dropna().unique().tolist()),
        record=record,
        photo_span=TimeSpan(first - BEFORE_AN_EVENT, now + timedelta(hours=ACTIVE_HOURS)),
        is_stored=False,
        scan_days=span_of(scans) if scans is not None and len(scans) else None,
    )
