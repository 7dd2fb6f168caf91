"""Under `serve`, start the nights that fall due while Prefect's server can't."""

import itertools
import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from cronsim import CronSim
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

from firesift.core.errors import ServiceError
from firesift.flows.orchestration.server import greet_server
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_GREETING_SECONDS = 5


def stand_by(
    workspace: Workspace,
    regions: Sequence[str],
    job: str,
    schedule: CronSchedule | IntervalSchedule,
) -> None:
    """`job` is the command that does the same. It never returns."""
    for due in _due_times(schedule):
        if (seconds_left := (due - datetime.now(UTC)).total_seconds()) < 0:
            continue
        time.sleep(seconds_left)
        try:
            greet_server(_GREETING_SECONDS)
        except ServiceError as error:
            _log.warning("%s, so this run goes without it.", error)
            command = [sys.executable, "-P", "-m", "firesift", job]
            command += ["--workspace", workspace.address, *(f"--region={each}" for each in regions)]
            # An empty address hides the profile's server too.
            subprocess.Popen(command, env=os.environ | {"PREFECT_API_URL": ""})


def _due_times(schedule: CronSchedule | IntervalSchedule) -> Iterator[datetime]:
    if isinstance(schedule, CronSchedule):
        yield from CronSim(schedule.cron, datetime.now(UTC))
    else:
        for number in itertools.count(1):
            yield schedule.anchor_date + number * schedule.interval
