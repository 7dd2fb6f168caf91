"""Hourly runs that wait to be written to the workspace's Prefect database.

Starting a server costs more than such a run does, so only a day's first run starts one.
"""

import logging
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from pydantic import TypeAdapter, ValidationError

from firesift.alerts.failures import cause_of
from firesift.core.errors import ServiceError
from firesift.flows.night import NightReport
from firesift.flows.orchestration.journal import FinishedStep, Journal
from firesift.flows.tasks import Tasks
from firesift.storage.files import write_bytes
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WaitingRun:
    region: str
    night: NightReport
    # Each step's name, seconds and error.
    steps: list[tuple[str, float, str | None]]
    # Each line's time, level and text.
    lines: list[tuple[float, int, str]]

    @classmethod
    def of(cls, region: str, night: NightReport, journal: Journal) -> "WaitingRun":
        steps = [(s.name, s.seconds, cause_of(s.error) if s.error else None) for s in journal.steps]
        lines = [(r.created, r.levelno, r.getMessage()) for r in journal.records]
        return cls(region, night, steps, lines)

    def result(self, _: Tasks) -> NightReport:
        """Nothing of it is left to run."""
        return self.night

    def journal(self) -> Journal:
        journal = Journal()
        for name, seconds, error in self.steps:
            journal.steps.append(
                FinishedStep(name, seconds, ServiceError(error) if error else None)
            )
        for created, level, text in self.lines:
            fields = {"created": created, "levelno": level, "msg": text}
            journal.records.append(logging.makeLogRecord(fields))
        return journal


class Backlog:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.local_folder("prefect") / "backlog"
        self._last_day = self._folder / "last-recorded-day"

    def has_recorded(self, day: date) -> bool:
        with suppress(OSError):
            return self._last_day.read_bytes() == str(day).encode()
        return False

    def mark_recorded(self, day: date) -> None:
        write_bytes(self._last_day, str(day).encode())

    def add(self, run: WaitingRun, now: datetime) -> None:
        path = self._folder / f"{now:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}.json"
        write_bytes(path, TypeAdapter(WaitingRun).dump_json(run))

    def take_all(self) -> Iterator[WaitingRun]:
        """The oldest first. Each is removed once the caller has dealt with it."""
        for path in sorted(self._folder.glob("*.json")):
            try:
                yield TypeAdapter(WaitingRun).validate_json(path.read_bytes())
                path.unlink()
            except FileNotFoundError:  # another run has taken it
                continue
            except ValidationError:
                _log.warning("%s is damaged, so Prefect won't show that run.", path)
                path.rename(path.with_suffix(".damaged"))
