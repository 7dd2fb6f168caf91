"""Keep Prefect's record of runs true."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from functools import partial
from uuid import UUID

from prefect import get_client, runtime
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.states import Cancelled, Crashed

from firesift.alerts.failures import cause_of
from firesift.connectors.services.background import in_background
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# A run shows that it is alive a moment after the server has it as running.
_START_UP = timedelta(seconds=2)
_WAIT_SECONDS = 10


@contextmanager
def other_runs_tidied(workspace: Workspace) -> Iterator[None]:
    """Beside the block, mark this flow's killed runs as crashed, and cancel its overdue ones."""
    with workspace.presence(runtime.flow_run.id):
        tidying = in_background(partial(copy_context().run, _tidy, workspace, runtime.flow_run.id))
        yield
        with suppress(TimeoutError):
            tidying.result(_WAIT_SECONDS)


def _tidy(workspace: Workspace, run_id: UUID) -> None:
    try:
        with get_client(sync_client=True) as client:
            this = client.read_flow_run(run_id)
            for run in _unfinished_like(client, this):
                if run.state_type == StateType.SCHEDULED:
                    client.set_flow_run_state(
                        run.id, Cancelled(message="Another run did its work.")
                    )
                elif _is_gone(workspace, run):
                    _mark_crashed(client, run)
    except Exception as error:  # the job matters more than Prefect's records
        _log.info("Other runs could not be tidied: %s", cause_of(error))


def _unfinished_like(client: SyncPrefectClient, this: FlowRun) -> list[FlowRun]:
    due = {
        "state": {"type": {"any_": [StateType.SCHEDULED, StateType.RUNNING]}},
        "expected_start_time": {"before_": datetime.now(UTC)},
    }
    runs = client.read_flow_runs(
        flow_filter=FlowFilter.model_validate({"id": {"any_": [this.flow_id]}}),
        flow_run_filter=FlowRunFilter.model_validate(due),
    )
    return [run for run in runs if run.id != this.id and _job_of(run) == _job_of(this)]


def _job_of(run: FlowRun) -> tuple[object, ...]:
    return run.deployment_id, run.parameters.get("workspace"), run.parameters.get("region")


def _is_gone(workspace: Workspace, run: FlowRun) -> bool:
    if run.start_time is None:
        return False
    starting_for = min(run.start_time + _START_UP - datetime.now(UTC), _START_UP)
    time.sleep(max(starting_for.total_seconds(), 0))
    return not workspace.is_present(str(run.id))


def _mark_crashed(client: SyncPrefectClient, run: FlowRun) -> None:
    cause = "Its process is gone."
    running = {"flow_run_id": {"any_": [run.id]}, "state": {"type": {"any_": [StateType.RUNNING]}}}
    for task in client.read_task_runs(task_run_filter=TaskRunFilter.model_validate(running)):
        client.set_task_run_state(task.id, Crashed(message=cause), force=True)
    client.set_flow_run_state(run.id, Crashed(message=cause), force=True)
