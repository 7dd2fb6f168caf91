"""The grid cell and local day of a detection's weather, and daily values from hourly ones."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from firesift.core import context, schema
from firesift.core.cells import Floats, Ints, WeatherGrid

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


def daily(hours: Mapping[str, Floats], skip: int, days: int) -> dict[str, Floats]:
    """Daily weather, of days that start `skip` hours in. A day that lacks an hour has no value."""

    def by_day(name: str) -> Floats:
        values = hours[name][skip : skip + 24 * days]
        padded = np.pad(values, (0, 24 * days - len(values)), constant_values=np.nan)
        return padded.reshape(days, 24)

    heat, rain, wind = map(by_day, HOURLY)
    values = heat.max(1), heat.min(1), heat.mean(1), rain.sum(1), wind.max(1)
    return {name: v.round(2) for name, v in zip(context.WEATHER, values, strict=True)}
