"""What the routes of one pull share: which days are missing, and the storing of what arrives."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta

import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from firesift.connectors.firms.client import Product
from firesift.connectors.firms.records import Download
from firesift.core import schema
from firesift.core.coverage import Coverage, DayRange, SatelliteDay, Source, runs_of
from firesift.core.region import Region
from firesift.core.sensors import sensor_of
from firesift.core.watch import TimeSpan, Watch, cut_to
from firesift.flows.detections.ingest import keep_bad_rows
from firesift.flows.tasks import Progress
from firesift.storage.detections import DetectionStore
from firesift.storage.firms_state import FirmsState
from firesift.storage.watch_log import WatchLog
from firesift.storage.watched import covered_days
from firesift.storage.workspace import Workspace

# A satellite that has been silent for this long has ended, rather than stalled.
ENDED_AFTER = timedelta(days=30)


@dataclass(frozen=True)
class Partition:
    name: str
    # The partitions of one satellite and route are given up together, if they keep failing.
    source: str
    pull: Callable[[], None]


class Recorder:
    def __init__(
        self,
        workspace: Workspace,
        region: Region,
        days: DayRange,
        now: datetime,
        progress: Progress,
    ) -> None:
        self.workspace, self.region, self.now, self.progress = workspace, region, now, progress
        self.today = now.date()
        self.days = days & DayRange(date.min, self.today)
        self.store = DetectionStore(workspace)
        self.state = FirmsState()
        self.newest_day: date | None = None
        self._records: tuple[list[Coverage], list[Coverage]] | None = None

    def _read_records(self) -> tuple[list[Coverage], list[Coverage]]:
        """The records of what was watched, and those of holes."""
        if self._records is None:
            self._records = self.store.coverage.read(self.days), self.store.holes.read(self.days)
        return self._records

    def missing(
        self, product: Product, area: BaseGeometry | None = None, standard: bool = False
    ) -> set[date]:
        """The days that are still to be asked for, as standard processing or as any."""
        watched, holes = self._read_records()
        done = [part for part in watched if part.settled and part.standard >= standard]
        # Near-real-time data may still hold a day that standard processing lacks.
        done += [part for part in holes if part.standard == standard or part.source == "archive"]
        wanted = set(self.days & DayRange(product.launched, date.max))
        return wanted - self._days_in(done, product, area)

    def fetched(self, product: Product) -> set[date]:
        """The days that were fetched at least once, settled or not."""
        watched, _ = self._read_records()
        return self._days_in([part for part in watched if part.source != "file"], product)

    def standard_holes(self, product: Product) -> set[date]:
        """The days on which the standard processing of one of its satellites was missing."""
        watched, holes = self._read_records()
        days: set[date] = set()
        for satellite in product.satellites:
            asked = [p for p in holes if p.is_standard_fetch and p.satellite == satellite]
            if asked:
                given = [p for p in watched if p.is_standard_fetch and p.satellite == satellite]
                days |= self._days_in(asked, product) - self._days_in(given, product)
        return {day for day in days if day in self.days}

    def _days_in(
        self, parts: list[Coverage], product: Product, area: BaseGeometry | None = None
    ) -> set[date]:
        own = (part for part in parts if part.satellite in product.satellites)
        return covered_days(own, self.region.area if area is None else area)

    def is_due(self, chore: str, interval: timedelta) -> bool:
        done_at = self.state.done_at.get(chore)
        return done_at is None or not done_at <= self.now < done_at + interval

    def mark_done(self, chore: str) -> None:
        self.state.done_at[chore] = self.now

    def note_sightings(self, download: Download) -> None:
        """Remember the last day on which each satellite is known to have worked."""
        newest = download.detections.groupby("satellite", observed=True)["acquired_at"].max()
        for satellite, moment in newest.items():
            known = self.state.last_seen.get(str(satellite), date.min)
            self.state.last_seen[str(satellite)] = max(known, moment.date())

    def coverage(
        self,
        product: Product,
        days: set[date],
        source: Source,
        standard: bool,
        partial_day: date = date.max,
    ) -> list[Coverage]:
        """Records of the days for each of the product's satellites.

        `partial_day` is the newest that FIRMS holds: a stalled satellite may yet add to it.
        """
        wait = timedelta(days=1, hours=self.workspace.settings.settle_hours)
        days = {day for day in days if day in self.days}
        settled = {day for day in days if datetime.combine(day, time(), UTC) + wait <= self.now}
        if partial_day != product.ended and self.today - partial_day < ENDED_AFTER:
            settled.discard(partial_day)
        # A replay keeps only part of its last day, which must not supersede the whole of it.
        return [
            Coverage(satellite, run, self.region.area, source, standard and state, state)
            for satellite in product.satellites
            for state, chosen in ((True, settled), (False, days - settled))
            for run in runs_of(chosen)
        ]

    def split_off_unseen(
        self, product: Product, coverage: list[Coverage]
    ) -> tuple[list[Coverage], list[Coverage]]:
        """Split records at each satellite's last sighting, and keep only the settled ones after it.

        FIRMS answers for Terra and Aqua together, and goes on answering when one has ended.
        """
        if len(product.satellites) == 1:
            return coverage, []
        seen, unseen = [], []
        for part in coverage:
            last = self.state.last_seen.get(part.satellite, date.min)
            before = part.days & DayRange(date.min, last)
            after = part.days & DayRange(last + timedelta(days=1), date.max)
            if len(before):
                seen.append(replace(part, days=before))
            if len(after) and part.settled:
                unseen.append(replace(part, days=after))
        return seen, unseen

    def keep(
        self,
        downloads: list[Download],
        coverage: list[Coverage],
        listed_holes: Collection[SatelliteDay] = (),
    ) -> None:
        rows = pd.concat([schema.no_detections(), *(part.detections for part in downloads)])
        since = datetime.combine(self.days.first, time(), UTC)
        wanted = rows["acquired_at"].between(since, self.now) & self.region.holds(rows)
        wanted &= schema.days(rows) <= schema.day_number(self.days.last)
        bad_rows = [row for part in downloads for row in part.bad_rows]
        if copy := keep_bad_rows(self.workspace, bad_rows):
            self.progress.note(f"Skipped {len(bad_rows)} bad rows from FIRMS: see {copy}")
        self.progress.new += self.store.add(rows[wanted], coverage, listed_holes)
        self._records = None
        for part in coverage:
            self.reached(part.days.last)

    def unreadable_days(self, downloads: list[Download]) -> set[date]:
        """The days of which a row that may lie in the region could not be read."""
        days: set[date] = set()
        for row in (row for download in downloads for row in download.bad_rows):
            with suppress(ValueError):
                latitude, longitude = map(float, row.text.split(",")[:2])
                is_on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
                if is_on_earth and not shapely.intersects_xy(self.region.area, longitude, latitude):
                    continue
            days.update([day for day in self.days if str(day) in row.text] or self.days)
        return days

    def keep_watch(self, product: Product, spans: list[TimeSpan], days: set[date]) -> None:
        """Record when the satellite is known to have worked, on the days that were read whole."""
        read = map(TimeSpan.of_days, runs_of({day for day in days if day in self.days}))
        so_far = [TimeSpan(start, min(end, self.now)) for start, end in read]
        sensor = sensor_of(product.satellites[0])
        WatchLog(self.workspace).add(Watch(sensor, self.region.area, cut_to(spans, so_far)))

    def keep_unwatched(self, coverage: list[Coverage]) -> None:
        """Record days as asked for, so that they aren't asked for each night, but not watched."""
        self.store.add_holes(coverage)
        self._records = None

    def reached(self, day: date) -> None:
        self.newest_day = max(self.newest_day or date.min, min(day, self.days.last))
