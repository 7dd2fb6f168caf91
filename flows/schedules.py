"""The flows that Prefect runs on a schedule, and `serve`, which runs them without a work pool.

A run finds its work in the workspace, so one run makes up for any number of missed ones. Overlap is
ruled out by the workspace's lock, which a killed run lets go of; a Prefect limit it would hold.
Registered deployments name these flows by this module's path.
"""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from prefect import State, flow, get_client, serve
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.states import Completed
from prefect.types.entrypoint import EntrypointType

from firesift.alerts.failures import cause_of, failure_reported
from firesift.alerts.targets import has_addresses
from firesift.connectors.services.background import in_background
from firesift.core.errors import BusyError, InputError, WorkspaceError
from firesift.core.settings import Settings
from firesift.flows.detections.regions import require_regions
from firesift.flows.night.driver import run_nights
from firesift.flows.opening import open_for_run
from firesift.flows.orchestration import display, prefect_flows
from firesift.flows.orchestration.housekeeping import other_runs_tidied
from firesift.flows.orchestration.night_flow import shown_in_flow
from firesift.flows.orchestration.prefect_tasks import PrefectTasks
from firesift.flows.orchestration.stand_by import stand_by
from firesift.flows.watch import run_watch
from firesift.storage.files import fingerprint
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_CRONS = {"nightly": "0 4 * * *", "hourly": "20 * * * *"}
_WATCH = "*/10 * * * *"
_WEEKLY = "0 10 * * 1"
_RESTART_SECONDS = 30
Regions = str | list[str] | None


def _listed(region: Regions) -> list[str]:
    return [region] if region and isinstance(region, str) else list(region or [])


@contextmanager
def _alone(workspace: Workspace, job: str, given: Sequence[str]) -> Iterator[bool]:
    """Whether this is the only run of its deployment, which it then stays until the block ends."""
    with ExitStack() as stack:
        try:
            name = f"scheduled-{job}-{fingerprint(';'.join(given))}"
            stack.enter_context(workspace.lock(name, wait=False))
        except BusyError:
            yield False
        except WorkspaceError:  # as on a full disk: the job meets it too, and tells people
            yield True
        else:
            yield True


def _skipped() -> State[Any]:
    return Completed(name="Skipped", message="The last run is still going.")


@flow(name="firesift-scheduled-night", flow_run_name="night", persist_result=False)
def scheduled_night(workspace: str | None = None, region: Regions = None) -> State[Any]:
    """Pull what is new, score it, alert and publish: for these regions, or the configured ones."""
    opened = open_for_run(workspace)
    given = _listed(region)
    regions = require_regions(opened, given)

    with ExitStack() as until_published:

        def after_alerts() -> None:
            until_published.close()  # the rest can be long, and the next run must not wait for it
            display.name_run("night", [display.region_label(each) for each in regions])

        if not until_published.enter_context(_alone(opened, "night", given)):
            after_alerts()
            return _skipped()
        return shown_in_flow(
            opened, lambda tasks: run_nights(opened, regions, None, tasks, after_alerts)
        )


def is_watching(settings: Settings) -> bool:
    """Once a day is too seldom for alerts, unless the user has chosen so."""
    return has_addresses(settings) and "schedule" not in settings.model_fields_set


@flow(name="firesift-scheduled-watch", flow_run_name="watch", persist_result=False)
def scheduled_watch(workspace: str | None = None, region: list[str] | None = None) -> State[Any]:
    """Alert from the new scans, and once an hour from FIRMS's detections."""
    opened = open_for_run(workspace, "watch")
    if not is_watching(opened.settings):
        return Completed(name="Skipped", message="There is a schedule, or no alert address.")
    regions = require_regions(opened, region or [])
    with display.logs_shown(), _alone(opened, "watch", regions) as is_alone:
        if not is_alone:
            return _skipped()
        with other_runs_tidied(opened):
            turn = run_watch(opened, regions, None, PrefectTasks(opened.settings))
    for error in turn.errors:
        raise error
    return display.final_state(turn.warnings)


@flow(name="firesift-scheduled-week", flow_run_name="week", persist_result=False)
def scheduled_week(workspace: str | None = None, region: Regions = None) -> State[Any]:
    """Pull new labels and grade past answers for each region, then train once for them all."""
    from firesift.flows.weekly import run_week  # a night shouldn't load the training libraries

    opened = open_for_run(workspace, "weekly run")
    given = _listed(region)
    regions = require_regions(opened, given)
    display.name_run("week", [display.region_label(each) for each in regions])
    with display.logs_shown(), _alone(opened, "week", given) as is_alone:
        if not is_alone:
            return _skipped()
        with other_runs_tidied(opened), failure_reported(opened, "weekly run", datetime.now(UTC)):
            week = run_week(opened, regions, None, PrefectTasks(opened.settings))
    counts: dict[str, object] = {
        f"{name}, rows graded": grades["undisputed"]["rows"] for name, grades in week.grades.items()
    }
    display.show_counts("Week", counts | {"training": week.training}, week.warnings)
    if week.trained:
        prefect_flows.show_training(week.trained)
    return display.final_state(week.failures)


def _night_schedule(setting: str) -> CronSchedule | IntervalSchedule:
    try:
        if setting.isdigit():  # with no anchor the server takes its own, unknown to `stand_by`
            every = timedelta(seconds=int(setting))
            return IntervalSchedule(interval=every, anchor_date=datetime.now(UTC))
        return CronSchedule(cron=_CRONS.get(setting, setting))
    except ValueError:
        raise InputError(f"The setting schedule is {setting!r}, which is no cron line.") from None


def reschedule_pool_night() -> None:
    """Give the work pool's `night` the setting `schedule`, and run its `watch` only if wanted."""
    settings = open_for_run(None, "worker's start").settings
    wanted: dict[str, list[Any]] = {}
    if settings.schedule != "nightly":  # the default leaves prefect.yaml's
        wanted[f"{scheduled_night.name}/night"] = [_night_schedule(settings.schedule)]
    if not is_watching(settings):
        wanted[f"{scheduled_watch.name}/watch"] = []
    with get_client(sync_client=True) as client:
        for name, schedules in wanted.items():
            found = client.read_deployment_by_name(name)
            client.create_deployment_schedules(found.id, [(each, True) for each in schedules])
            for replaced in found.schedules:
                client.delete_deployment_schedule(found.id, replaced.id)


def _deployments(workspace: Workspace, regions: dict[str, str]) -> dict[str, Any]:
    """One for each job, whatever the regions: Prefect Cloud's free plan takes five."""
    texts, settings = list(regions.values()), workspace.settings
    jobs: dict[str, tuple[Any, Regions, list[Any]]] = {
        "night": (scheduled_night, texts, [_night_schedule(settings.schedule)]),
        "watch": (scheduled_watch, texts, [CronSchedule(cron=_WATCH)]),
        "week": (scheduled_week, texts, [CronSchedule(cron=_WEEKLY)]),
        "backfill": (prefect_flows.backfill, texts[0], []),
        "train": (prefect_flows.training, None, []),
    }
    return {
        job: job_flow.to_deployment(
            "-".join([job, *regions]),  # so that several workspaces can share a server
            parameters={"workspace": workspace.address} | ({"region": region} if region else {}),
            tags=["firesift", job],
            entrypoint_type=EntrypointType.MODULE_PATH,
            schedules=schedules,
        )
        for job, (job_flow, region, schedules) in jobs.items()
        if job != "watch" or is_watching(settings)
    }


def _remove_replaced(workspace: Workspace, texts: set[str], current: set[str]) -> None:
    """Delete the earlier deployments of any of these regions, whose runs would pile up unserved."""
    with get_client(sync_client=True) as client:
        ours = [
            each
            for each in client.read_deployments()
            if each.work_pool_name is None
            and each.parameters.get("workspace") == workspace.address
            and client.read_flow(each.flow_id).name.startswith("firesift-")
        ]
        # Those of one `serve` have the same name after the job's, and not all name its regions.
        served = [each for each in ours if texts & set(_listed(each.parameters.get("region")))]
        replaced = {each.name.partition("-")[2] for each in served}
        for each in ours:
            if each.name not in current and each.name.partition("-")[2] in replaced:
                client.delete_deployment(each.id)


def serve_regions(workspace: Workspace, regions: dict[str, str]) -> None:
    """`regions` gives each region's text by its name. This runs until it is stopped."""
    deployments, texts = _deployments(workspace, regions), list(regions.values())
    _remove_replaced(workspace, set(texts), {each.name for each in deployments.values()})
    for job, deployment in deployments.items():
        if deployment.schedules:
            in_background(partial(copy_context().run, stand_by, workspace, texts, job, deployment))
    while True:
        try:
            serve(*deployments.values(), pause_on_shutdown=False, print_starting_message=False)
        except Exception as error:  # Prefect's runner gives up on a server that is down
            _log.warning("Prefect's runner stopped, and is started again. %s", cause_of(error))
            time.sleep(_RESTART_SECONDS)
        else:
            return
