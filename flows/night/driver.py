"""Run the stages of a night. The command, the schedules and the tests all come through here."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial

from firesift.alerts.failures import cause_of, note_outcome
from firesift.connectors.services.notify import call_heartbeat
from firesift.core.errors import BusyError, ServiceError, WorkspaceError
from firesift.core.region import Region
from firesift.flows.detections.regions import find_region
from firesift.flows.night import stages
from firesift.flows.night.night import Night, Run
from firesift.flows.night.report import NightReport
from firesift.flows.night.stages import JointStage, Stage
from firesift.flows.tasks import Tasks
from firesift.storage.publication import RegionState
from firesift.storage.scans import ScanStore
from firesift.storage.workspace import LOCK_WAIT_SECONDS, Workspace

_log = logging.getLogger(__name__)
# While a run waits for one of several regions, the next run of the others is skipped.
_SHARED_WAIT_SECONDS = 300


def run_nights(
    workspace: Workspace,
    regions: Sequence[str],
    as_of: datetime | None,
    tasks: Tasks,
    after_alerts: Callable[[], None] = lambda: None,
    fetches_rest: bool = True,
) -> list[NightReport | Exception]:
    """The regions get their alerts together, before any slow download starts.

    One region's failure must not cost the others, so an error is given as its result.
    """
    workspace.refuse_mixing()
    # Each by the region as it was written.
    nights: dict[str, Night] = {}
    unopened: dict[str, Exception] = {}
    run = Run(workspace, _time_of_run(as_of), as_of is not None, tasks)
    for turn in _locked_turns(workspace, _find_regions(workspace, regions, unopened), unopened):
        run.now = _time_of_run(as_of)
        for text, region in turn.items():
            try:
                nights[text] = Night(run, region)
            except Exception as error:
                unopened[text] = error
        opened = {text: nights[text] for text in turn if text in nights}
        _alert_and_publish(list(opened.values()))
        for text, night in opened.items():
            with suppress(WorkspaceError):
                night.publication.record_run(text, cause_of(night.error) if night.error else None)
    errors = unopened | {text: night.error for text, night in nights.items() if _is_told(night)}
    _tell_operator(run, {f"nightly run of {text}": error for text, error in errors.items()})
    if errors and not any(errors.values()) and not run.outcome.reaches_nobody:
        _call_heartbeat(run, list(nights.values()))
    after_alerts()

    for text, night in nights.items():
        if _may_publish(night):
            _follow_up(night, text, fetches_rest)
        if not night.is_replay:
            night.report.warn(*run.outcome.warnings, *workspace.notices.values())
    results = unopened | {text: night.error or night.report for text, night in nights.items()}
    return [results[text] for text in dict.fromkeys(regions) if text in results]


def tell_of_scans(
    run: Run, regions: Sequence[Region], publishes: bool
) -> tuple[list[Night], list[Exception]]:
    """Bring people up to date with the stored scans. The errors are of regions that stayed busy."""
    nights: list[Night] = []
    busy: dict[str, Exception] = {}
    for turn in _locked_turns(run.workspace, {each.name: each for each in regions}, busy):
        nights += (told := [Night(run, region) for region in turn.values()])
        run_stages(told, stages.TELL)
        # Layers that a failed night has left as they were must not look current.
        sound = [each for each in told if not each.publication.state.read("run").get("error")]
        run_stages(sound if publishes else [], stages.PUBLISH[-1:])
    return nights, list(busy.values())


def _time_of_run(as_of: datetime | None) -> datetime:
    return (as_of or datetime.now(UTC)).astimezone(UTC).replace(microsecond=0)


def _find_regions(
    workspace: Workspace, texts: Sequence[str], errors: dict[str, Exception]
) -> dict[str, Region]:
    """Each region once."""
    by_name: dict[str, tuple[str, Region]] = {}
    for text in texts:
        try:
            region = find_region(workspace, text)
            by_name.setdefault(f"{region.name} {region.area.bounds}", (text, region))
        except Exception as error:
            errors[text] = error
    return dict(by_name.values())


def _locked_turns(
    workspace: Workspace, regions: dict[str, Region], errors: dict[str, Exception]
) -> Iterator[dict[str, Region]]:
    """First the regions that are ready. Then new ones, then each that another run has.

    It waits only while it holds no lock, so two runs can't block each other.
    """
    left = {region.name for region in regions.values()}
    known = {name for name in left if RegionState(workspace, name).layers.exists()}
    patience = _SHARED_WAIT_SECONDS if len(left) > 1 else LOCK_WAIT_SECONDS
    deadline = time.monotonic() + patience
    turns = [(known, False), (left, False), *(({name}, True) for name in sorted(left))]
    for names, waits in turns:
        with ExitStack() as locks:
            held = set()
            for name in sorted(names & left):
                seconds = max(deadline - time.monotonic(), 0) if waits else 0
                try:
                    locks.enter_context(workspace.lock_if_writable(f"night-{name}", seconds))
                    held.add(name)
                except BusyError as error:
                    if waits:
                        errors |= {text: error for text in regions if regions[text].name == name}
            left -= held
            if held:
                yield {text: region for text, region in regions.items() if region.name in held}


def run_stages(nights: Sequence[Night], listed: Sequence[Stage | JointStage]) -> None:
    for stage in listed:
        live = [night for night in nights if not night.is_replay]
        if isinstance(stage, JointStage):
            _attempt(stage.name, partial(stage.run, live), live)
        else:
            for night in nights if stage.in_replays else live:
                _attempt(stage.name, partial(stage.run, night), [night])


def _attempt(name: str, step: Callable[[], None], nights: Sequence[Night]) -> None:
    if nights:
        with _failure_kept(name, nights):
            nights[0].tasks.run_with_retries(name, step, nights[0].workspace.settings.retry_seconds)


@contextmanager
def _failure_kept(name: str, nights: Sequence[Night]) -> Iterator[None]:
    """Only a signal gets out. A library may also call `sys.exit`, or panic if it is in Rust."""
    try:
        yield
    except BaseException as raised:
        if isinstance(raised, Exception):
            error = raised
        elif type(raised).__name__ in ("SystemExit", "PanicException"):
            error = RuntimeError(repr(raised)).with_traceback(raised.__traceback__)
        else:
            raise
        _log.info("The stage %s failed: %s", name, cause_of(error))
        for night in nights:
            night.errors.setdefault(name, error)


def _may_publish(night: Night) -> bool:
    return not night.errors.keys() & stages.NEEDED_FOR_LAYERS


def _is_told(night: Night) -> bool:
    return not night.is_replay or night.error is not None


def _alert_and_publish(nights: Sequence[Night]) -> None:
    run_stages(nights, [*stages.FETCH_RECENT, *stages.ALERT])
    before = [ScanStore(night.workspace).stamp() for night in nights]
    run_stages(nights, stages.FETCH_SCANS)
    if before != [ScanStore(night.workspace).stamp() for night in nights]:
        run_stages(nights, stages.TELL)
    run_stages([each for each in nights if each.awaits_data], [*stages.FETCH_MISSED, *stages.ALERT])
    run_stages(nights, stages.CHECK)
    run_stages([night for night in nights if _may_publish(night)], stages.PUBLISH)


def _tell_operator(run: Run, errors: dict[str, Exception | None]) -> None:
    """`errors` has each job's outcome, by what it is called."""
    try:
        for what, error in errors.items():
            note_outcome(run.workspace, what, error, run.now)
        warnings = run.pager.send(run.now).warnings if errors else []
    except Exception as fault:  # the later stages must still run
        warnings = [f"The operator could not be told: {cause_of(fault)}"]
    run.outcome.warnings = warnings or run.outcome.warnings


def _call_heartbeat(run: Run, nights: Sequence[Night]) -> None:
    try:
        call_heartbeat(run.workspace.settings)
    except ServiceError as error:
        nights[0].report.warn(str(error))


def _follow_up(night: Night, region_text: str, fetches_rest: bool) -> None:
    workspace, earlier, night.errors = night.workspace, night.errors, {}
    with _failure_kept("lock", [night]), ExitStack() as held:
        try:
            held.enter_context(workspace.lock(f"follow-up-{night.region.name}", wait=False))
        except BusyError:
            _log.info("An earlier run is still fetching history or context, and is left to it.")
        else:
            if fetches_rest:
                with _failure_kept("update", [night]):
                    _fetch_rest(night)
            run_stages([night], stages.FINISH)
    if _is_told(night):
        _tell_operator(night.run, {f"follow-up of {region_text}": night.error})
    night.errors = earlier | night.errors


def _fetch_rest(night: Night) -> None:
    run_stages([night], stages.FETCH_REST)
    with night.workspace.lock(f"night-{night.region.name}"):
        # A later run that has ended meanwhile is not undone. The next one sees the rest.
        if night.is_replay or night.publication.state.last_run_at() == night.now:
            night.scored.read_user_files()
            run_stages([night], stages.ALERT)
            run_stages([night] if _may_publish(night) else [], stages.PUBLISH)
