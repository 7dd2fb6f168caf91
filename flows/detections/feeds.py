"""Pull the last week without a key, from the shortest feed that will do."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from firesift.connectors.firms.client import FEED_SPANS, Firms, Product
from firesift.connectors.firms.records import Download
from firesift.core.coverage import DayRange, runs_of
from firesift.core.watch import shown_by_rows
from firesift.flows.detections.recording import ENDED_AFTER, Partition, Recorder
from firesift.storage.detection_files import days_of
from firesift.storage.firms_state import FeedState

# Under a day, so that a nightly run always sweeps, even if it starts a little early.
_SWEEP_INTERVAL = timedelta(hours=23)
# A short feed reaches at least this far back before the last pull, for rows that were on their way.
_OVERLAP = timedelta(hours=12)


class Feeds:
    """About once a day a sweep reads every unsettled day, for late rows. Other runs read less."""

    def __init__(self, recorder: Recorder, firms: Firms) -> None:
        self._recorder, self._firms = recorder, firms

    def plan(self, products: Iterable[Product]) -> list[Partition]:
        recorder, partitions = self._recorder, []
        first_whole_day = recorder.today - timedelta(days=max(FEED_SPANS) - 1)
        for product in products:
            reachable = DayRange(first_whole_day, product.ended or recorder.today)
            missing = recorder.missing(product).intersection(reachable)
            if not missing:
                continue
            oldest_age = (recorder.today - min(missing)).days
            reach = min(days for days in FEED_SPANS if days > oldest_age)
            state = recorder.state.feeds.get(self._key(product))
            is_sweep = True
            if state and not self._needs_sweep(product, state, missing):
                needed = recorder.now - state.pulled_at + _OVERLAP
                reach = min(days for days in FEED_SPANS if timedelta(days=days) >= needed)
                is_sweep = False
            step = partial(self._pull, product, reach, is_sweep, min(missing))
            partitions.append(
                Partition(f"{product.api} {FEED_SPANS[reach]} feed", product.api, step)
            )
        return partitions

    def _key(self, product: Product) -> str:
        return f"{product.api} {self._recorder.workspace.settings.firms_feed}"

    def _needs_sweep(self, product: Product, state: FeedState, missing: set[date]) -> bool:
        recorder = self._recorder
        is_fresh = state.pulled_at <= recorder.now < state.swept_at + _SWEEP_INTERVAL
        lost = missing.intersection(state.recorded_days) - recorder.fetched(product)
        return not is_fresh or min(missing) < state.first_day or bool(lost)

    def _pull(self, product: Product, reach: int, is_sweep: bool, first_day: date) -> None:
        recorder, span = self._recorder, FEED_SPANS[reach]
        earlier = recorder.state.feeds.get(self._key(product))
        state = FeedState(pulled_at=recorder.now, swept_at=recorder.now, first_day=first_day)
        if earlier and not is_sweep:
            state = earlier.model_copy(update={"pulled_at": recorder.now})
        feed = self._firms.changed_feed(
            product, span, state.validators if state.span == span else {}
        )
        unreadable: set[date] = set()
        if feed:
            times = feed.download.detections["acquired_at"]
            unreadable = recorder.unreadable_days([feed.download])
            self._keep(product, feed.download, reach, unreadable)
            start = recorder.now - timedelta(days=reach)
            if len(times) and not is_sweep and (state.newest_row or start) <= start:
                # After a stall, what the satellite saw arrives at once, and lies before this feed.
                self._pull(product, max(FEED_SPANS), is_sweep=True, first_day=first_day)
                return
            state.newest_row = times.max().to_pydatetime() if len(times) else None
            state.recorded_days = sorted(d for d in recorder.fetched(product) if d >= first_day)
            # A pull that left some rows out must read the same feed again.
            is_whole = not (times > recorder.now).any()
            is_whole = is_whole and recorder.today in recorder.days
            state.span, state.validators = span, feed.validators if is_whole else {}
        if state.newest_row:
            state.empty_since = None
            recorder.reached(state.newest_row.date())
        else:
            state.empty_since = (earlier and earlier.empty_since) or recorder.today
            has_ended = recorder.today >= (product.ended or state.empty_since + ENDED_AFTER)
            if not has_ended:
                recorder.progress.note(f"The {product.api} feed is empty.")
        if unreadable:  # so the next run sweeps, and reads those days again
            recorder.state.feeds.pop(self._key(product), None)
        elif recorder.today in recorder.days:
            recorder.state.feeds[self._key(product)] = state

    def _keep(
        self, product: Product, download: Download, reach: int, unreadable: set[date]
    ) -> None:
        """A feed lacks a satellite for a whole day only if that satellite is out, or has ended."""
        recorder, rows = self._recorder, download.detections
        if not (reported := days_of(rows)):
            return
        recorder.note_sightings(download)
        whole = {day for day in reported - unreadable if (recorder.today - day).days < reach}
        times = rows[["acquired_at"]]
        seen = {name: days_of(times[rows["satellite"] == name]) for name in product.satellites}
        coverage = [
            replace(part, days=run)
            for part in recorder.coverage(product, whole, "feed", False, max(reported))
            for run in runs_of(seen[part.satellite].intersection(part.days))
        ]
        recorder.keep([download], coverage)
        spans = shown_by_rows(rows["acquired_at"])
        recorder.keep_watch(product, spans, set(recorder.days) - unreadable)
