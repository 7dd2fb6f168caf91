"""Nights as the command runs them. Prefect starts only when every region has had its alerts."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from firesift.alerts.failures import cause_of
from firesift.flows.night import NightReport, alert_and_publish, follow_up
from firesift.flows.orchestration.backlog import Backlog, WaitingRun
from firesift.flows.orchestration.journal import Journal, logs_sent_to
from firesift.flows.orchestration.server import (
    configured_address,
    prefect_session,
    prepare_for_command,
)
from firesift.flows.tasks import Tasks
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


class _RegionRun:
    """One region's failure must not cost the others, so an error is kept as its result."""

    def __init__(self, workspace: Workspace, region: str, as_of: datetime | None) -> None:
        self.workspace = workspace
        self.region = region
        self.journal = Journal()
        self.is_finished = False
        self.result: NightReport | Exception
        try:
            with logs_sent_to(self.journal.records.append):
                self.result = alert_and_publish(workspace, region, as_of, self.journal)
        except Exception as error:
            self.result = error

    def finish(self, tasks: Tasks) -> NightReport:
        self.is_finished = True
        if isinstance(self.result, Exception):
            raise self.result
        try:
            self.result = follow_up(self.workspace, self.region, self.result, tasks)
        except Exception as error:
            self.result = error
            raise
        return self.result


def run_nights(
    workspace: Workspace, regions: Sequence[str], as_of: datetime | None
) -> list[NightReport | Exception]:
    prepare_for_command(workspace)
    runs = [_RegionRun(workspace, region, as_of) for region in regions]
    now = (as_of or datetime.now(UTC)).astimezone(UTC)
    try:
        if _can_wait(workspace, runs, now):
            _finish_into_backlog(workspace, runs, now)
        elif workspace.exists():  # a typing mistake makes no workspace
            _finish_in_prefect(workspace, runs, as_of, now)
    except Exception as error:
        _log.warning("This run is not kept in Prefect. %s", cause_of(error))
    for run in runs:
        if not run.is_finished:
            with suppress(Exception):  # it is kept as the run's result
                run.finish(Tasks())
    return [run.result for run in runs]


def _can_wait(workspace: Workspace, runs: list[_RegionRun], now: datetime) -> bool:
    return (
        all(isinstance(run.result, NightReport) for run in runs)
        and Backlog(workspace).has_recorded(now.date())
        and not workspace.settings.dask
        and not configured_address()
    )


def _finish_into_backlog(workspace: Workspace, runs: list[_RegionRun], now: datetime) -> None:
    for run in runs:
        with logs_sent_to(run.journal.records.append), suppress(Exception):  # kept as its result
            run.finish(run.journal)
        if isinstance(run.result, NightReport):
            Backlog(workspace).add(WaitingRun.of(run.region, run.result, run.journal), now)
    failed = [run for run in runs if isinstance(run.result, Exception)]
    if failed:
        _finish_in_prefect(workspace, failed, now, now)


def _finish_in_prefect(
    workspace: Workspace, runs: list[_RegionRun], as_of: datetime | None, now: datetime
) -> None:
    with prefect_session(workspace) as is_own_database:
        from firesift.flows.orchestration.prefect_flows import finish_night, record_backlog

        record_backlog(workspace)
        for run in runs:
            finish_night(workspace, run.region, as_of, run.journal, run.finish)
    if is_own_database:
        Backlog(workspace).mark_recorded(now.date())
