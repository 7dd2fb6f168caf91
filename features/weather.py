"""The grid cell and local day of a detection's weather, and daily values from hourly ones."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from firesift.core import context, schema
from firesift.features.grid import Floats, Ints

HOURLY = ("temperature_2m", "precipitation", "wind_speed_10m")
# About the spacing of the weather model itself.
_CELLS_PER_DEGREE = 10
_COLUMNS = 360 * _CELLS_PER_DEGREE


def centre(cell: int) -> tuple[float, float]:
    """Longitude and latitude."""
    row, column = divmod(cell, _COLUMNS)
    return column / _CELLS_PER_DEGREE - 180, row / _CELLS_PER_DEGREE - 90


def utc_offset_hours(cell: Ints | int) -> Ints:
    """Local time goes by longitude, so it has no summer time and needs no map of time zones."""
    return np.round((cell % _COLUMNS / _CELLS_PER_DEGREE - 180) / 15).astype(np.int64)


def cells_and_days(rows: pd.DataFrame) -> pd.DataFrame:
    longitude, latitude = schema.coordinates(rows)
    column = np.round((longitude + 180) * _CELLS_PER_DEGREE).astype(np.int64) % _COLUMNS
    cell = np.round((latitude + 90) * _CELLS_PER_DEGREE).astype(np.int64) * _COLUMNS + column
    local_day = (schema.minutes(rows) + 60 * utc_offset_hours(cell)) // schema.MINUTES_PER_DAY
    return pd.DataFrame({"cell": cell, "local_day": local_day}, rows.index)


def daily(hours: Mapping[str, Floats], skip: int, days: int) -> dict[str, Floats]:
    """Days that start `skip` hours in. A day that lacks an hour has no value."""

    def by_day(name: str) -> Floats:
        values = hours[name][skip : skip + 24 * days]
        return np.pad(values, (0, 24 * days - len(values)), constant_values=np.nan).reshape(
            days, 24
        )

    heat, rain, wind = map(by_day, HOURLY)
    values = heat.max(1), heat.min(1), heat.mean(1), rain.sum(1), wind.max(1)
    return {name: v.round(2) for name, v in zip(context.WEATHER, values, strict=True)}
