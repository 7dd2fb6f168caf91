"""Add the Fire Weather Index to a user's table of daily noon weather."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from firesift.connectors.files.daily_tables import DailyTable
from firesift.core.danger import CODES, NOON_WEATHER
from firesift.core.errors import InputError
from firesift.features.fwi import START, danger_classes, fire_weather

_log = logging.getLogger(__name__)
# A longer break than this is a winter, after which the codes start afresh.
_WINTER_DAYS = 90
NEEDED_COLUMNS = (*NOON_WEATHER, "year", "month", "day", "latitude")


def with_fire_weather_index(
    table: DailyTable, latitude: float | None, limits: Sequence[float]
) -> pd.DataFrame:
    """Add the codes and the danger class. The table's own are kept as `given_ffmc` and so on."""
    table.needs([*NOON_WEATHER, "month", "day"])
    if table.text.bad_rows:
        raise InputError(
            f"{table.text.bad_rows[0]}. Each day builds on the last, so mend that row."
        )
    values = table.values
    if "latitude" not in values:
        if latitude is None:
            raise InputError(f"{table.text.name} has no latitude column. Give --latitude.")
        values = values.assign(latitude=latitude)
    elif latitude is not None and (values["latitude"] != latitude).any():
        _log.warning("%s has a latitude column, so --latitude is not used", table.text.name)
    if values["rh"].max() <= 1:
        raise InputError(f"{table.text.name}: rh is never above 1. Give it in percent.")
    seasons = []
    for _, rows_of_place in values.groupby([table.series, values["latitude"]]):
        seasons.extend(_seasons(table, rows_of_place))
    codes = pd.concat(map(_codes, seasons)).sort_index()
    given = table.text.cells.loc[codes.index].map(str.strip).astype("str")
    given = given.rename(columns={name: f"given_{name}" for name in (*CODES, "danger_class")})
    return given.join(codes.round(2)).assign(
        danger_class=danger_classes(codes["fwi"].round(2), limits)
    )


def _dates(rows: pd.DataFrame) -> pd.Series:
    """Each row's date. Without a year column, years are made up that fit any 29 February."""
    if "year" not in rows:
        years_passed = (rows["month"].diff() < 0).cumsum()
        at_leap_days = years_passed[(rows["month"] == 2) & (rows["day"] == 29)]
        first_year = 2004 - at_leap_days.iloc[0] if len(at_leap_days) else 2001
        rows = rows.assign(year=first_year + years_passed)
    return pd.to_datetime(rows[["year", "month", "day"]], errors="coerce")


def _seasons(table: DailyTable, rows: pd.DataFrame) -> list[pd.DataFrame]:
    """Cut one place's rows into runs of consecutive days, at each winter break."""
    rows = rows.assign(date=_dates(rows)).sort_values("date", kind="stable")
    table.text.require(rows["date"].notna(), "there is no such date")
    step = rows["date"].diff().dt.days.fillna(1)
    table.text.require(
        step > 0,
        "this day comes twice. Of hourly weather, keep only the noon rows, with the rain of the "
        "24 hours before. For several places, add a station column",
    )
    # Without years, a break can't be told from rows that are out of order.
    winter = (step > _WINTER_DAYS) & ("year" in rows)
    table.text.require(
        (step == 1) | winter, "days are missing before this one, and each day builds on the last"
    )
    return [season for _, season in rows.groupby(winter.cumsum())]


def _codes(season: pd.DataFrame) -> pd.DataFrame:
    weather = {name: season[name].to_numpy()[np.newaxis] for name in NOON_WEATHER}
    start = {name: np.array([value]) for name, value in START.items()}
    codes = fire_weather(weather, season["date"].iloc[0], season["latitude"].to_numpy()[:1], start)
    return pd.DataFrame({name: values[0] for name, values in codes.items()}, season.index)
