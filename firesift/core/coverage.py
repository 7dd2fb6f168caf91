"""The record of what was looked at, which tells "no fires" from "no data"."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from firesift.core.cells import DegreeGrid
from firesift.core.schema import coordinates, day_of, days

# Rows this far apart, with nothing between them, come from downloads of different places.
_SEPARATE_AREAS_DEGREES = 15
# A file with no row for this long joins separate downloads, and did not watch the time between.
_SEPARATE_SPANS_DAYS = 270

Source = Literal["api", "feed", "archive", "file"]


@dataclass(frozen=True, order=True)
class DayRange:
    """UTC dates, both ends included."""

    first: date
    last: date

    def __iter__(self) -> Iterator[date]:
        return (self.first + timedelta(days=n) for n in range(len(self)))

    def __len__(self) -> int:
        return max((self.last - self.first).days + 1, 0)

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    def __and__(self, other: "DayRange") -> "DayRange":
        return DayRange(max(self.first, other.first), min(self.last, other.last))

    def widened(self, days: int) -> "DayRange":
        return DayRange(self.first - timedelta(days), self.last + timedelta(days))

    def __str__(self) -> str:
        return str(self.first) if len(self) == 1 else f"{self.first} to {self.last}"


ALL_DAYS = DayRange(date(2000, 1, 1), date(2099, 12, 31))
END_OF_TIME = datetime(2100, 1, 1, tzinfo=UTC)


class SatelliteDay(NamedTuple):
    satellite: str
    day: date


def runs_of(chosen: set[date], longest: int | None = None) -> list[DayRange]:
    """Join days that follow each other into ranges of at most `longest` days."""
    runs: list[DayRange] = []
    for day in sorted(chosen):
        if runs and day == runs[-1].last + timedelta(days=1) and len(runs[-1]) != longest:
            runs[-1] = DayRange(runs[-1].first, day)
        else:
            runs.append(DayRange(day, day))
    return runs


def span_of(rows: pd.DataFrame) -> DayRange:
    """From the day of the earliest row to that of the latest. There is at least one."""
    return DayRange(rows["acquired_at"].min().date(), rows["acquired_at"].max().date())


@dataclass(frozen=True)
class Coverage:
    """One satellite's detections were read for an area and a run of days."""

    satellite: str
    days: DayRange
    area: BaseGeometry
    source: Source
    standard: bool = False
    # Whole days, read after their last overpass had arrived: no need to ask again.
    settled: bool = False

    @property
    def is_standard_fetch(self) -> bool:
        """Whether the area API gave it as standard processing, which covers sea as well as land."""
        return self.standard and self.source == "api"


def separate_areas(rows: pd.DataFrame) -> list[tuple[shapely.Polygon, NDArray[np.intp]]]:
    """Split rows at wide empty stretches, into whole-degree boxes and the positions in each."""
    longitude, latitude = coordinates(rows)
    if not len(rows):
        return []
    areas = []
    pending = [np.arange(len(rows))]
    while pending:
        members = pending.pop()
        west_east, south_north = np.floor(longitude[members]), np.floor(latitude[members])
        for degrees in (west_east, south_north):
            occupied = np.unique(degrees)
            cuts = occupied[1:][np.diff(occupied) > _SEPARATE_AREAS_DEGREES]
            if len(cuts):
                part = np.searchsorted(cuts, degrees, side="right")
                pending += [members[part == n] for n in range(len(cuts) + 1)]
                break
        else:
            box = shapely.box(
                west_east.min(), south_north.min(), west_east.max() + 1, south_north.max() + 1
            )
            areas.append((box, members))
    return areas


def outline_of(rows: pd.DataFrame) -> pd.DataFrame:
    """A few of the rows, whose `coverage_of_file` is that of them all."""
    cells = DegreeGrid(1).cells(*coordinates(rows))
    places = pd.DataFrame({"cell": cells, "satellite": rows["satellite"].cat.codes.to_numpy()})
    return rows[~(places.duplicated() & pd.Series(days(rows)).duplicated()).to_numpy()]


def coverage_of_file(rows: pd.DataFrame) -> list[Coverage]:
    """What a file is taken to have observed: its own area, over its own span of days.

    The span is the whole file's, so that a later row can't change what an earlier one saw.
    """
    hot_days = np.unique(days(rows))
    spans = np.split(hot_days, np.flatnonzero(np.diff(hot_days) > _SEPARATE_SPANS_DAYS) + 1)
    return [
        Coverage(satellite, DayRange(day_of(span[0]), day_of(span[-1])), box, "file")
        for box, members in separate_areas(rows)
        for satellite in sorted(rows["satellite"].iloc[members].unique())
        for span in spans
    ]
