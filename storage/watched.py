"""Which days of a region the record of fetches takes in."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

import shapely
from shapely.geometry.base import BaseGeometry

from firesift.core.coverage import Coverage, DayRange, runs_of
from firesift.core.region import Region
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace

# Coastlines and countries without an archive leave slivers that nothing will ever fill.
NEARLY_ALL = 0.95


def covered_days(coverage: Iterable[Coverage], area: BaseGeometry) -> set[date]:
    """Days on which one of the records takes in the whole area."""
    coverage = list(coverage)
    covers = {other: other.covers(area) for other in {part.area for part in coverage}}
    return {day for part in coverage if covers[part.area] for day in part.days}


def watched_days(workspace: Workspace, region: Region, days: DayRange) -> set[date]:
    """Days for which some satellite's detections were fetched over the region."""
    coverage = [c for c in DetectionStore(workspace).coverage.read(days) if c.source != "file"]
    enough = NEARLY_ALL * region.area.area
    areas = {
        a for a in {c.area for c in coverage} if shapely.intersection(a, region.area).area > enough
    }
    return {day for part in coverage if part.area in areas for day in part.days & days}


def unwatched_days(
    workspace: Workspace, region: Region, days: DayRange, now: datetime
) -> list[DayRange]:
    ended = days & DayRange(date.min, now.date() - timedelta(days=1))
    return runs_of(set(ended) - watched_days(workspace, region, ended))
