"""Pull with a key, from the area API."""

from contextlib import suppress
from datetime import date, timedelta
from functools import partial

import pandas as pd

from firesift.connectors.firms.client import (
    MAX_API_DAYS,
    PRODUCTS,
    QUOTA_TRANSACTIONS,
    Firms,
    Product,
    transactions,
)
from firesift.connectors.firms.records import Download
from firesift.core.coverage import Coverage, DayRange, SatelliteDay, runs_of
from firesift.core.errors import ServiceError
from firesift.core.watch import DELIVERY_DELAY, LONGEST_DELAY, TimeSpan, cut_to, shown_by_rows
from firesift.flows.detections.rate_limit import RateLimiter
from firesift.flows.detections.recording import Partition, Recorder
from firesift.storage.coverage import months_of

# Today and the week before it.
_RECENT_DAYS = 8
_HOLES_ASKED_AGAIN = timedelta(days=30)
_OUTAGES_KEPT_FOR = timedelta(days=30)
_HINT_SECONDS = 10
_NO_DAYS = DayRange(date.max, date.min)


class AreaApi:
    def __init__(self, recorder: Recorder, firms: Firms, limiter: RateLimiter) -> None:
        self._recorder, self._firms, self._limiter = recorder, firms, limiter
        self._recent = DayRange(recorder.today - timedelta(days=_RECENT_DAYS - 1), recorder.today)
        self._boxes = recorder.region.boxes()
        # Nothing needs a hint, so it gets one short attempt.
        self._hints = Firms(recorder.workspace.settings.impatient(_HINT_SECONDS))
        # The products whose recent days have not all arrived.
        self.unfinished = list(PRODUCTS)
        self._recent_left: dict[Product, set[date]] = {}
        self._planned_requests = 0

    def count_requests(self) -> int:
        """Those of `plan` and its partitions. It asks only what FIRMS holds, and stores nothing."""
        recorder = self._recorder
        asks_holes = recorder.is_due("list of holes", timedelta(days=1))
        recorder.mark_done("list of holes")  # reading that list would change the store
        pulls_standard = any("_SP" in partition.source for partition in self.plan())
        asks_holes &= pulls_standard or recorder.state.done_at.get("holes") == recorder.now
        return self._planned_requests + asks_holes

    def plan(self) -> list[Partition]:
        """Every satellite's recent days come first, and then each month, from the newest."""
        recorder = self._recorder
        history = recorder.days & DayRange(date.min, self._recent.first - timedelta(days=1))
        retry_holes = len(history) > 0 and recorder.is_due("holes", _HOLES_ASKED_AGAIN)
        unlabelled = {product: recorder.missing(product, standard=True) for product in PRODUCTS}
        if retry_holes:
            for product in PRODUCTS:
                unlabelled[product] |= recorder.standard_holes(product)
        if not any(unlabelled.values()):
            self.unfinished = []
            return []
        held = self._availability()
        self._planned_requests = 1
        if retry_holes:
            recorder.mark_done("holes")
            self._listed_holes()
        spans = {"recent": self._recent}
        spans |= {name: month & history for name, month in reversed(months_of(history).items())}
        wanted: dict[tuple[Product, str], set[date]] = {}
        for product in PRODUCTS:
            standard = held.get(f"{product.api}_SP", _NO_DAYS)
            provisional = held.get(f"{product.api}_NRT", _NO_DAYS)
            holes = recorder.standard_holes(product)
            wanted[product, "NRT"] = {
                day
                for day in recorder.missing(product)
                if day in provisional and (day not in standard or day in holes)
            }
            wanted[product, "SP"] = {day for day in unlabelled[product] if day in standard}
            self._recent_left[product] = wanted[product, "NRT"].intersection(self._recent)
        self.unfinished = [product for product in PRODUCTS if self._recent_left[product]]
        partitions = []
        for name, span in spans.items():
            span_days = set(span)
            for (product, processing), days in wanted.items():
                if chosen := days & span_days:
                    source = f"{product.api}_{processing}"
                    step = partial(self._pull, product, processing, chosen, held[source].last)
                    partitions.append(Partition(f"{source} {name}", source, step))
                    self._planned_requests += len(runs_of(chosen, MAX_API_DAYS)) * len(self._boxes)
        return partitions

    def _availability(self) -> dict[str, DayRange]:
        """What FIRMS holds. A run's pull of history reuses what its recent days were told."""
        recorder = self._recorder
        is_same_run = recorder.state.done_at.get("availability") == recorder.now
        if not is_same_run or recorder.today in recorder.days:
            recorder.state.availability = self._limiter.send(self._firms.availability)
            recorder.mark_done("availability")
            self._note_outages()
        return recorder.state.availability

    def _note_outages(self) -> None:
        """Once a satellite is back, the days on which it was out look like days with no fire."""
        state, due = self._recorder.state, (self._recorder.now - LONGEST_DELAY).date()
        lately = DayRange(due - _OUTAGES_KEPT_FOR, self._recorder.today)
        for source, held in state.availability.items():
            if source.endswith("_NRT"):
                out = DayRange(held.last, date.max) & lately if held.last < due else _NO_DAYS
                known = [day for day in state.outages.get(source, []) if day in lately]
                state.outages[source] = sorted({*known, *out})

    def _reserve(self, days: DayRange) -> int:
        """What a request for history must leave of the quota, for the next runs' recent days."""
        if days.last in self._recent:
            return 0
        one_run = len(PRODUCTS) * sum(transactions(box, _RECENT_DAYS) for box in self._boxes)
        return min(max(one_run, QUOTA_TRANSACTIONS // 5), QUOTA_TRANSACTIONS // 2)

    def _pull(self, product: Product, processing: str, days: set[date], newest: date) -> None:
        source = f"{product.api}_{processing}"
        downloads: list[Download] = []
        done: set[date] = set()
        try:
            for run in reversed(runs_of(days, MAX_API_DAYS)):
                for box in self._boxes:
                    request = partial(self._firms.area, source, box, run)
                    cost = transactions(box, len(run))
                    downloads.append(self._limiter.send(request, cost, self._reserve(run)))
                done |= set(run)
        finally:  # keep what arrived before a failure
            if downloads:
                self._keep(product, processing == "SP", downloads, done, newest)
        self._recent_left[product] -= days
        if product in self.unfinished and not self._recent_left[product]:
            self.unfinished.remove(product)

    def _keep(
        self,
        product: Product,
        standard: bool,
        downloads: list[Download],
        days: set[date],
        newest: date,
    ) -> None:
        recorder = self._recorder
        for download in downloads:
            recorder.note_sightings(download)
        partial_day = date.max if standard else newest
        if not standard:  # so that they are asked for again
            days = days - recorder.unreadable_days(downloads)
        coverage = recorder.coverage(product, days, "api", standard, partial_day)
        seen, unseen = self._split_off_unseen(product, coverage)
        recorder.keep(downloads, seen, self._listed_holes() if standard else ())
        recorder.keep_unwatched(unseen)
        if days:
            recorder.reached(max(days))
            if not standard or not all(part.settled for part in seen):
                self._keep_watch(product, downloads, days)

    def _keep_watch(self, product: Product, downloads: list[Download], days: set[date]) -> None:
        """A listed day was watched, even with no row. Of an outage, only its rows can tell."""
        recorder = self._recorder
        working = days.difference(recorder.state.outages.get(f"{product.api}_NRT", []))
        delivered = TimeSpan(TimeSpan.of_days(recorder.days).start, recorder.now - DELIVERY_DELAY)
        spans = cut_to(map(TimeSpan.of_days, runs_of(working)), [delivered])
        if working != days:
            times = pd.concat([download.detections["acquired_at"] for download in downloads])
            spans += shown_by_rows(times)
        recorder.keep_watch(product, spans, days)

    def _split_off_unseen(
        self, product: Product, coverage: list[Coverage]
    ) -> tuple[list[Coverage], list[Coverage]]:
        """A quiet region can't show that a satellite still works, so the day's feed is asked."""
        recorder = self._recorder
        _, unseen = recorder.split_off_unseen(product, coverage)
        if unseen and recorder.is_due("sightings", timedelta(days=1)):
            recorder.mark_done("sightings")
            with suppress(ServiceError):
                recorder.note_sightings(self._hints.feed(product, "24h"))
        return recorder.split_off_unseen(product, coverage)

    def _listed_holes(self) -> set[SatelliteDay]:
        recorder, state = self._recorder, self._recorder.state
        has_standard = any(source.endswith("_SP") for source in state.availability)
        if has_standard and recorder.is_due("list of holes", timedelta(days=1)):
            recorder.mark_done("list of holes")
            with suppress(ServiceError):
                listed = self._hints.listed_holes()
                recorder.store.repair.unwatch_holes(listed - set(state.listed_holes))
                state.listed_holes = sorted(listed)
        return set(state.listed_holes)
