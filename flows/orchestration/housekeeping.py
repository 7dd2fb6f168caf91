"""Keep Prefect's record of runs true."""

import logging
from datetime import UTC, datetime, timedelta

from prefect import get_client, runtime
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.states import Cancelled, Crashed

from firesift.alerts.failures import cause_of

_log = logging.getLogger(__name__)
# Runs that start this close together are not told apart: the others are about to skip.
_START_UP = timedelta(seconds=10)


def tidy_other_runs() -> None:
    """Cancel this deployment's overdue runs, and mark those that a killed worker left running.

    The caller holds the deployment's lock.
    """
    try:
        if runtime.deployment.id:
            _tidy(runtime.deployment.id)
    except Exception as error:  # the job matters more than Prefect's records
        _log.warning("Other runs could not be tidied: %s", cause_of(error))


def _tidy(deployment_id: str) -> None:
    due = filters.FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment_id]},
            "state": {"type": {"any_": [StateType.SCHEDULED, StateType.RUNNING]}},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
    )
    with get_client(sync_client=True) as client:
        this = client.read_flow_run(runtime.flow_run.id)
        started = this.start_time or datetime.now(UTC)
        for run in client.read_flow_runs(flow_run_filter=due):
            if run.parameters.get("region") != this.parameters.get("region"):
                continue  # one started by hand for another region has a lock of its own
            if run.state_type == StateType.SCHEDULED:
                client.set_flow_run_state(run.id, Cancelled(message="Another run did its work."))
            elif run.start_time and run.start_time < started - _START_UP:
                client.set_flow_run_state(run.id, Crashed(message="Its process is gone."), True)
