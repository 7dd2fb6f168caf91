"""Each region's forecasts of fire danger, by the day on which they were made."""

from datetime import date, timedelta

import pandas as pd

from firesift.core.coverage import DayRange
from firesift.core.danger import CODES, FORECAST_DAYS, NOON_WEATHER
from firesift.storage.daily import DailyTable
from firesift.storage.stamps import stamp_of
from firesift.storage.workspace import Workspace

_KEYS = {"longitude": "float64", "latitude": "float64", "date": "str"}
_TYPES = {
    **_KEYS,
    **dict.fromkeys((*NOON_WEATHER, *CODES), "float64"),
    "danger_class": "str",
    # Of the region's bounds and the grid's spacing.
    "grid_stamp": "str",
}


def forecast_table(workspace: Workspace, region_name: str) -> DailyTable:
    return DailyTable(workspace, f"danger/{region_name}", _TYPES, _KEYS)


def current_forecast(
    workspace: Workspace, today: date, region_name: str | None = None
) -> pd.DataFrame | None:
    """The newest forecast from today on, of one region if that has any, or else of all."""
    newest = _newest(workspace, today)
    if region_name in newest:
        newest = {region_name: newest[region_name]}
    grids = [forecast_table(workspace, name).read(day) for name, day in newest.items()]
    if not grids:
        return None
    grid = pd.concat(grids, ignore_index=True)
    return grid[grid["date"] >= str(today)].sort_values("date", kind="stable")


def forecasts_stamp(workspace: Workspace, today: date) -> str:
    newest = _newest(workspace, today)
    return stamp_of(*(forecast_table(workspace, name).stamp(day) for name, day in newest.items()))


def _newest(workspace: Workspace, today: date) -> dict[str, date]:
    """By region, the last day whose forecast reaches today."""
    reach, newest = DayRange(today - timedelta(FORECAST_DAYS - 1), today), {}
    for folder in sorted(workspace.root.glob("danger/*")):
        if days := forecast_table(workspace, folder.name).days(reach):
            newest[folder.name] = days[-1]
    return newest
