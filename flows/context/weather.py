"""Fetch the weather of the cells and days that detections need, in as little quota as it takes."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from firesift.connectors.services import open_meteo
from firesift.connectors.services.open_meteo import OpenMeteo, OverQuotaError, Place
from firesift.core import context, schema
from firesift.core.coverage import DayRange
from firesift.core.errors import RefusedKeyError, ServiceError, TransientError
from firesift.features import weather
from firesift.flows.detections.selection import Selection
from firesift.flows.orchestration.tasks import Outcome, Tasks
from firesift.storage.context import ContextStore
from firesift.storage.quota import Quota, window_end
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# The reanalysis reaches the archive five days late, and replaces what was there.
_SETTLE_DAYS = 7
# Local days span one more UTC date than their number.
_RUN_DAYS = open_meteo.days_in_one_call(len(weather.HOURLY)) - 1
PLACES_PER_REQUEST = 50
_MINUTES_REFUSED = 3


class QuotaEndedError(ServiceError):
    def __init__(self, resume_at: datetime) -> None:
        super().__init__(f"Open-Meteo's quota is used up until {resume_at:%Y-%m-%d %H:%M} UTC")
        self.resume_at = resume_at


class RationedWeather:
    """Open-Meteo within its quota. It waits out a minute's limit, and stops at a longer one."""

    def __init__(self, workspace: Workspace, url: str, wait: bool = False) -> None:
        self._client = OpenMeteo(workspace.settings, url)
        self._quota = Quota(workspace, "open-meteo", self._client.limits)
        self._wait = wait

    def hourly(self, places: Sequence[Place], variables: Sequence[str]) -> list[open_meteo.Hours]:
        refusals = 0
        while True:
            try:
                return self._client.hourly(places, variables, self._book)
            except OverQuotaError as error:
                if (refusals := refusals + 1) > _MINUTES_REFUSED:
                    raise
                self._quota.used_up(error.window, _now())
                self._pause_until(window_end(error.window, _now()))

    def _book(self, cost: float) -> None:
        while resume_at := self._quota.spend(cost, _now()):
            self._pause_until(resume_at)

    def _pause_until(self, resume_at: datetime) -> None:
        if resume_at - _now() > timedelta(minutes=1) and not self._wait:
            raise QuotaEndedError(resume_at)
        _log.info("Waiting for Open-Meteo's quota, until %s UTC", f"{resume_at:%H:%M}")
        _sleep(max((resume_at - _now()).total_seconds(), 0) + 1)


def _now() -> datetime:
    return datetime.now(UTC)


def _sleep(seconds: float) -> None:
    time.sleep(seconds)


@dataclass(frozen=True)
class Run:
    """Local days of one cell, both ends included."""

    cell: int
    first: int
    last: int

    def place(self, today: int) -> Place:
        offset = weather.utc_offset_hours(self.cell)
        first, last = self.first - int(offset > 0), min(self.last + int(offset < 0), today)
        days = DayRange(schema.day_of(first), schema.day_of(last))
        return Place(*weather.centre(self.cell), days)

    def rows(self, hours: open_meteo.Hours, today: int) -> pd.DataFrame:
        skip = int(-weather.utc_offset_hours(self.cell) % 24)
        days = np.arange(self.first, self.last + 1)
        values = weather.daily(hours, skip, len(days))
        return pd.DataFrame({"cell": self.cell, "local_day": days, **values, "fetched_day": today})


def _is_whole(days: pd.DataFrame) -> pd.Series:
    return days[list(context.WEATHER)].notna().all(axis=1)


def planned_runs(selection: Selection) -> Iterator[tuple[str, list[Run]]]:
    """The runs that start in each month. Each takes in as many needed days as one call can."""
    table, today = (
        ContextStore(selection.workspace).weather,
        schema.day_number(selection.now.date()),
    )
    planned_until: dict[int, int] = {}
    for name, rows in selection.months("Weather"):
        starts = weather.cells_and_days(rows)
        last_start = int(starts["local_day"].max())
        ahead = DayRange(
            schema.day_of(schema.days(rows).max() + 1), schema.day_of(last_start + _RUN_DAYS)
        )
        needed = pd.concat([starts, weather.cells_and_days(selection.read(ahead))])
        stored = table.read(np.arange(starts["local_day"].min(), last_start + _RUN_DAYS))
        age = stored["fetched_day"] - stored["local_day"]
        final = stored[
            _is_whole(stored) & ((age >= _SETTLE_DAYS) | (stored["fetched_day"] >= today))
        ]
        known = final.groupby("cell")["local_day"].indices
        runs = []
        for cell, days in needed[needed["local_day"] <= today].groupby("cell")["local_day"]:
            cell = int(str(cell))
            have = set(final["local_day"].to_numpy()[known.get(cell, [])].tolist())
            wanted = sorted(d for d in set(days) - have if d > planned_until.get(cell, 0))
            while wanted and wanted[0] <= last_start:
                stop = min([wanted[0] + _RUN_DAYS, *(day for day in have if day > wanted[0])])
                runs.append(Run(cell, wanted[0], max(day for day in wanted if day < stop)))
                planned_until[cell] = runs[-1].last
                wanted = [day for day in wanted if day >= stop]
        yield name, runs


def fill_weather(selection: Selection, outcome: Outcome, tasks: Tasks, wait: bool = False) -> None:
    workspace, today = selection.workspace, schema.day_number(selection.now.date())
    service = RationedWeather(workspace, workspace.settings.weather_url, wait)

    def fetch(runs: list[Run]) -> int:
        replies = service.hourly([run.place(today) for run in runs], weather.HOURLY)
        rows = pd.concat(run.rows(hours, today) for run, hours in zip(runs, replies, strict=True))
        table, rows = ContextStore(workspace).weather, rows.reset_index(drop=True)
        # A null in this reply must not wipe out what an earlier one gave.
        earlier = table.matching(rows[["cell", "local_day"]], rows["local_day"].to_numpy())
        rows = rows[_is_whole(rows) | ~_is_whole(earlier)]
        table.add(rows, rows["local_day"].to_numpy())
        return len(rows)

    for month, runs in planned_runs(selection):
        for start in range(0, len(runs), PLACES_PER_REQUEST):
            if outcome.should_stop():
                return
            try:
                batch = runs[start : start + PLACES_PER_REQUEST]
                outcome.record(tasks.run(f"weather {month} from run {start}", fetch, batch))
            except QuotaEndedError as error:
                outcome.resume_at = error.resume_at
                return outcome.notes.append(f"{error}. Run again then, to go on.")
            except ServiceError as error:
                outcome.record(
                    0,
                    [
                        (TransientError if isinstance(error, TransientError) else ServiceError)(
                            f"{month}: {error}"
                        )
                    ],
                )
                if isinstance(error, RefusedKeyError):
                    return
