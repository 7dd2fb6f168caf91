"""Fetch the weather of the cells and days that detections need, in as little quota as it takes."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from firesift.connectors.services import open_meteo
from firesift.connectors.services.deadlines import finished_by, with_time_left
from firesift.connectors.services.open_meteo import OpenMeteo, Place, WeatherQuotaError
from firesift.core import context, schema
from firesift.core.coverage import DayRange
from firesift.core.errors import RefusedKeyError, ServiceError, TransientError
from firesift.core.settings import Settings
from firesift.features import weather
from firesift.flows.context.source import ROW_BYTES, ContextProgress
from firesift.flows.tasks import Tasks
from firesift.storage.monthly import MonthlyTable
from firesift.storage.quota import Quota, window_end
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# The reanalysis reaches the archive five days late, and replaces what was there.
_SETTLE_DAYS = 7
# Local days span one more UTC date than their number.
_RUN_DAYS = open_meteo.days_in_one_call(len(weather.HOURLY)) - 1
PLACES_PER_REQUEST = 50
_PLACE = ["acquired_at", "longitude", "latitude"]
_MINUTES_REFUSED = 3
_SHARE_BESIDE_DANGER = 0.5


class QuotaEndedError(ServiceError):
    def __init__(self, resume_at: datetime) -> None:
        super().__init__(f"Open-Meteo's quota is used up until {resume_at:%Y-%m-%d %H:%M} UTC")
        self.resume_at = resume_at


class RationedWeather:
    """Open-Meteo within its quota. It waits out a minute's limit, and stops at a longer one.

    It stops once `share` of an hour's, a day's or a month's quota is spent, by whomever.
    """

    def __init__(
        self, workspace: Workspace, url: str, wait: bool = False, share: float = 1
    ) -> None:
        self._client = OpenMeteo(workspace.settings, url)
        self._quota = Quota(workspace, "open-meteo", self._client.limits)
        allowed = {
            window: limit if window == "minute" else limit * share
            for window, limit in self._client.limits.items()
        }
        self._allowance = Quota(workspace, "open-meteo", allowed)
        self._wait = wait

    def hourly(self, places: Sequence[Place], variables: Sequence[str]) -> list[open_meteo.Hours]:
        refusals = 0
        while True:
            try:
                return self._client.hourly(places, variables, self._book)
            except WeatherQuotaError as error:
                if (refusals := refusals + 1) > _MINUTES_REFUSED:
                    raise
                self._quota.used_up(error.window, _now())
                self._pause_until(window_end(error.window, _now()))

    def _book(self, cost: float) -> None:
        while resume_at := self._allowance.spend(cost, _now()):
            self._pause_until(resume_at)

    def _pause_until(self, resume_at: datetime) -> None:
        if resume_at - _now() > timedelta(minutes=1) and not self._wait:
            raise QuotaEndedError(resume_at)
        _log.info("Waiting for Open-Meteo's quota, until %s UTC", f"{resume_at:%H:%M}")
        _sleep(max((resume_at - _now()).total_seconds(), 0) + 1)


def _quota_share(settings: Settings) -> float:
    """Fire danger draws on the same quota, and can't wait for another day."""
    return _SHARE_BESIDE_DANGER if settings.danger else 1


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


def is_final(stored: pd.DataFrame, today: int, once_a_day: bool) -> pd.Series:
    """Which rows need no fetch today. Without `once_a_day`, one with a null always needs one."""
    is_settled = stored["fetched_day"] - stored["local_day"] >= _SETTLE_DAYS
    is_fresh = stored["fetched_day"] >= today
    if once_a_day:
        return is_fresh | (_is_complete(stored) & is_settled)
    return _is_complete(stored) & (is_settled | is_fresh)


def _days_by_cell(keys: pd.DataFrame) -> dict[Any, set[int]]:
    days = keys["local_day"].to_numpy()
    return {cell: set(days[at].tolist()) for cell, at in keys.groupby("cell").indices.items()}


def _planned_runs(
    table: MonthlyTable, selection: Selection, once_a_day: bool = False
) -> Iterator[tuple[str, list[CellDays]]]:
    """The runs for each month's detections. Each takes in as many needed days as one call can."""
    today = schema.day_number(selection.now.date())
    planned_until: dict[Any, int] = {}
    for month, rows in selection.months("Weather"):
        own = weather.cells_and_days(rows)
        last_start = own.groupby("cell")["local_day"].max().to_dict()
        last_day = int(own["local_day"].max()) + _RUN_DAYS
        ahead = DayRange(schema.day_of(schema.days(rows).max() + 1), schema.day_of(last_day))
        later = weather.cells_and_days(selection.read(ahead, _PLACE))
        needed = weather.with_days_before(pd.concat([own, later[later["cell"].isin(own["cell"])]]))
        stored = table.read(np.arange(needed["local_day"].min(), last_day + 1))
        final = _days_by_cell(stored[is_final(stored, today, once_a_day)])
        runs = []
        for cell, days in _days_by_cell(needed[needed["local_day"] <= today]).items():
            missing = days - final.get(cell, set())
            wanted = sorted(day for day in missing if day > planned_until.get(cell, 0))
            while wanted and wanted[0] <= last_start[cell]:
                # Stored days in between cost no more quota, where a second call would.
                last = max(day for day in wanted if day < wanted[0] + _RUN_DAYS)
                runs.append(CellDays(cell, wanted[0], last))
                planned_until[cell] = last
                wanted = [day for day in wanted if day > last]
        # The strongest fires first, in case the quota or the time runs out.
        power = rows["frp"].groupby(own["cell"].to_numpy()).sum().to_dict()
        yield month, sorted(runs, key=lambda run: -power.get(run.cell, 0))


def estimate_weather(table: MonthlyTable, selection: Selection) -> Counter[str]:
    today = schema.day_number(selection.now.date())
    costs = Counter[str]()
    for _, runs in _planned_runs(table, selection):
        places = [run.place(today) for run in runs]
        costs["weather_calls"] += round(open_meteo.cost(places, len(weather.HOURLY)))
        costs["weather_requests"] += math.ceil(len(runs) / PLACES_PER_REQUEST)
        costs["disk_bytes"] += ROW_BYTES * sum(run.last - run.first + 1 for run in runs)
    calls_per_day = open_meteo.FREE_LIMITS["day"] * _quota_share(selection.workspace.settings)
    costs["days_on_free_quota"] = math.ceil(costs["weather_calls"] / calls_per_day)
    return costs


def fill_weather(
    table: MonthlyTable,
    selection: Selection,
    progress: ContextProgress,
    tasks: Tasks,
    once_a_day: bool = False,
) -> None:
    workspace = selection.workspace
    today = schema.day_number(selection.now.date())
    settings = with_time_left(workspace.settings, progress.deadline)
    service = RationedWeather(
        Workspace(workspace.address, settings),
        settings.weather_url,
        progress.wait_for_quota,
        _quota_share(settings),
    )

    def fetch(runs: list[CellDays]) -> int:
        request = partial(service.hourly, [run.place(today) for run in runs], weather.HOURLY)
        try:
            in_time = finished_by(progress.deadline, [request])
        except QuotaEndedError as error:  # expected, and so no failed task
            progress.resume_at = error.resume_at
            progress.note(f"{error}. Run again then, to go on.")
            return 0
        if not in_time:
            progress.note_if_late()
            if not progress.new:
                raise TransientError("no answer in time")
            return 0
        parts = [run.rows(hours, today) for run, hours in zip(runs, in_time[0], strict=True)]
        rows = pd.concat(parts, ignore_index=True)
        # A null in this reply must not wipe out what an earlier one gave.
        earlier = table.matching(rows[["cell", "local_day"]], rows["local_day"].to_numpy())
        is_news = _is_complete(rows) | ~_is_complete(earlier)
        # It is stamped all the same, or each hourly run would ask again, but not as settled.
        stamped = pd.concat(
            [rows[is_news], earlier[~is_news & (today - rows["local_day"] < _SETTLE_DAYS)]]
        )
        table.add(stamped.assign(fetched_day=today), stamped["local_day"].to_numpy())
        rows = rows[is_news]
        progress.by_status.update(_is_complete(rows).map({True: "complete", False: "incomplete"}))
        return len(rows)

    for month, runs in _planned_runs(table, selection, once_a_day):
        for start in range(0, len(runs), PLACES_PER_REQUEST):
            if progress.should_stop():
                return
            batch = runs[start : start + PLACES_PER_REQUEST]
            name = f"weather {month} request {start // PLACES_PER_REQUEST + 1}"
            try:
                progress.record(tasks.run(name, fetch, batch))
            except TransientError as error:
                progress.record(0, [TransientError(f"{month}: {error}")])
            except ServiceError as error:
                progress.record(0, [ServiceError(f"{month}: {error}")])
                if isinstance(error, RefusedKeyError):
                    return
