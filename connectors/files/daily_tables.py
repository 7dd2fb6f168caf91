"""Users' tables of days: noon weather, fire weather codes, and whether there was a fire."""

import calendar
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.connectors.files import cells
from firesift.connectors.files.own_files import read_delimited
from firesift.connectors.files.tables import TextTable, column_name, excerpt
from firesift.core.danger import CODES, NOON_WEATHER
from firesift.core.errors import InputError

_NAMES = {
    other: name
    for name, others in {
        "temp": "temperature tas t tmp temp_c temperature_2m air_temperature",
        "rh": "humidity relative_humidity hurs relative_humidity_2m",
        "wind": "ws wind_speed windspeed sfcwind wind_speed_10m",
        "rain": "pr prec precip precipitation rainfall precipitation_sum",
        "month": "mth mon",
        "year": "yr",
        "date": "time datetime",
        "latitude": "lat",
        "station": "site region station_id station_name",
        "fire": "class classes",
    }.items()
    for other in others.split()
}
RANGES = {
    "temp": (-70, 60),
    "rh": (0, 100),
    "wind": (0, 250),
    "rain": (0, 2000),
    **dict.fromkeys(CODES, (0, 5000)),
    "ffmc": (0, 101),
    "month": (1, 12),
    "day": (1, 31),
    "weekday": (1, 7),
    "year": (1800, 2200),
    "latitude": (-90, 90),
    "area": (0, np.inf),
    "fire": (0, 1),
    **dict.fromkeys(("x", "y"), (-np.inf, np.inf)),
}
_UNITS = r"(?i)[_ ]*([°º]c?|℃|%|km[/_]?h|kph|mm)$|_(c|deg_?c|pct|percent)$"
_OTHER_UNITS = re.compile(
    r"((?:[°º]|deg)? ?[FK]|fahrenheit|kelvin|m/s|m ?s-1|mps|mph|kn|k(?:no)?ts?|bft"
    r"|in(?:ch(?:es)?)?|cm|m)\s*(?:[)\]]|$)",
    re.IGNORECASE,
)
_SUMS = ("total", "totals", "sum", "mean", "average")
_WORDS = {
    "month": {
        n.lower(): i
        for names in (calendar.month_abbr, calendar.month_name)
        for i, n in enumerate(names)
        if n
    },
    "weekday": {
        n.lower(): i
        for names in (calendar.day_abbr, calendar.day_name)
        for i, n in enumerate(names, 1)
    },
    "fire": dict.fromkeys(("fire", "yes", "true"), 1)
    | dict.fromkeys(("not fire", "no fire", "nofire", "no", "false"), 0),
}


@dataclass(frozen=True)
class DailyTable:
    """`text` has the file's own columns, and `values` those that were understood, by line."""

    text: TextTable
    values: pd.DataFrame
    # The part of the file, between titles, or the station that each row belongs to.
    series: pd.Series
    other_lines: int

    def account(self) -> str:
        broken = len(self.text.bad_rows)
        total = len(self.values) + broken + self.other_lines
        return (
            f"{total} lines: {len(self.values)} rows read, {broken} skipped, "
            f"and {self.other_lines} titles, headers or empty"
        )

    def needs(self, names: Sequence[str]) -> None:
        if missing := [name for name in names if name not in self.values]:
            raise InputError(f"{self.text.name} lacks the column(s): {', '.join(missing)}")


def standard_name(heading: str) -> str:
    name = re.sub(_UNITS, "", column_name(heading))
    return _NAMES.get(name, name) if name in _NAMES or name in RANGES else column_name(heading)


def read_daily_table(path: Path, needed: Sequence[str] = ()) -> DailyTable:
    """A row is skipped if a `needed` column has no possible value. Elsewhere that is a null."""
    ranges = dict.fromkeys(needed, (-np.inf, np.inf)) | RANGES

    def is_header(headings: list[str]) -> bool:
        return len(ranges.keys() & set(map(standard_name, headings))) >= 2

    table = read_delimited(path, is_header, "a table of weather")
    # A second part of a file starts with its own title and header.
    table.bad_rows[:] = [
        row
        for row in table.bad_rows
        if any(c.isdigit() for c in row.text) and table.separator in row.text
    ]
    stripped = table.cells.map(str.strip)
    repeats = stripped.map(column_name).eq(list(stripped.columns)).all(axis=1)
    is_row = ~repeats & (stripped.ne("").sum(axis=1) > 1)
    label = stripped.iloc[:, 0].astype("str").str.lower()
    is_row &= ~label.isin(_SUMS) | label.duplicated(keep=False)  # a station may be called Total
    text = stripped[is_row].astype("str")
    # Beside `date` or `station`, a column called `time` or `region` is something else.
    exact = {"date", "station"}.intersection(text.columns)
    text = text.rename(columns=lambda h: h if _NAMES.get(h) in exact else standard_name(h))
    headings = table.heading.split(table.separator)
    _refuse_other_units(table, ((standard_name(h), re.split(r"[(\[]", h)[-1]) for h in headings))
    if len(text) and not re.search(r"(?<!-)\d|-[2-9]", "".join(text.iloc[0])):  # a row of units
        _refuse_other_units(table, zip(text.columns, text.iloc[0], strict=True))
        text = text.iloc[1:]
    if clash := [name for name in text.columns[text.columns.duplicated()] if name in ranges]:
        raise InputError(f"{path} has two columns that stand for {clash[0]}. Remove one.")
    text = text.loc[:, ~text.columns.duplicated()]
    if "day" in text and text["day"].str.lower().isin(_WORDS["weekday"]).any():
        text = text.rename(columns={"day": "weekday"})

    known = text[[name for name in text.columns if name in ranges]]
    comma = _has_decimal_comma(known)
    values = pd.DataFrame({n: _numbers(n, known[n], ranges[n], comma) for n in known.columns})
    read = values
    if (day := _days(path, text, "day" in needed)).notna().any():
        read = values.assign(date=day)
        when = pd.to_datetime(day, unit="D").dt
        values = read.assign(
            year=when.year, month=when.month, day=when.day, weekday=when.day_of_week + 1
        )
    if "area" in values:  # it is often left empty on days without a fire
        read["area"] = values["area"] = values["area"].mask(text["area"] == "", 0)
    unread = read[
        [
            name
            for name in read
            if name in (*needed, "date") and (name in NOON_WEATHER or read[name].notna().any())
        ]
    ].isna()
    values = values.dropna(axis=1, how="all")
    bad = unread[unread.any(axis=1)]
    causes = (
        [f"{name} can't be {text.at[line, name]!r}" for line, name in bad.idxmax(axis=1).items()]
        if len(bad)
        else []
    )
    table.reject(pd.Series(causes, bad.index, dtype="str"))
    values = values.drop(index=bad.index)
    if values.empty:
        raise InputError(f"No row can be used in {table.bad_rows[0] if table.bad_rows else path}")
    series = repeats.cumsum().astype("str")[values.index] + text.get("station", "")
    return DailyTable(
        table, values, series[values.index], table.lines - len(values) - len(table.bad_rows)
    )


def _days(path: Path, text: pd.DataFrame, is_needed: bool) -> pd.Series:
    if "date" not in text or text.empty:
        return pd.Series(dtype=float)
    # The day is the station's own, whatever time and zone come after it.
    dates = text["date"].str.extract(cells.TIME_OF_DAY)["date"].fillna(text["date"])
    day = cells.day_numbers(dates, lambda line: f"{path}, line {line}")
    if day.isna().all() and is_needed and "month" not in text:
        raise InputError(
            f"{path}, line {text.index[0]}: {excerpt(text['date'].iloc[0])} can't be read as a "
            "date. Save the dates as YYYY-MM-DD."
        )
    return day


def _has_decimal_comma(text: pd.DataFrame) -> bool | None:
    """By the numbers in which the sign can't part thousands. None if there are none."""
    every = pd.Series(text.to_numpy().ravel(), dtype="str")
    commas, points = (
        every.str.count(rf"\d{sign}(\d\d?|\d{{4,}})$|^-?0{sign}").sum() for sign in (",", r"\.")
    )
    return bool(commas > points) if commas or points else None


def _numbers(
    name: str, column: pd.Series, bounds: tuple[float, float], decimal_comma: bool | None
) -> pd.Series:
    words = column.str.lower().str.replace(r"[\s_]+", " ", regex=True).map(_WORDS.get(name, {}))
    bare = column.str.replace(_UNITS, "", regex=True)
    if name == "latitude":
        number = cells.degrees(column, "ns")
    else:
        number = (
            cells.decimals(bare) if decimal_comma is None else cells.numbers(bare, decimal_comma)
        )
    number = words.astype(float).fillna(number)
    return number.where(number.between(*bounds) & np.isfinite(number))


def _refuse_other_units(table: TextTable, units: Iterable[tuple[str, str]]) -> None:
    for name, unit in units:
        if name in NOON_WEATHER and (other := _OTHER_UNITS.match(unit.strip())):
            raise InputError(f"{table.name} has {name} in {other[1]}. Give °C, km/h and mm.")
