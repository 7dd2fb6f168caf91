"""The grid cell and local day of a detection's weather, and daily values from hourly ones."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from firesift.core import context, schema
from firesift.core.cells import Floats, Ints, WeatherGrid, cell_days

HOURLY = ("temperature_2m", "precipitation", "wind_speed_10m")
_GRID = WeatherGrid()
_DEGREES_PER_HOUR = 15


def centre(cell: int) -> tuple[float, float]:
    """The longitude and latitude at which a cell's weather is asked for."""
    longitude, latitude = _GRID.centres(cell)
    return float(longitude), float(latitude)


def utc_offset_hours(cell: Ints | int) -> Ints:
    """Local time goes by longitude, so it has no summer time and needs no map of time zones."""
    longitude, _ = _GRID.centres(cell)
    return np.round(longitude / _DEGREES_PER_HOUR).astype(np.int64)


def cells_and_days(rows: pd.DataFrame) -> pd.DataFrame:
    """The keys under which each detection's weather is stored: `cell` and `local_day`."""
    cell = _GRID.cells(*schema.coordinates(rows))
    local_day = (schema.minutes(rows) + 60 * utc_offset_hours(cell)) // schema.MINUTES_PER_DAY
    return pd.DataFrame({"cell": cell, "local_day": local_day}, rows.index)


def with_days_before(keys: pd.DataFrame) -> pd.DataFrame:
    """Each cell and local day that the detections with these keys need, once."""
    keys, back = keys.drop_duplicates(), np.arange(context.WEATHER_DAYS_BEFORE + 1)
    days = keys["local_day"].to_numpy()[:, np.newaxis] - back
    needed = {"cell": keys["cell"].to_numpy().repeat(len(back)), "local_day": days.ravel()}
    return pd.DataFrame(needed).drop_duplicates(ignore_index=True)


def weather_of(keys: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """The weather of each key's day and of the days before. A span that lacks a day is null."""
    of_row, distinct = pd.factorize(_one_number(keys))
    wanted = distinct[:, np.newaxis] - np.arange(context.WEATHER_DAYS_BEFORE + 1)
    found = (
        pd.Index(_one_number(stored)).get_indexer(pd.Index(wanted.ravel())).reshape(wanted.shape)
    )
    # A day that was not found reads the NaN at the end.
    values = {name: np.append(stored[name].to_numpy(), np.nan) for name in context.WEATHER}
    columns = {name: values[name][found[:, 0]] for name in context.WEATHER}
    for name, (daily_name, days, how) in context.WEATHER_BEFORE.items():
        columns[name] = getattr(np, how)(values[daily_name][found[:, 1 : days + 1]], 1).round(2)
    return pd.DataFrame({name: each[of_row] for name, each in columns.items()}, keys.index)


def _one_number(keys: pd.DataFrame) -> Ints:
    return cell_days(keys["cell"].to_numpy(), keys["local_day"].to_numpy())


def daily(hours: Mapping[str, Floats], skip: int, days: int) -> dict[str, Floats]:
    """Daily weather, of days that start `skip` hours in. A day that lacks an hour has no value."""

    def by_day(name: str) -> Floats:
        values = hours[name][skip : skip + 24 * days]
        padded = np.pad(values, (0, 24 * days - len(values)), constant_values=np.nan)
        return padded.reshape(days, 24)

    heat, rain, wind = map(by_day, HOURLY)
    values = heat.max(1), heat.min(1), heat.mean(1), rain.sum(1), wind.max(1)
    return {name: v.round(2) for name, v in zip(context.WEATHER, values, strict=True)}
