"""The times for which each sensor's near-real-time rows of an area were read whole."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import shapely
from pydantic import AwareDatetime
from pydantic_core import to_json
from shapely.geometry.base import BaseGeometry

from firesift.core.coverage import END_OF_TIME, Coverage, DayRange
from firesift.core.region import Region
from firesift.core.sensors import SENSORS, Sensor, sensor_of
from firesift.core.watch import BLIND_AFTER, TimeSpan, Watch, joined
from firesift.storage.coverage import CoverageStore, area_name
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import read_shaped, write_bytes
from firesift.storage.workspace import Workspace

# By the sensor's name.
_SPANS = dict[str, list[tuple[AwareDatetime, AwareDatetime]]]
# The box around a file's rows is a guess, and is no border that a fire may have crossed.
_FILE_MARGIN_DEGREES = 0.2


class WatchLog:
    """A file for each area. The record of fetches has only whole days, and even failed ones."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._coverage = workspace, CoverageStore(workspace)
        self._folder = workspace.root / "coverage" / "watched"

    def add(self, watch: Watch) -> None:
        """Call it after the rows are stored."""
        if not watch.spans:
            return
        with self._workspace.lock():
            path = self._folder / f"{self._coverage.store_area(watch.area)}.json"
            spans = self._read(path)
            spans[watch.sensor.name] = joined([*spans.get(watch.sensor.name, []), *watch.spans])
            write_bytes(path, to_json(spans))

    def watches(self, days: DayRange, unstored: Sequence[Coverage] = ()) -> list[Watch]:
        """The log, and the days of other sources: standard processing, and what came before it.

        `unstored` is what a file has observed.
        """
        spans: dict[tuple[Sensor, BaseGeometry], list[TimeSpan]] = defaultdict(list)
        began: dict[BaseGeometry, datetime] = {}
        for path in sorted(self._folder.glob("*.json")):
            if (area := self._coverage.area(path.stem)) is not None and (log := self._read(path)):
                began[area] = min(each[0].start for each in log.values())
                for sensor in SENSORS:
                    spans[sensor, area] += log.get(sensor.name, [])

        parts = [p for p in self._coverage.read(days) if p.settled or p.source == "file"]
        limits = {
            area: min((at for a, at in began.items() if a.intersects(area)), default=END_OF_TIME)
            for area in {part.area for part in parts}
        }
        for part, limit in [
            *((part, END_OF_TIME if part.standard else limits[part.area]) for part in parts),
            *((part, END_OF_TIME) for part in unstored),
        ]:
            start, end = TimeSpan.of_days(part.days)
            spans[sensor_of(part.satellite), _area_of(part)].append(
                TimeSpan(start, min(end, limit))
            )
        watches = [Watch(sensor, area, joined(each)) for (sensor, area), each in spans.items()]
        return [watch for watch in watches if watch.spans]

    def blind_spell(self, region: Region, now: datetime) -> str | None:
        """In words, if the sharpest sensor has watched the region, but not lately."""
        sensor = min(SENSORS, key=lambda each: each.pixel_km)
        spans = self._read(self._folder / f"{area_name(region.area)}.json").get(sensor.name, [])
        if not spans or now - spans[-1].end <= BLIND_AFTER:
            return None
        return (
            f"No {sensor.name} data has been read since {spans[-1].end:%Y-%m-%d %H:%M} UTC, so "
            "fires may be missed"
        )

    def _read(self, path: Path) -> dict[str, list[TimeSpan]]:
        stored = read_or_set_aside(self._workspace, path, partial(read_shaped, shape=_SPANS)) or {}
        return {name: _in_utc(spans) for name, spans in stored.items() if spans}


def _in_utc(spans: Iterable[tuple[datetime, datetime]]) -> list[TimeSpan]:
    return [TimeSpan(start.astimezone(UTC), end.astimezone(UTC)) for start, end in spans]


def _area_of(part: Coverage) -> BaseGeometry:
    if part.source != "file":
        return part.area
    return shapely.buffer(part.area, _FILE_MARGIN_DEGREES, join_style="mitre")
