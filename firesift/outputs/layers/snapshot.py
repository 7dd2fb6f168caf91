"""What is known of a place at one time, from which each layer and the map are built."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

import pandas as pd

from firesift.core.region import Region
from firesift.fires.record import FireRecord
from firesift.storage.photos import PhotoStore, photo_times
from firesift.storage.workspace import Workspace

WEEK = timedelta(days=7)
# A camera that is set to another zone can be this far ahead.
_CAMERA_CLOCK_ERROR = timedelta(days=1)


@dataclass(frozen=True)
class TimeSpan:
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Snapshot:
    workspace: Workspace
    region: Region | None
    now: datetime
    # Scored detections.
    detections: pd.DataFrame
    events: pd.DataFrame
    danger: pd.DataFrame | None
    photo_span: TimeSpan
    # A night shows a week of its detections, and gives each of these days a file.
    dated_days: frozenset[date] | None = None
    # Whether the workspace holds the detections, or only a file does.
    is_stored: bool = True
    # Whether the sites that it finds are added to the record, as by a night that is no replay.
    is_live: bool = False
    # Where `events` came from, for their overpasses.
    record: FireRecord | None = None
    # The layers that have been built, by name.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.region.name if self.region else "firesift"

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
