"""A night's first part: pull the recent days, score, track, alert, and then publish."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from firesift.alerts.failures import cause_of, failure_reported, tell_operator
from firesift.connectors.services.notify import call_heartbeat
from firesift.core.coverage import DayRange
from firesift.core.errors import FiresiftError, ServiceError, WorkspaceError
from firesift.core.region import Region
from firesift.flows.context.nightly import add_context
from firesift.flows.detections.pull import FirmsPull
from firesift.flows.detections.regions import find_region
from firesift.flows.lists.night import note_lists_in_use, wait_for_first_lists
from firesift.flows.night.days import history_days, last_week
from firesift.flows.night.refresh import refresh, sources_read_by_model
from firesift.flows.night.report import NightReport
from firesift.flows.offline import within_reach
from firesift.flows.tasks import Progress, Tasks
from firesift.storage.publication import Publication
from firesift.storage.selection import Selection
from firesift.storage.watched import watched_days
from firesift.storage.workspace import Workspace

FAILURES_IN_A_ROW = 2
# FIRMS runs about three hours behind. Much more than that is a stall, and not a quiet night.
_LONGEST_DELAY = timedelta(hours=6)
# With no history a plant can pass for a fire, so a first night gives that a short while.
_FIRST_HISTORY_SECONDS = 60
_FIRST_HISTORY_SILENCE_SECONDS = 10
_CONTEXT_SECONDS = 6


def alert_and_publish(
    workspace: Workspace, region_text: str, as_of: datetime | None, tasks: Tasks
) -> NightReport:
    workspace.refuse_mixing()
    with failure_reported(workspace, f"nightly run of {region_text}", as_of or datetime.now(UTC)):
        region = find_region(workspace, region_text)
        with workspace.lock(f"night-{region.name}"):
            now = (as_of or datetime.now(UTC)).astimezone(UTC).replace(microsecond=0)
            publication = Publication(workspace, region, now, may_be_replay=as_of is not None)
            night = NightReport(region.name, now, is_replay=publication.is_replay)
            try:
                _pull(workspace, region, publication, night, tasks)
                _add_inputs_briefly(Selection(workspace, region, last_week(now), now), publication)
                refresh(workspace, region, publication, night, tasks)
            except Exception as error:
                with suppress(WorkspaceError):
                    publication.record_run(region_text, cause_of(error))
                raise
            publication.record_run(region_text, None)
    if not publication.is_replay:
        night.warn(*tell_operator(workspace, now))
        try:
            call_heartbeat(workspace.settings)
        except ServiceError as error:
            night.warn(str(error))
    return night


def _pull(
    workspace: Workspace, region: Region, publication: Publication, night: NightReport, tasks: Tasks
) -> None:
    now = night.as_of
    week = last_week(now)
    progress = Progress(FAILURES_IN_A_ROW)
    pull = FirmsPull(workspace, region, week, now, progress)
    pull.run(tasks)
    night.new_detections += progress.new
    night.fail(*progress.failures)
    night.warn(*progress.notes)

    is_live = pull.newest_day is not None and pull.newest_day >= (now - _LONGEST_DELAY).date()
    # A replayed night is settled, and so there is nothing to pull.
    if not is_live and (
        progress.failures or now.date() not in watched_days(workspace, region, week)
    ):
        causes = "; ".join([*progress.failures, *progress.notes][:2]) or "it holds none"
        if progress.new:  # a fire in what did arrive is told all the same
            refresh(workspace, region, publication, night, tasks, alerts_only=True)
        raise ServiceError(
            f"FIRMS gave no detections of {now.date()}, so the last layer stays: {causes}"
        )
    if publication.previous is None:
        days = history_days(workspace, publication, now)
        night.new_detections += _pull_first_history(workspace, region, days, now, tasks)


def _pull_first_history(
    workspace: Workspace, region: Region, days: DayRange, now: datetime, tasks: Tasks
) -> int:
    """What comes quickly. The follow-up pulls the rest, and reports what fails."""
    impatient = workspace.impatient(_FIRST_HISTORY_SILENCE_SECONDS)
    progress = Progress(failures_in_a_row=1, deadline=time.time() + _FIRST_HISTORY_SECONDS)
    FirmsPull(impatient, region, days, now, progress).run(tasks)
    return progress.new


def _add_inputs_briefly(week: Selection, publication: Publication) -> None:
    """Fetch the serving model's context and any missing lists side by side, until a deadline.

    The follow-up fetches the rest, and reports what fails.
    """
    settings, deadline = week.workspace.settings, time.time() + _CONTEXT_SECONDS

    def fetch() -> None:
        with suppress(FiresiftError):
            sources = within_reach(sources_read_by_model(week.workspace), settings)
            add_context(week, sources, Tasks(), deadline)

    thread = threading.Thread(target=fetch, daemon=True)
    thread.start()
    wait_for_first_lists(settings, publication)
    thread.join(max(deadline - time.time(), 0))
    note_lists_in_use(settings, publication)
