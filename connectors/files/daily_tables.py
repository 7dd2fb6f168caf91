"""Users' tables of days: noon weather, fire weather codes, and whether there was a fire."""

import calendar
import csv
import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.connectors.files import cells
from firesift.connectors.files.own_files import read_delimited
from firesift.connectors.files.tables import Bounds, TextTable, column_name, excerpt
from firesift.core.danger import CODES, NOON_WEATHER
from firesift.core.errors import InputError
from firesift.core.text import DEFAULT_ENCODING

_log = logging.getLogger(__name__)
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
_UNBOUNDED = Bounds(low=-np.inf, high=np.inf)
RANGES = {
    "temp": Bounds(low=-70, high=60),
    "rh": Bounds(low=0, high=100),
    "wind": Bounds(low=0, high=250),
    "rain": Bounds(low=0, high=2000),
    **dict.fromkeys(CODES, Bounds(low=0, high=5000)),
    "ffmc": Bounds(low=0, high=101),
    "month": Bounds(low=1, high=12),
    "day": Bounds(low=1, high=31),
    "weekday": Bounds(low=1, high=7),
    "year": Bounds(low=1800, high=2200),
    "latitude": Bounds(low=-90, high=90),
    "area": Bounds(low=0, high=np.inf),
    "fire": Bounds(low=0, high=1),
    "x": _UNBOUNDED,
    "y": _UNBOUNDED,
}
_UNITS = r"(?i)[_ ]*([°º]c?|℃|%|km[/_]?h|kph|mm)$|_(c|deg_?c|pct|percent)$"
# The spellings of the units that are read, in lower case and without spaces or punctuation.
_KNOWN_UNITS = {
    "temp": r"(°|º|˚|o|deg|degrees?)?(c|celsius|centigrade)|℃|°|º",
    "rh": r"%(rh)?|pct|percent(age)?",
    "wind": r"km(/|per|p)?(h|hr|hour)|km(h|hr)-1|kph",
    "rain": r"(mm|millimet(er|re)s?|kgm-2|(kg|l)/m2)((/|per)(d|day)|(d|day)-1|/)?",
}
# When or at what height a value was measured, as in `wind (10 m, km/h)`.
_REMARKS = r"\b(\d+ ?(m|h|hrs?|hours?)|\d\d:\d\d|at|in(?= \S)|noon|daily|total|sum|lst)\b"
# A sensor in fog reads a few percent over 100.
_MOST_HUMIDITY_READ = 105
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
    """A file of days: its own columns in `text`, and those understood in `values`, by line."""

    text: TextTable
    values: pd.DataFrame
    # The part of the file, between titles, or the station that each row belongs to.
    series: pd.Series
    other_lines: int
    stations: pd.Series | None = None

    def account(self) -> str:
        """A sentence that accounts for every line of the file."""
        broken = len(self.text.bad_rows)
        total = len(self.values) + broken + self.other_lines
        return (
            f"{total} lines: {len(self.values)} rows read, {broken} skipped, "
            f"and {self.other_lines} titles, headers or empty"
        )

    def needs(self, names: Sequence[str]) -> None:
        if missing := [name for name in names if name not in self.values]:
            raise InputError(
                f"{self.text.name} lacks the column(s): {', '.join(missing)}. "
                f"Its header is {excerpt(self.text.heading)}, "
                "and weather must be in °C, %, km/h and mm."
            )


def standard_name(heading: str) -> str:
    name = re.sub(_UNITS, "", column_name(heading))
    return _NAMES.get(name, name) if name in _NAMES or name in RANGES else column_name(heading)


def read_daily_table(
    path: Path, needed: Sequence[str] = (), encoding: str = DEFAULT_ENCODING
) -> DailyTable:
    """Read a table with a row for each day.

    An impossible value skips its row if the column is `needed`, and is otherwise null.
    """
    ranges = dict.fromkeys(needed, _UNBOUNDED) | RANGES

    def is_header(headings: list[str]) -> bool:
        return len(ranges.keys() & set(map(standard_name, headings))) >= 2

    table = read_delimited(path, is_header, "a table of weather", encoding)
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
    text = _with_standard_names(path, table, stripped[is_row].astype("str"), ranges)

    known = text[[name for name in text.columns if name in ranges]]
    comma = _has_decimal_comma(known)
    bounds = ranges | {"rh": Bounds(low=0, high=_MOST_HUMIDITY_READ)}
    parsed = pd.DataFrame({n: _numbers(n, known[n], bounds[n], comma) for n in known.columns})
    if "rh" in parsed and (parsed["rh"] > 100).any():
        line = (parsed["rh"] > 100).idxmax()
        _log.warning("%s: humidity just over 100, first on line %s, counts as 100", path, line)
        parsed["rh"] = parsed["rh"].clip(upper=100)
    if "area" in parsed:  # it is often left empty on days without a fire
        parsed["area"] = parsed["area"].mask(text["area"] == "", 0)
    values = parsed
    day = _days(path, text, "day" in needed)
    if day.notna().any():
        parsed = parsed.assign(date=day)
        when = pd.to_datetime(day, unit="D").dt
        values = parsed.assign(
            year=when.year, month=when.month, day=when.day, weekday=when.day_of_week + 1
        )
    causes = _causes_to_skip(parsed, text, needed)
    table.reject(causes)
    values = values.dropna(axis=1, how="all").drop(index=causes.index)
    if values.empty:
        raise InputError(f"No row can be used in {table.bad_rows[0] if table.bad_rows else path}")
    series = repeats.cumsum().astype("str")[values.index] + text.get("station", "")
    other_lines = table.lines - len(values) - len(table.bad_rows)
    stations = text.loc[values.index, "station"] if "station" in text else None
    return DailyTable(table, values, series[values.index], other_lines, stations)


def _with_standard_names(
    path: Path, table: TextTable, text: pd.DataFrame, ranges: dict[str, Bounds]
) -> pd.DataFrame:
    """Rename the columns of `text`, check their units, and drop any row that only gives units."""
    # Beside `date` or `station`, a column called `time` or `region` is something else.
    exact = {"date", "station"}.intersection(text.columns)
    text = text.rename(columns=lambda h: h if _NAMES.get(h) in exact else standard_name(h))
    for heading in next(csv.reader([table.heading], delimiter=table.separator)):
        if brackets := re.search(r"[(\[].*", heading):
            _refuse_other_units(table, [(standard_name(heading), brackets[0])])
    for heading in text.columns[~text.columns.duplicated(keep=False)]:
        if measure := re.fullmatch(r"(.+)_units?", heading):
            name = standard_name(measure[1])
            _refuse_other_units(table, ((name, unit) for unit in text[heading].unique()))
    # The digits of a unit, as in `kg m-2` or `l/m2`, come after a letter.
    if len(text) and not re.search(r"(?i)(?<![a-z^])(?<![a-z^]-)\d", " ".join(text.iloc[0])):
        _refuse_other_units(table, zip(text.columns, text.iloc[0], strict=True))
        text = text.iloc[1:]
    for name in text.columns[text.columns.duplicated()]:
        if name in ranges:
            raise InputError(f"{path} has two columns that stand for {name}. Remove one.")
    text = text.loc[:, ~text.columns.duplicated()]
    if "day" in text and text["day"].str.lower().isin(_WORDS["weekday"]).any():
        text = text.rename(columns={"day": "weekday"})
    return text


def _causes_to_skip(parsed: pd.DataFrame, text: pd.DataFrame, needed: Sequence[str]) -> pd.Series:
    """A message for each line on which the date or a needed value could not be read."""
    checked = [
        name
        for name in parsed.columns
        if name in (*needed, "date") and (name in NOON_WEATHER or parsed[name].notna().any())
    ]
    unread = parsed[checked].isna()
    bad = unread[unread.any(axis=1)]
    causes = []
    if len(bad):
        for line, name in bad.idxmax(axis=1).items():
            causes.append(f"{name} can't be {excerpt(str(text.at[line, name]))}")
    return pd.Series(causes, bad.index, dtype="str")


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
    """Whether the decimal sign is a comma, or None if no number shows which it is."""
    # Only numbers in which the sign can't be a thousands separator are counted.
    every = pd.Series(text.to_numpy().ravel(), dtype="str")
    commas, points = (
        every.str.count(rf"\d{sign}(\d\d?|\d{{4,}})$|^-?0{sign}").sum() for sign in (",", r"\.")
    )
    return bool(commas > points) if commas or points else None


def _numbers(name: str, column: pd.Series, bounds: Bounds, decimal_comma: bool | None) -> pd.Series:
    words = column.str.lower().str.replace(r"[\s_]+", " ", regex=True).map(_WORDS.get(name, {}))
    bare = column.str.replace(_UNITS, "", regex=True)
    if name == "latitude":
        number = cells.degrees(column, "ns")
    elif decimal_comma is None:
        number = cells.decimals(bare)
    else:
        number = cells.numbers(bare, decimal_comma)
    number = words.astype(float).fillna(number)
    return number.where(number.between(*bounds) & np.isfinite(number))


def _refuse_other_units(table: TextTable, units: Iterable[tuple[str, str]]) -> None:
    for name, unit in units:
        if name not in NOON_WEATHER or cells.is_blank(pd.Series([unit])).all():
            continue
        plain = re.sub(_REMARKS, "", unicodedata.normalize("NFKC", unit).lower().replace("−", "-"))
        plain = re.sub(r"[\s()\[\]_.,;^*·]", "", plain)
        if plain and not re.fullmatch(_KNOWN_UNITS[name], plain):
            shown = excerpt(unit.strip("()[] ")).strip("'")
            raise InputError(f"{table.name} has {name} in {shown}. Give °C, %, km/h and mm.")
