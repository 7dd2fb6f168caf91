"""Run the stages of a night. The command, the schedules and the tests all come through here."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial

from firesift.alerts import delivery
from firesift.alerts.failures import cause_of, failure_reported, tell_operator
from firesift.connectors.services.notify import call_heartbeat
from firesift.core.errors import BusyError, ServiceError, WorkspaceError
from firesift.flows.detections.regions import find_region
from firesift.flows.night.night import Night
from firesift.flows.night.report import NightReport
from firesift.flows.night.stages import FETCH_RECENT, FETCH_REST, FINISH, UPDATE, Stage
from firesift.flows.tasks import Tasks
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


def run_nights(
    workspace: Workspace,
    regions: Sequence[str],
    as_of: datetime | None,
    tasks: Tasks,
    after_alerts: Callable[[], None] = lambda: None,
) -> list[NightReport | Exception]:
    """Every region has its alerts before any slow download starts.

    One region's failure must not cost the others, so an error is given as its result.
    """
    nights: list[Night | Exception] = []
    for text in regions:
        try:
            nights.append(_alert_and_publish(workspace, text, as_of, tasks))
        except Exception as error:
            nights.append(error)
    after_alerts()

    results: list[NightReport | Exception] = []
    for text, night in zip(regions, nights, strict=True):
        try:
            results.append(_follow_up(night, text) if isinstance(night, Night) else night)
        except Exception as error:
            results.append(error)
    return results


def _run(night: Night, stages: Sequence[Stage]) -> None:
    pause = night.workspace.settings.retry_seconds
    for stage in stages:
        if stage.in_replays or not night.is_replay:
            night.tasks.run_with_retries(stage.name, partial(stage.run, night), pause)


def _alert_and_publish(
    workspace: Workspace, region_text: str, as_of: datetime | None, tasks: Tasks
) -> Night:
    workspace.refuse_mixing()
    with failure_reported(workspace, f"nightly run of {region_text}", as_of or datetime.now(UTC)):
        region = find_region(workspace, region_text)
        with workspace.lock(f"night-{region.name}"):
            now = (as_of or datetime.now(UTC)).astimezone(UTC).replace(microsecond=0)
            night = Night(workspace, region, now, as_of is not None, tasks)
            try:
                _run(night, FETCH_RECENT + UPDATE)
            except Exception as error:
                with suppress(WorkspaceError):
                    night.publication.record_run(region_text, cause_of(error))
                raise
            night.publication.record_run(region_text, None)
    if not night.is_replay:
        night.report.warn(*tell_operator(workspace, now))
        try:
            call_heartbeat(workspace.settings)
        except ServiceError as error:
            night.report.warn(str(error))
    return night


def _follow_up(night: Night, region_text: str) -> NightReport:
    """No stage's failure stops another. The first is raised at the end."""
    workspace, errors = night.workspace, []

    def attempt(stages: Sequence[Stage]) -> None:
        try:
            _run(night, stages)
        except Exception as error:
            errors.append(error)

    with failure_reported(workspace, f"follow-up of {region_text}", night.now), ExitStack() as held:
        try:
            held.enter_context(workspace.lock(f"follow-up-{night.region.name}", wait=False))
        except BusyError:
            _log.info("An earlier run is still fetching history or context, and is left to it.")
            return night.report
        if not night.is_replay and delivery.has_silent_address():
            night.report.warn(*delivery.deliver(workspace))
        for stage in FETCH_REST:
            attempt([stage])
        with workspace.lock(f"night-{night.region.name}"):
            # A later run that has published meanwhile is not undone. The next one sees the rest.
            if night.is_replay or night.publication.state.published_at() == night.now:
                night.scored.read_user_files()
                attempt(UPDATE)
        for stage in FINISH:
            attempt([stage])
        if not night.is_replay:
            night.report.warn(*tell_operator(workspace, night.now))
        if errors:
            raise errors[0]
    return night.report
