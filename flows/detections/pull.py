"""Bring a region's stored detections up to date over a range of days.

The work comes from the record of what was fetched, so a first run, a missed night and a backfill
are all the same job.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, partial

import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from firesift.connectors.firms.client import FEED_SPANS, MAX_API_DAYS, PRODUCTS, Firms, Product
from firesift.connectors.firms.records import Download
from firesift.connectors.services.countries import countries_in
from firesift.core import schema
from firesift.core.coverage import Coverage, DayRange, Source, runs_of
from firesift.core.errors import RefusedKeyError, ServiceError
from firesift.core.region import Region
from firesift.flows.detections.regions import all_countries
from firesift.flows.ingest import keep_bad_rows
from firesift.flows.orchestration.tasks import Progress, Tasks
from firesift.storage.coverage import months_of
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# Coastlines and countries without an archive leave slivers that nothing will ever fill.
NEARLY_ALL = 0.95
Partition = tuple[str, Callable[[], None]]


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


class FirmsPull:
    def __init__(
        self,
        workspace: Workspace,
        region: Region,
        days: DayRange,
        now: datetime,
        progress: Progress,
    ) -> None:
        self._workspace, self._region, self._now = workspace, region, now
        self._today = now.date()
        self._days = days & DayRange(date.min, self._today)
        self._store = DetectionStore(workspace)
        self._firms = Firms(workspace.settings)
        self._progress = progress
        self._failed_live: list[Product] = []
        self.newest_day: date | None = None

    def run(self, tasks: Tasks) -> None:
        """A failure is listed and the rest goes on. Only a refused key stops the pull."""
        self._workspace.refuse_mixing()
        with_key = self._workspace.settings.firms_key is not None
        if with_key and self._attempt(lambda: self._run(tasks, self._plan_api())):
            del self._recorded
            self._run(tasks, self._plan_feeds(self._failed_live))
        else:
            self._run(tasks, self._plan_feeds(PRODUCTS))
            self._attempt(lambda: self._run(tasks, self._plan_archives()))

    def _run(self, tasks: Tasks, plans: Iterable[list[Partition]]) -> None:
        """Each plan is one satellite's partitions by one route, with the newest days first."""
        plans = list(plans)
        done, total = 0, sum(map(len, plans))
        for partitions in plans:
            failures = 0
            for name, step in partitions:
                _log.info("Pulling %s", name, extra={"done": done, "total": total})
                done += 1
                failures = 0 if self._attempt(partial(tasks.run, name, step)) else failures + 1
                if failures == self._progress.failures_in_a_row:
                    break  # this satellite is out, and is left for the next run

    def estimate_requests(self) -> int:
        """Without asking FIRMS what it holds, and taking the region for one country."""
        missing = {product: self._missing(product, self._region.area) for product in PRODUCTS}
        if self._workspace.settings.firms_key:
            runs = sum(len(runs_of(days, MAX_API_DAYS)) for days in missing.values())
            return runs * len(self._region.boxes())
        return sum(len({day.year for day in days}) for p, days in missing.items() if p.archive)

    def _attempt(self, step: Callable[[], None]) -> bool:
        try:
            step()
        except RefusedKeyError:
            raise
        except ServiceError as error:
            self._progress.failures.append(str(error))
            return False
        return True

    def _missing(self, product: Product, area: BaseGeometry, standard: bool = False) -> set[date]:
        settled = (
            part
            for part in self._recorded
            if part.satellite == product.satellites[0]
            and part.settled
            and part.standard >= standard
        )
        return set(self._days & DayRange(product.launched, date.max)) - covered_days(settled, area)

    @cached_property
    def _recorded(self) -> list[Coverage]:
        return self._store.coverage.read(self._days)

    def _plan_api(self) -> Iterator[list[Partition]]:
        held, area = self._firms.availability(), self._region.area
        nothing = DayRange(date.max, date.min)
        for product in PRODUCTS:
            standard, recent = (held.get(f"{product.api}_{end}", nothing) for end in ("SP", "NRT"))
            provisional = {d for d in self._missing(product, area) if d not in standard}
            for end, missing, days in (
                ("NRT", provisional, recent),
                ("SP", self._missing(product, area, standard=True), standard),
            ):
                yield [
                    (
                        f"{product.api}_{end} {name}",
                        partial(self._pull_api, product, end, wanted, days.last),
                    )
                    for name, month in reversed(months_of(self._days).items())
                    if (wanted := missing.intersection(month & days))
                ]

    def _pull_api(self, product: Product, end: str, days: set[date], newest: date) -> None:
        downloads, done, source = [], set(), f"{product.api}_{end}"
        try:
            for run in reversed(runs_of(days, MAX_API_DAYS)):
                downloads += [self._firms.area(source, box, run) for box in self._region.boxes()]
                done |= set(run)
        finally:  # keep what arrived before a failure
            standard = end == "SP"
            partial_day = date.max if standard else newest
            self._keep(downloads, self._coverage(product, done, "api", standard, partial_day))
            if done != days and not standard and product not in self._failed_live:
                self._failed_live.append(product)

    def _plan_feeds(self, products: Iterable[Product]) -> Iterator[list[Partition]]:
        for product in products:
            ages = [(self._today - day).days for day in self._missing(product, self._region.area)]
            if reachable := [age for age in ages if age < max(FEED_SPANS)]:
                span = FEED_SPANS[min(reach for reach in FEED_SPANS if reach > max(reachable))]
                yield [(f"{product.api} {span} feed", partial(self._pull_feed, product, span))]

    def _pull_feed(self, product: Product, span: str) -> None:
        download = self._firms.feed(product, span)
        # A feed is never empty for a whole day unless its satellite is out, or has ended.
        reported = {schema.day_of(day) for day in set(schema.days(download.detections))}
        if not reported:
            self._progress.note(f"The {product.api} feed is empty.")
            return
        reach = next(days for days, name in FEED_SPANS.items() if name == span)
        whole = {day for day in reported if (self._today - day).days < reach}
        self._keep([download], self._coverage(product, whole, "feed", False, max(reported)))

    def _plan_archives(self) -> Iterator[list[Partition]]:
        past = {p: self._missing(p, self._region.area) for p in PRODUCTS if p.archive}
        if not any(day.year < self._today.year for days in past.values() for day in days):
            return
        index = self._firms.archive_index()
        listed = set().union(*index.values())
        countries = countries_in(self._region, all_countries(self._workspace))
        names = {name for country in countries for name in country.archive_names(listed)}
        unlisted = [country for country in countries if not country.archive_names(listed)]
        area = self._region.area
        for country in unlisted:
            area = area.difference(country.outline)
        if not names:
            self._progress.notes.append("FIRMS has no yearly archive for this region.")
            return
        for product in past:
            years = {
                day.year for day in self._missing(product, area) if day.year < self._today.year
            }
            yield (
                [
                    (
                        f"{product.api} {year} archive",
                        partial(self._pull_archive, product, year, names & published, area),
                    )
                    for year in sorted(years, reverse=True)
                    if (published := index.get((str(product.archive), year)))
                ]
            )

    def _pull_archive(
        self, product: Product, year: int, countries: set[str], area: BaseGeometry
    ) -> None:
        for country in sorted(countries):
            self._keep([self._firms.archive(product, year, country)], [])
        days = set(DayRange(max(date(year, 1, 1), product.launched), date(year, 12, 31)))
        coverage = self._coverage(product, days, "archive", standard=True)
        self._keep([], [replace(part, area=area) for part in coverage])

    def _coverage(
        self,
        product: Product,
        days: set[date],
        source: Source,
        standard: bool,
        partial_day: date = date.max,
    ) -> list[Coverage]:
        """`partial_day` is the newest that FIRMS holds: a stalled satellite may yet add to it."""
        wait = timedelta(days=1, hours=self._workspace.settings.settle_hours)
        days = {day for day in days if day in self._days}
        settled = {day for day in days if datetime.combine(day, time(), UTC) + wait <= self._now}
        settled.discard(partial_day)
        # A replay keeps only part of its last day, which must not supersede the whole of it.
        return [
            Coverage(satellite, run, self._region.area, source, standard and state, state)
            for satellite in product.satellites
            for state, chosen in ((True, settled), (False, days - settled))
            for run in runs_of(chosen)
        ]

    def _keep(self, downloads: list[Download], coverage: list[Coverage]) -> None:
        rows = pd.concat([schema.no_detections(), *(part.detections for part in downloads)])
        since = datetime.combine(self._days.first, time(), UTC)
        wanted = rows["acquired_at"].between(since, self._now) & self._region.holds(rows)
        wanted &= schema.days(rows) <= schema.day_number(self._days.last)
        bad_rows = [row for part in downloads for row in part.bad_rows]
        if copy := keep_bad_rows(self._workspace, bad_rows):
            self._progress.notes.append(f"Skipped {len(bad_rows)} bad rows from FIRMS: see {copy}")
        self._progress.new += self._store.add(rows[wanted], coverage)
        reached = [self.newest_day, *(part.days.last for part in coverage)]
        self.newest_day = max(filter(None, reached), default=None)
