"""The flows that Prefect runs on a schedule, and `serve`, which runs them without a work pool.

A run finds its work in the workspace, so one run makes up for any number of missed ones. Overlap is
ruled out by the workspace's lock, which a killed run lets go of; a Prefect limit it would hold.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from prefect import flow, get_client, get_run_logger, runtime, serve
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.states import Cancelled, Crashed
from prefect.types.entrypoint import EntrypointType

from firesift.core.errors import BusyError, InputError
from firesift.flows.alerting.failures import cause_of, failure_reported
from firesift.flows.night import run_night
from firesift.flows.orchestration.prefect_flows import PrefectTasks
from firesift.storage.outbox import digest
from firesift.storage.workspace import Workspace

_CRONS = {"nightly": "0 4 * * *", "hourly": "20 * * * *"}
_WEEKLY = "0 10 * * 1"
# Runs that start this close together are not told apart: the others are about to skip.
_START_UP = timedelta(seconds=10)


def _tidy_other_runs() -> None:
    """Cancel this deployment's overdue runs, and mark those that a killed worker left running."""
    if not (deployment := runtime.deployment.id):
        return
    states = filters.FlowRunFilterStateType(any_=[StateType.SCHEDULED, StateType.RUNNING])
    due = filters.FlowRunFilter(
        deployment_id=filters.FlowRunFilterDeploymentId(any_=[deployment]),
        state=filters.FlowRunFilterState(type=states),
        expected_start_time=filters.FlowRunFilterExpectedStartTime.model_validate(
            {"before_": datetime.now(UTC)}
        ),
    )
    with get_client(sync_client=True) as client:
        this = client.read_flow_run(runtime.flow_run.id)
        for run in client.read_flow_runs(flow_run_filter=due):
            if run.parameters.get("region") != this.parameters.get("region"):
                continue  # one started by hand for another region has a lock of its own
            if run.state_type == StateType.SCHEDULED:
                client.set_flow_run_state(run.id, Cancelled(message="Another run did its work."))
            elif (
                run.start_time and this.start_time and run.start_time < this.start_time - _START_UP
            ):
                client.set_flow_run_state(
                    run.id, Crashed(message="Its process is gone."), force=True
                )


def _alone(
    kind: str, location: str | None, region: str | None, job: Callable[[Workspace, str], Any]
) -> None:
    """Do the job for the region, or for each configured one, unless it is being done already."""
    workspace, log = Workspace(location), get_run_logger()
    if not (regions := [region] if region else workspace.settings.region):
        raise InputError("No region is configured. Set FIRESIFT_REGION.")
    errors = []
    try:
        with workspace.lock(f"scheduled-{kind}-{digest(region or '')}", wait=False):
            try:
                _tidy_other_runs()
            except Exception as error:  # the night matters more than Prefect's records
                log.warning("Other runs could not be tidied: %s", cause_of(error))
            for each in regions:
                try:
                    log.info("%s", done := job(workspace, each))
                    for warning in done.warnings:
                        log.warning("%s", warning)
                except Exception as error:  # one region's failure must not cost the others
                    errors.append(error)
    except BusyError:
        log.info("The last run is still going, so this one is skipped.")
    if errors:
        raise errors[0]


@flow(name="firesift-scheduled-night", persist_result=False)
def scheduled_night(workspace: str | None = None, region: str | None = None) -> None:
    _alone("night", workspace, region, lambda w, r: run_night(w, r, None, PrefectTasks(w.settings)))


@flow(name="firesift-scheduled-week", persist_result=False)
def scheduled_week(workspace: str | None = None, region: str | None = None) -> None:
    from firesift.flows.weekly import run_week  # a night shouldn't load the training libraries

    def week(opened: Workspace, text: str) -> object:
        with failure_reported(opened, f"weekly run of {text}", datetime.now(UTC)):
            return run_week(opened, text, None, PrefectTasks(opened.settings))

    _alone("week", workspace, region, week)


def serve_regions(workspace: Workspace, regions: dict[str, str]) -> None:
    """`regions` gives each region's text by its name. This runs until it is stopped."""
    schedule = workspace.settings.schedule
    timing: dict[str, Any] = (
        {"interval": int(schedule)}
        if schedule.isdigit()
        else {"cron": _CRONS.get(schedule, schedule)}
    )
    try:
        deployments: list[Any] = [
            each.to_deployment(
                name,
                parameters={"workspace": workspace.address, "region": text},
                entrypoint_type=EntrypointType.MODULE_PATH,
                **when,
            )
            for name, text in regions.items()
            for each, when in ((scheduled_night, timing), (scheduled_week, {"cron": _WEEKLY}))
        ]
    except ValueError:
        raise InputError(f"The setting schedule is {schedule!r}, which is no cron line.") from None
    serve(*deployments, pause_on_shutdown=False, print_starting_message=False)
