"""Pull past years without a key, from the yearly archives of each country."""

import hashlib
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from shapely.geometry.base import BaseGeometry

from firesift.connectors.firms.client import PRODUCTS, Firms, Product
from firesift.connectors.services.countries import countries_in
from firesift.core.coverage import DayRange
from firesift.flows.detections.rate_limit import RateLimiter
from firesift.flows.detections.recording import Partition, Recorder
from firesift.flows.detections.regions import all_countries

_ARCHIVED = [product for product in PRODUCTS if product.archive]


class Archives:
    def __init__(self, recorder: Recorder, firms: Firms, limiter: RateLimiter) -> None:
        self._recorder, self._firms, self._limiter = recorder, firms, limiter
        self._planned_files = 0

    def count_requests(self) -> int:
        """The index, and the files that it lists for the missing years."""
        if not self.are_due():
            return 0
        self.plan()
        return 1 + self._planned_files

    def are_due(self) -> bool:
        """Whether days of past years are missing, other than those asked for in the last day."""
        recorder = self._recorder
        if not any(self._missing(product) for product in _ARCHIVED):
            return False
        is_stale = recorder.is_due("archives", timedelta(days=1))
        return is_stale or recorder.state.unarchived != self._fingerprint_of_missing()

    def mark_done(self) -> None:
        self._recorder.state.unarchived = self._fingerprint_of_missing()
        self._recorder.mark_done("archives")

    def _missing(self, product: Product, area: BaseGeometry | None = None) -> list[date]:
        past = product.lifetime & DayRange(date.min, date(self._recorder.today.year - 1, 12, 31))
        return sorted(day for day in self._recorder.missing(product, area) if day in past)

    def _fingerprint_of_missing(self) -> str:
        missing = [[day.toordinal() for day in self._missing(product)] for product in _ARCHIVED]
        return hashlib.sha256(str(missing).encode()).hexdigest()[:16]

    def plan(self) -> list[Partition]:
        """Every satellite's archive of one year comes before those of the year before."""
        recorder = self._recorder
        self._limiter.check_deadline()
        index = self._firms.archive_index()
        listed = set().union(*index.values())
        countries = countries_in(recorder.region, all_countries(recorder.workspace))
        names = {name for country in countries for name in country.archive_names(listed)}
        if not names:
            recorder.progress.note("FIRMS has no yearly archive for this region.")
            return []
        area = recorder.region.area
        for country in countries:
            if not country.archive_names(listed):
                area = area.difference(country.outline)
        years = {p: {day.year for day in self._missing(p, area)} for p in _ARCHIVED}
        partitions = []
        for year in sorted(set().union(*years.values()), reverse=True):
            for product in _ARCHIVED:
                published = index.get((str(product.archive), year))
                if published and year in years[product]:
                    step = partial(self._pull, product, year, names & published, area)
                    partitions.append(Partition(f"{product.api} {year} archive", product.api, step))
                    self._planned_files += len(names & published)
        return partitions

    def _pull(self, product: Product, year: int, countries: set[str], area: BaseGeometry) -> None:
        recorder = self._recorder
        for country in sorted(countries):
            self._limiter.check_deadline()
            download = self._firms.archive(product, year, country)
            recorder.note_sightings(download)
            recorder.keep([download], [])
        days = set(product.lifetime & DayRange(date(year, 1, 1), date(year, 12, 31)))
        coverage = recorder.coverage(product, days, "archive", standard=True)
        seen, unseen = recorder.split_off_unseen(product, [replace(c, area=area) for c in coverage])
        recorder.keep([], seen)
        recorder.keep_unwatched(unseen)
