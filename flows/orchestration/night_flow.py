"""Nights as a Prefect flow, whose stages are its tasks."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from datetime import datetime
from typing import Any

from prefect import State, flow, tags
from prefect.settings import temporary_settings

from firesift.alerts.failures import cause_of
from firesift.connectors.services.prefect_server import greet_server
from firesift.flows.night.driver import run_nights
from firesift.flows.night.report import NightReport
from firesift.flows.orchestration import display
from firesift.flows.orchestration.housekeeping import other_runs_tidied
from firesift.flows.orchestration.prefect_tasks import PrefectTasks
from firesift.flows.tasks import Tasks
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
Results = list[NightReport | Exception]
# With the time that Prefect takes to load, an alert is at most about ten seconds late.
_START_SECONDS = 7
_IMPATIENT: dict[Any, float] = {
    "api.request_timeout": 10,
    "client.max_retries": 2,
    "client.retry_jitter_factor": 0,
}


def shown_in_flow(workspace: Workspace, nights: Callable[[Tasks], Results]) -> State[Any]:
    """Run the nights inside the current flow, and give its final state."""
    with display.logs_shown(), other_runs_tidied(workspace):
        results = nights(PrefectTasks(workspace.settings))
    reports = [each for each in results if isinstance(each, NightReport)]
    for report in reports:
        display.show_night(report)
    for each in results:
        if isinstance(each, Exception):
            raise each
    return display.final_state([failure for each in reports for failure in each.failures])


def run_nights_in_flow(
    workspace: Workspace, regions: Sequence[str], as_of: datetime | None
) -> Results:
    """If the server fails, or is slow to start the flow, the stages are called plainly."""
    started, results = threading.Lock(), Future[Results]()

    def run_once(tasks: Tasks, warning: str | None = None) -> Results:
        if started.acquire(blocking=False):
            if warning:
                _log.warning("This run is not kept in Prefect. %s", warning)
            try:
                results.set_result(run_nights(workspace, regions, as_of, tasks))
            except BaseException as error:
                results.set_exception(error)
        return results.result()

    subjects = [display.region_label(region) for region in regions]

    @flow(
        name="firesift-nightly",
        flow_run_name=display.run_name("night", subjects, as_of),
        persist_result=False,
    )
    def nightly(workspace: str, region: str, as_of: datetime | None) -> State[Any]:
        return shown_in_flow(opened, run_once)

    opened, cause = workspace, "Its flow did not start."
    late = "Prefect's server doesn't answer in time."
    stand_by = threading.Timer(_START_SECONDS, run_once, [Tasks(), late])
    stand_by.daemon = True
    stand_by.start()
    try:
        greet_server()
        with temporary_settings(_IMPATIENT), tags("firesift", "night", *subjects):
            nightly(workspace.address, "; ".join(regions), as_of, return_state=True)
    except Exception as error:
        cause = cause_of(error)
    stand_by.cancel()
    return run_once(Tasks(), cause)
