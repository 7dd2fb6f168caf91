"""Which satellite, day and area were fetched: a file a month, and each area once."""

import hashlib
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path

import shapely
from pydantic import BaseModel, TypeAdapter, ValidationError, field_validator
from shapely.geometry.base import BaseGeometry

from firesift.core.coverage import Coverage, DayRange, Source, runs_of
from firesift.core.sensors import SATELLITES
from firesift.storage.damage import set_aside
from firesift.storage.files import write_bytes, write_json
from firesift.storage.workspace import Workspace


def months_of(days: DayRange) -> dict[str, DayRange]:
    """The whole calendar months that the days touch, by a name such as `2026-08`."""
    months = {}
    first = days.first.replace(day=1)
    while len(days) and first <= days.last:
        following = (first + timedelta(days=31)).replace(day=1)
        months[f"{first:%Y-%m}"] = DayRange(first, following - timedelta(days=1))
        first = following
    return months


def month_named(name: str) -> DayRange:
    first = date.fromisoformat(f"{name}-01")
    return months_of(DayRange(first, first))[name]


def area_name(area: BaseGeometry) -> str:
    return _fingerprint(area.wkb)


def _fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class _Entry(BaseModel):
    satellite: str
    days: tuple[date, date]
    area: str
    source: Source
    standard: bool
    settled: bool

    def over(self, area: BaseGeometry) -> Coverage:
        days = DayRange(*self.days)
        return Coverage(self.satellite, days, area, self.source, self.standard, self.settled)

    @field_validator("satellite")
    @classmethod
    def _is_known(cls, satellite: str) -> str:
        if satellite not in SATELLITES:
            raise ValueError("no such satellite")
        return satellite


_ENTRIES = TypeAdapter(list[_Entry])


class CoverageStore:
    """A damaged month or area is set aside, so that its days count as not fetched."""

    def __init__(self, workspace: Workspace, folder: str = "coverage") -> None:
        self._workspace = workspace
        self._folder = workspace.root / folder
        self._areas: dict[str, BaseGeometry] = {}

    def months(self) -> set[str]:
        return {path.stem for path in self._folder.glob("*.json")}

    def read(self, days: DayRange) -> list[Coverage]:
        """The records of every month that the days touch."""
        records = []
        for month in sorted(self.months() & months_of(days).keys()):
            for entry in self._entries(month):
                area = self.area(entry.area)
                if area is not None:
                    records.append(entry.over(area))
        return records

    def _entries(self, month: str) -> list[_Entry]:
        path = self._folder / f"{month}.json"
        try:
            return _ENTRIES.validate_json(path.read_bytes())
        except FileNotFoundError:
            return []
        except ValidationError:
            set_aside(self._workspace, path, "it is no record of fetches")
            return []

    def add(self, month: DayRange, parts: list[Coverage]) -> None:
        """Merge records into one month's. The caller holds the workspace's lock."""
        if parts:
            self.write(month, [*self.read(month), *parts])

    def write(self, month: DayRange, parts: list[Coverage]) -> None:
        """Replace one month's records. The caller holds the workspace's lock."""
        found: dict[tuple[str, str, Source, bool], dict[date, bool]] = defaultdict(dict)
        names = {area: self.store_area(area) for area in {part.area for part in parts}}
        for part in parts:
            settled = found[part.satellite, names[part.area], part.source, part.standard]
            for day in part.days & month:
                settled[day] = part.settled or settled.get(day, False)
        entries = [
            {
                "satellite": satellite,
                "days": [str(run.first), str(run.last)],
                "area": area,
                "source": source,
                "standard": standard,
                "settled": state,
            }
            for (satellite, area, source, standard), settled in sorted(found.items())
            for state in (True, False)
            for run in runs_of({day for day in settled if settled[day] == state})
        ]
        write_json(self._folder / f"{month.first:%Y-%m}.json", entries)

    def _area_path(self, name: str) -> Path:
        return self._workspace.root / "coverage" / "areas" / f"{name}.wkb"

    def area(self, name: str) -> BaseGeometry | None:
        if name not in self._areas:
            try:
                content = self._area_path(name).read_bytes()
            except FileNotFoundError:
                return None
            if _fingerprint(content) != name:
                set_aside(self._workspace, self._area_path(name), "it is not the area it was")
                return None
            self._areas[name] = shapely.from_wkb(content)
        return self._areas[name]

    def store_area(self, area: BaseGeometry) -> str:
        """Write an area's file if it is new, and return its name, which is a hash of its shape."""
        name = area_name(area)
        if self.area(name) is None:
            write_bytes(self._area_path(name), area.wkb)
        return name
