"""Under `serve`, report the scheduled runs that Prefect fails to start, and make up for them."""

import itertools
import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from cronsim import CronSim
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

from firesift.alerts.failures import cause_of, note_outcome
from firesift.alerts.pager import Pager
from firesift.connectors.services.prefect_server import greet_server
from firesift.core.errors import ServiceError
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_POLL_SECONDS = 5
_LATE = timedelta(minutes=5)
# The commands that do the same without Prefect. The week has none.
_COMMANDS = {"night": "nightly", "watch": "watch"}


def stand_by(workspace: Workspace, regions: Sequence[str], job: str, deployment: Any) -> None:
    """It never returns."""
    for due in _due_times(deployment.schedules[0].schedule):
        if (seconds_left := (due - datetime.now(UTC)).total_seconds()) < 0:
            continue
        time.sleep(seconds_left)
        with suppress(Exception):  # as on a full disk: the next time must still be watched
            try:
                _await_start(deployment.full_name, due)
                note_outcome(workspace, f"start of the {job} in Prefect", None, due)
            except Exception as error:
                _log.warning("Prefect did not start the %s. %s", job, cause_of(error))
                if job in _COMMANDS:
                    command = [sys.executable, "-P", "-m", "firesift", _COMMANDS[job]]
                    command += ["--workspace", workspace.address]
                    command += [f"--region={each}" for each in regions]
                    # An empty address hides the profile's server too.
                    subprocess.Popen(command, env=os.environ | {"PREFECT_API_URL": ""})
                note_outcome(workspace, f"start of the {job} in Prefect", error, due)
                Pager(workspace).send(datetime.now(UTC))


def _await_start(deployment: str, due: datetime) -> None:
    """Raise unless the run reaches our code. One that a person paused or cancelled need not."""
    greet_server(_POLL_SECONDS)
    margin = timedelta(seconds=1)
    with get_client(sync_client=True) as client:
        due_then = {
            "deployment_id": {"any_": [client.read_deployment_by_name(deployment).id]},
            "expected_start_time": {"after_": due - margin, "before_": due + margin},
            "state": {"type": {"any_": ["SCHEDULED", "PENDING", "CRASHED", "FAILED"]}},
        }
        chosen = FlowRunFilter.model_validate(due_then)
        # Even a run that crashed while it was being loaded has a start time, but no count.
        while (runs := client.read_flow_runs(flow_run_filter=chosen)) and not runs[0].run_count:
            if runs[0].state_type in ("CRASHED", "FAILED") or datetime.now(UTC) > due + _LATE:
                raise ServiceError(f"Its run is {runs[0].state_name}. See the log of `serve`.")
            time.sleep(_POLL_SECONDS)


def _due_times(schedule: CronSchedule | IntervalSchedule) -> Iterator[datetime]:
    if isinstance(schedule, CronSchedule):
        yield from CronSim(schedule.cron, datetime.now(UTC))
    else:
        for number in itertools.count(1):
            yield schedule.anchor_date + number * schedule.interval
