"""Fetch the weather of the cells and days that detections need, in as little quota as it takes."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from firesift.connectors.services import open_meteo
from firesift.connectors.services.open_meteo import OpenMeteo, OverQuotaError, Place
from firesift.core import context, schema
from firesift.core.coverage import DayRange
from firesift.core.errors import RefusedKeyError, ServiceError, TransientError
from firesift.features import weather
from firesift.flows.context.source import ROW_BYTES
from firesift.flows.detections.selection import Selection
from firesift.flows.orchestration.tasks import Progress, Tasks
from firesift.storage.monthly import MonthlyTable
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
class CellDays:
    """Local days of one cell, both ends included."""

    cell: int
    first: int
    last: int

    def place(self, today: int) -> Place:
        offset = weather.utc_offset_hours(self.cell)
        # East of Greenwich a local day starts on the UTC date before, and west of it ends after.
        first = self.first - 1 if offset > 0 else self.first
        last = min(self.last + 1 if offset < 0 else self.last, today)
        days = DayRange(schema.day_of(first), schema.day_of(last))
        return Place(*weather.centre(self.cell), days)

    def rows(self, hours: open_meteo.Hours, today: int) -> pd.DataFrame:
        skip = int(-weather.utc_offset_hours(self.cell) % 24)
        days = np.arange(self.first, self.last + 1)
        values = weather.daily(hours, skip, len(days))
        return pd.DataFrame({"cell": self.cell, "local_day": days, **values, "fetched_day": today})


def _is_complete(days: pd.DataFrame) -> pd.Series:
    return days[list(context.WEATHER)].notna().all(axis=1)


def _final_days(table: MonthlyTable, days: range, today: int) -> dict[Any, set[int]]:
    """For each cell, the stored days that need not be fetched again."""
    stored = table.read(np.array(days))
    is_settled = stored["fetched_day"] - stored["local_day"] >= _SETTLE_DAYS
    final = stored[_is_complete(stored) & (is_settled | (stored["fetched_day"] >= today))]
    return final.groupby("cell")["local_day"].agg(set).to_dict()


def _planned_runs(
    table: MonthlyTable, selection: Selection
) -> Iterator[tuple[str, list[CellDays]]]:
    """The runs that start in each month. Each takes in as many needed days as one call can."""
    today = schema.day_number(selection.now.date())
    planned_until: dict[Any, int] = {}
    for month, rows in selection.months("Weather"):
        starts = weather.cells_and_days(rows)
        last_start = int(starts["local_day"].max())
        ahead = DayRange(
            schema.day_of(schema.days(rows).max() + 1), schema.day_of(last_start + _RUN_DAYS)
        )
        needed = pd.concat([starts, weather.cells_and_days(selection.read(ahead))])
        needed = needed[needed["local_day"] <= today]
        final = _final_days(table, range(starts["local_day"].min(), last_start + _RUN_DAYS), today)
        days_by_cell: dict[Any, set[int]] = needed.groupby("cell")["local_day"].agg(set).to_dict()
        runs = []
        for cell, days in days_by_cell.items():
            stored = final.get(cell, set())
            wanted = sorted(day for day in days - stored if day > planned_until.get(cell, 0))
            while wanted and wanted[0] <= last_start:
                first = wanted[0]
                stop = min([first + _RUN_DAYS, *(day for day in stored if day > first)])
                last = max(day for day in wanted if day < stop)
                runs.append(CellDays(cell, first, last))
                planned_until[cell] = last
                wanted = [day for day in wanted if day >= stop]
        yield month, runs


def estimate_weather(table: MonthlyTable, selection: Selection) -> Counter[str]:
    today = schema.day_number(selection.now.date())
    costs = Counter[str]()
    for _, runs in _planned_runs(table, selection):
        places = [run.place(today) for run in runs]
        costs["weather_calls"] += round(open_meteo.cost(places, len(weather.HOURLY)))
        costs["weather_requests"] += math.ceil(len(runs) / PLACES_PER_REQUEST)
        costs["disk_bytes"] += ROW_BYTES * sum(run.last - run.first + 1 for run in runs)
    costs["days_on_free_quota"] = math.ceil(costs["weather_calls"] / open_meteo.FREE_LIMITS["day"])
    return costs


def fill_weather(
    table: MonthlyTable, selection: Selection, progress: Progress, tasks: Tasks
) -> None:
    workspace = selection.workspace
    today = schema.day_number(selection.now.date())
    service = RationedWeather(workspace, workspace.settings.weather_url, progress.wait_for_quota)

    def fetch(runs: list[CellDays]) -> int:
        try:
            replies = service.hourly([run.place(today) for run in runs], weather.HOURLY)
        except QuotaEndedError as error:  # expected, and so no failed task
            progress.resume_at = error.resume_at
            progress.note(f"{error}. Run again then, to go on.")
            return 0
        parts = [run.rows(hours, today) for run, hours in zip(runs, replies, strict=True)]
        rows = pd.concat(parts, ignore_index=True)
        # A null in this reply must not wipe out what an earlier one gave.
        earlier = table.matching(rows[["cell", "local_day"]], rows["local_day"].to_numpy())
        rows = rows[_is_complete(rows) | ~_is_complete(earlier)]
        table.add(rows, rows["local_day"].to_numpy())
        return len(rows)

    for month, runs in _planned_runs(table, selection):
        for start in range(0, len(runs), PLACES_PER_REQUEST):
            if progress.should_stop():
                return
            batch = runs[start : start + PLACES_PER_REQUEST]
            try:
                progress.record(tasks.run(f"weather {month} from run {start}", fetch, batch))
            except TransientError as error:
                progress.record(0, [TransientError(f"{month}: {error}")])
            except ServiceError as error:
                progress.record(0, [ServiceError(f"{month}: {error}")])
                if isinstance(error, RefusedKeyError):
                    return
