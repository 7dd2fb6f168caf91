"""Which satellite, day and area were fetched: a file a month, and each area once."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from pathlib import Path

import shapely
from shapely.geometry.base import BaseGeometry

from firesift.core.coverage import Coverage, DayRange, Source, runs_of
from firesift.storage.files import read_json, write_bytes, write_json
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


class CoverageStore:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.root / "coverage"
        self._areas: dict[str, BaseGeometry] = {}

    def read(self, days: DayRange) -> list[Coverage]:
        """The records of every month that the days touch."""
        months = months_of(days)
        records = []
        for path in sorted(self._folder.glob("*.json")):
            if path.stem not in months:
                continue
            for entry in read_json(path, []):
                first, last = map(date.fromisoformat, entry["days"])
                fields = entry | {"days": DayRange(first, last), "area": self._area(entry["area"])}
                records.append(Coverage(**fields))
        return records

    def add(self, month: DayRange, parts: Iterable[Coverage]) -> None:
        """Merge records into one month's. The caller holds the workspace's lock."""
        found: dict[tuple[str, str, Source, bool], dict[date, bool]] = defaultdict(dict)
        parts = [*self.read(month), *parts]
        names = {area: self._store_area(area) for area in {part.area for part in parts}}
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
        return self._folder / "areas" / f"{name}.wkb"

    def _area(self, name: str) -> BaseGeometry:
        if name not in self._areas:
            self._areas[name] = shapely.from_wkb(self._area_path(name).read_bytes())
        return self._areas[name]

    def _store_area(self, area: BaseGeometry) -> str:
        """Write an area's file if it is new, and return its name, which is a hash of its shape."""
        name = hashlib.sha256(area.wkb).hexdigest()[:16]
        if not self._area_path(name).exists():
            write_bytes(self._area_path(name), area.wkb)
        return name
