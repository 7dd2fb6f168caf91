"""Bring a region's stored detections up to date over a range of days.

The work comes from the record of what was fetched, so a first run, a missed night and a backfill
are all the same job.
"""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import partial

from firesift.connectors.firms.client import PRODUCTS, Firms
from firesift.core.coverage import DayRange
from firesift.core.errors import RefusedKeyError, ServiceError
from firesift.core.region import Region
from firesift.flows.detections.archives import Archives
from firesift.flows.detections.area_api import AreaApi
from firesift.flows.detections.feeds import Feeds
from firesift.flows.detections.rate_limit import RateLimiter, StoppedError
from firesift.flows.detections.recording import Partition, Recorder
from firesift.flows.tasks import Progress, Tasks
from firesift.storage.firms_state import FirmsStateFile
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_API = "area API"


class FirmsPull:
    """Pulls the newest days first, across satellites, within the quota and the deadline."""

    def __init__(
        self,
        workspace: Workspace,
        region: Region,
        days: DayRange,
        now: datetime,
        progress: Progress,
    ) -> None:
        self._workspace, self._region, self._progress = workspace, region, progress
        self._recorder = Recorder(workspace, region, days, now, progress)
        self._firms = Firms(workspace.settings)
        self._limiter = RateLimiter(workspace, progress)

    @property
    def newest_day(self) -> date | None:
        """The last of the days that FIRMS answered for in this pull."""
        return self._recorder.newest_day

    def run(self, tasks: Tasks) -> None:
        """A failure is listed and the rest goes on. Only a refused key raises an error."""
        self._workspace.refuse_mixing()
        recorder = self._recorder
        # Every month, not only those pulled, because scoring reads the years before.
        recorder.store.repair.check_all()
        for loss in recorder.store.repair.losses:
            self._progress.note(loss)
        state_file = FirmsStateFile(self._workspace, self._region)
        recorder.state = state_file.read()
        before = recorder.state.model_copy(deep=True)
        with suppress(StoppedError):
            self._pull(tasks)
        if recorder.state != before and self._workspace.exists():
            state_file.write(recorder.state)

    def _pull(self, tasks: Tasks) -> None:
        api = AreaApi(self._recorder, self._firms, self._limiter)
        api_answered = False
        if self._workspace.settings.firms_key and _API not in self._progress.given_up:
            api_answered = True
            with suppress(StoppedError):  # the feeds have no quota
                api_answered = self._attempt(lambda: self._run(tasks, api.plan()))
            if not api_answered:
                self._progress.given_up.add(_API)
        self._run(tasks, Feeds(self._recorder, self._firms).plan(api.unfinished))
        archives = Archives(self._recorder, self._firms, self._limiter)
        if not api_answered and archives.are_due():
            failures = len(self._progress.failures)
            self._attempt(lambda: self._run(tasks, archives.plan()))
            if len(self._progress.failures) == failures:
                archives.mark_done()

    def _run(self, tasks: Tasks, partitions: list[Partition]) -> None:
        failures: Counter[str] = Counter()
        for done, partition in enumerate(partitions):
            if partition.source in self._progress.given_up:
                continue  # this satellite is out, and is left for the next run
            self._limiter.check_deadline()
            _log.info("Pulling %s", partition.name, extra={"done": done, "total": len(partitions)})
            if self._attempt(partial(_run_task, tasks, partition)):
                failures[partition.source] = 0
            else:
                failures[partition.source] += 1
                if failures[partition.source] >= self._progress.failures_in_a_row:
                    self._progress.given_up.add(partition.source)

    def _attempt(self, step: Callable[[], None]) -> bool:
        try:
            step()
        except RefusedKeyError:
            raise
        except ServiceError as error:
            self._progress.failures.append(str(error))
            return False
        return True

    def estimate_requests(self) -> int:
        """Plan as `run` does, which takes one request to learn what FIRMS holds."""
        recorder = self._recorder
        recorder.state = FirmsStateFile(self._workspace, self._region).read()
        if self._workspace.settings.firms_key:
            try:
                return AreaApi(recorder, self._firms, self._limiter).count_requests()
            except StoppedError:
                raise ServiceError("The FIRMS key is over its quota. Plan again later.") from None
        feeds = Feeds(recorder, self._firms).plan(PRODUCTS)
        return len(feeds) + Archives(recorder, self._firms, self._limiter).count_requests()


def _run_task(tasks: Tasks, partition: Partition) -> None:
    """Run a partition as a task. One that stops for quota or time is no failed task."""

    def finishes() -> bool:
        try:
            partition.pull()
        except StoppedError:
            return False
        return True

    if not tasks.run(partition.name, finishes):
        raise StoppedError
