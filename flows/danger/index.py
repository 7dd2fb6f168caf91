"""Add the Fire Weather Index to a user's table of daily noon weather."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from firesift.connectors.files.daily_tables import DailyTable
from firesift.core.danger import CODES, NOON_WEATHER
from firesift.core.errors import InputError
from firesift.features.fwi import START, danger_classes, fire_weather

# A longer break than this is a winter, after which the codes start afresh.
_WINTER_DAYS = 90
NEEDED = (*NOON_WEATHER, "year", "month", "day", "latitude")


def indexed(table: DailyTable, latitude: float | None, limits: Sequence[float]) -> pd.DataFrame:
    """Codes that the table came with are kept as `given_ffmc` and so on."""
    table.needs([*NOON_WEATHER, "month", "day"])
    if table.text.bad_rows:
        raise InputError(
            f"{table.text.bad_rows[0]}. Each day builds on the last, so mend that row."
        )
    values = table.values if latitude is None else table.values.assign(latitude=latitude)
    if "latitude" not in values:
        raise InputError(f"{table.text.name} has no latitude column. Give --latitude.")
    if values["rh"].max() <= 1:
        raise InputError(f"{table.text.name}: rh is never above 1. Give it in percent.")
    seasons = [
        s
        for _, rows in values.groupby([table.series, values["latitude"]])
        for s in _seasons(table, rows)
    ]
    codes = pd.concat(map(_codes, seasons)).sort_index()
    given = table.text.cells.loc[codes.index].map(str.strip).astype("str")
    given = given.rename(columns={name: f"given_{name}" for name in (*CODES, "danger_class")})
    return given.join(codes.round(2)).assign(
        danger_class=danger_classes(codes["fwi"].round(2), limits)
    )


def _dates(rows: pd.DataFrame) -> pd.Series:
    if "year" not in rows:
        turns = (rows["month"].diff() < 0).cumsum()
        leap_day = turns[(rows["month"] == 2) & (rows["day"] == 29)]
        rows = rows.assign(year=turns + (2004 - leap_day.iloc[0] if len(leap_day) else 2001))
    return pd.to_datetime(rows[["year", "month", "day"]], errors="coerce")


def _seasons(table: DailyTable, rows: pd.DataFrame) -> list[pd.DataFrame]:
    rows = rows.assign(date=_dates(rows)).sort_values("date", kind="stable")
    table.text.require(rows["date"].notna(), "there is no such date")
    step = rows["date"].diff().dt.days.fillna(1)
    table.text.require(step > 0, "this day comes twice. For several places, add a station column")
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
