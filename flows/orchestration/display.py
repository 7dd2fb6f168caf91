"""What Prefect's UI shows of the current flow run: its name, tags, logs, counts and state."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

from prefect import State, get_client, get_run_logger, runtime
from prefect.artifacts import create_table_artifact
from prefect.exceptions import MissingContextError
from prefect.states import Completed

from firesift.core.errors import InputError
from firesift.core.region import box_region, folder_name
from firesift.flows.night.report import NightReport

_log = logging.getLogger(__name__)


def region_label(text: str) -> str:
    """A short name for a region as it was typed, found without reading or fetching anything."""
    try:
        box = box_region(text)
    except InputError:
        box = None
    return box.name if box else folder_name(PurePath(text).stem)


@contextmanager
def _best_effort(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the job matters more than Prefect's record of it
        _log.warning("Prefect did not take the run's %s (%s).", what, type(error).__name__)


def run_name(job: str, subjects: Sequence[str], when: datetime | None = None) -> str:
    """Such as `night greece 2026-08-01 04:00`."""
    when = (when or datetime.now(UTC)).astimezone(UTC)
    return " ".join([job, *subjects, f"{when:%Y-%m-%d %H:%M}"])


def name_run(job: str, subjects: Sequence[str]) -> None:
    """Name the current run, and tag it with the job and each subject."""
    name = run_name(job, subjects)
    with _best_effort("name"), get_client(sync_client=True) as client:
        tags = sorted({"firesift", job, *subjects, *runtime.flow_run.tags})
        client.update_flow_run(runtime.flow_run.id, name=name, tags=tags)


class _ToRunLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(MissingContextError):  # a download thread
            get_run_logger().log(record.levelno, "%s", record.getMessage())


@contextmanager
def logs_shown() -> Iterator[None]:
    """Add our log lines to those of the current run."""
    logger, handler = logging.getLogger("firesift"), _ToRunLog()
    level, propagate = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.propagate = False  # Prefect's handler on the root logger would repeat each line
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def show_counts(title: str, counts: Mapping[str, object], warnings: Sequence[str] = ()) -> None:
    """As an artifact, and in the log."""
    logger = get_run_logger()
    for warning in warnings:
        logger.warning("%s", warning)
    logger.info("%s: %s", title, "; ".join(f"{name}: {value}" for name, value in counts.items()))
    rows = [{"what": name, "value": value} for name, value in counts.items()]
    rows += [{"what": "warning", "value": warning} for warning in warnings]
    with _best_effort("counts"):
        key = re.sub("[^a-z0-9]+", "-", title.lower()).strip("-")
        create_table_artifact(rows, key=key, description=title)


def show_night(night: NightReport) -> None:
    counts = {
        "new detections": night.new_detections,
        "new fires": night.new_events,
        **{f"latest {name}": count for name, count in night.classes.items()},
        "latest to review": night.to_review,
        "model": night.model,
    }
    show_counts(f"Night of {night.region}", counts, night.warnings)


def final_state(failures: Sequence[str]) -> State[Any]:
    """For a run that did its job, though some of its partitions may have failed."""
    if failures:
        return Completed(name="Degraded", message=failure_summary(failures))
    return Completed()


def failure_summary(failures: Sequence[str]) -> str:
    if len(failures) == 1:
        return f"A partition failed: {failures[0]}"
    return f"{len(failures)} partitions failed, such as {failures[0]}"
