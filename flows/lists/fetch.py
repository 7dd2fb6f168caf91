"""Fetch the published lists into the user's cache, waiting no longer than the caller can."""

import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from firesift.connectors.services.background import in_background
from firesift.connectors.services.lists import FLARES, PUBLISHERS, VOLCANOES, Publisher, download
from firesift.core.errors import BusyError, ServiceError, TransientError, WorkspaceError
from firesift.core.settings import Settings
from firesift.dataset.lists import lists_at_hand
from firesift.storage.user_cache import ListCache


@dataclass(frozen=True)
class TimeLimits:
    # Attempts are remembered under this name, so that a brief one doesn't put off a patient one.
    name: str
    # How long to wait for any publisher to begin a reply, and for all the files.
    answer_seconds: float
    total_seconds: float
    # How long a publisher is left alone after an attempt that didn't bring everything.
    hold_off: timedelta = timedelta(hours=6)
    silence_seconds: float = 10


BEFORE_AN_ALERT = TimeLimits("brief", answer_seconds=5, total_seconds=5)
BEFORE_SCORING = TimeLimits("brief", answer_seconds=4, total_seconds=30)
BEFORE_TRAINING = TimeLimits("brief", answer_seconds=4, total_seconds=300, hold_off=timedelta(0))
AFTER_AN_ALERT = TimeLimits("patient", answer_seconds=30, total_seconds=300, silence_seconds=30)


def lacking(settings: Settings) -> list[Publisher]:
    """The publishers of whose lists nothing is at hand."""
    lists = lists_at_hand(settings).lists
    tables = {FLARES: lists.flares, VOLCANOES: lists.volcanoes}
    return [publisher for publisher in PUBLISHERS if tables[publisher].empty]


def _due_files(settings: Settings, publisher: Publisher) -> list[str]:
    """The files that are missing or damaged, and then those that are old."""
    cache, faults = ListCache(settings), lists_at_hand(settings).faults
    missing, old = [], []
    for name in publisher.file_names:
        age = cache.age(name)
        if age is None or name in faults:
            missing.append(name)
        elif age > publisher.refresh_after:
            old.append(name)
    return missing + old


class ListFetch:
    """One attempt to bring the cache up to date. `publishers` are those that `run` will ask."""

    def __init__(
        self, settings: Settings, patience: TimeLimits, now: datetime | None = None
    ) -> None:
        self._settings = settings
        self._patience = patience
        self._now = now or datetime.now(UTC)
        self._cache = ListCache(settings)
        self._has_answered = threading.Event()
        self.publishers = [publisher for publisher in PUBLISHERS if self._is_due(publisher)]

    def _attempt_key(self, publisher: Publisher) -> str:
        return f"{self._patience.name} {publisher.address(self._settings)} {publisher.setting}"

    def _is_due(self, publisher: Publisher) -> bool:
        if self._settings.lists or self._settings.is_off_limits(publisher.setting):
            return False
        last = self._cache.last_attempt(self._attempt_key(publisher))
        if last and abs(self._now - last) < self._patience.hold_off:
            return False
        return bool(_due_files(self._settings, publisher))

    def run(self) -> list[str]:
        """Fetch, and say what failed. A download that outlasts the wait is left running."""
        started = time.monotonic()
        deadline = started + self._patience.total_seconds
        try:
            # Recorded beforehand, so that an attempt that is abandoned or killed counts too.
            for publisher in self.publishers:
                self._cache.record_attempt(self._attempt_key(publisher), self._now)
        except WorkspaceError as error:
            return [f"The published lists can't be kept: {error}. Set cache_folder."]
        running: dict[Publisher, Future[str | None]] = {
            each: in_background(partial(self._fetch, each, deadline)) for each in self.publishers
        }
        wait(running.values(), self._patience.answer_seconds)
        if self._has_answered.is_set():
            wait(running.values(), max(deadline - time.monotonic(), 0))
        failures = []
        for publisher, fetching in running.items():
            cause = fetching.result() if fetching.done() else "no whole answer in time"
            if cause:
                failures.append(f"Fetching the {publisher.what} failed ({cause}).")
        return failures

    def _fetch(self, publisher: Publisher, deadline: float) -> str | None:
        """The first cause of failure, if there was one."""
        try:
            with self._cache.lock(publisher.setting, deadline - time.monotonic()):
                causes = self._download_all(publisher, deadline)
                if not causes:
                    self._cache.forget_attempt(self._attempt_key(publisher))
        except BusyError:
            return "another run is still fetching them"
        except WorkspaceError as error:
            return str(error)
        return causes[0] if causes else None

    def _download_all(self, publisher: Publisher, deadline: float) -> list[str]:
        silence = min(self._settings.timeout_seconds, self._patience.silence_seconds)
        impatient = self._settings.model_copy(update={"attempts": 1, "timeout_seconds": silence})
        causes: list[str] = []
        for name in _due_files(self._settings, publisher):
            if time.monotonic() > deadline:
                return [*causes, "the time ran out before the older ones came"]
            try:
                fetched = download(impatient, publisher, name, self._has_answered.set)
            except TransientError as error:  # the other files would fare no better
                return [*causes, str(error)]
            except ServiceError as error:
                causes.append(str(error))
            else:
                self._cache.keep_download(name, fetched.content, fetched.lists)
        return causes


def what_is_lacking(settings: Settings) -> str | None:
    """A warning if a list is missing altogether, unless the user has chosen the lists."""
    absent = lacking(settings)
    if settings.lists or not absent:
        return None
    names = " or ".join(publisher.what for publisher in absent)
    if any(settings.is_off_limits(publisher.setting) for publisher in absent):
        advice = (
            "The setting offline stops their download; the setting lists takes a folder of them."
        )
    else:
        advice = (
            "They will be asked for again within hours; `firesift doctor` checks the addresses."
        )
    return f"There is no list of {names}, so more of those may pass for fires. {advice}"
