"""Keep a workspace's requests within the FIRMS key's quota."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from firesift.connectors.firms.client import QUOTA_SECONDS, QUOTA_TRANSACTIONS, FirmsQuotaError
from firesift.flows.tasks import Progress
from firesift.storage.quota import RollingQuota
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# With the default `retry_seconds` they are a minute apart, and so outlast the quota's window.
_POLLS = 12
T = TypeVar("T")


class StoppedError(Exception):
    """The quota or the time has run out. The progress says which, and the next run goes on."""


class RateLimiter:
    def __init__(self, workspace: Workspace, progress: Progress) -> None:
        self._quota = RollingQuota(workspace, "firms", QUOTA_SECONDS)
        self._poll_seconds = workspace.settings.retry_seconds * 30
        self._progress = progress

    def check_deadline(self) -> None:
        if time.time() > self._progress.deadline:
            self._progress.note("The time for FIRMS ran out, so the rest is left for the next run.")
            raise StoppedError

    def send(self, request: Callable[[], T], cost: int = 0, reserve: int = 0) -> T:
        """Make a request once the quota has room for its cost, with `reserve` still free."""
        self.check_deadline()
        while cost:
            room_at = self._quota.spend(cost, QUOTA_TRANSACTIONS - reserve, time.time())
            if room_at is None:
                break
            self._wait(room_at, room_at, "The FIRMS key has spent its quota for now")
        # Another program may share the key, so FIRMS can refuse what the ledger allows.
        for polls_left in reversed(range(_POLLS)):
            try:
                return request()
            except FirmsQuotaError as error:
                now = time.time()
                if not polls_left:
                    self._progress.failures.append(f"{error}. Is another program using the key?")
                    self._stop_until(now + QUOTA_SECONDS)
                    break
                self._wait(now + self._poll_seconds, now + QUOTA_SECONDS, str(error))
        raise StoppedError

    def _wait(self, until: float, resume_at: float, cause: str) -> None:
        if not self._progress.wait_for_quota or until > self._progress.deadline:
            self._progress.note(f"{cause}. The rest is fetched later.")
            self._stop_until(resume_at)
            raise StoppedError
        _log.info("Waiting for the FIRMS key's quota to clear")
        time.sleep(max(until - time.time(), 0))

    def _stop_until(self, resume_at: float) -> None:
        self._progress.resume_at = datetime.fromtimestamp(round(resume_at), UTC)
