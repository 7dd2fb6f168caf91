"""Users' tables of days: noon weather, fire weather codes, and whether there was a fire."""

import calendar
import io
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.connectors.files import cells
from firesift.connectors.files.dates import read_dates
from firesift.connectors.files.delimited import IsHeader
from firesift.connectors.files.own_files import parse_table, table_text
from firesift.connectors.files.tables import (
    NOT_DEGREES,
    PROJECTED,
    Bounds,
    TextTable,
    column_name,
    excerpt,
    unit_of,
)
from firesift.connectors.files.totals import says_total
from firesift.connectors.files.weather_units import check_units, unit_ending
from firesift.core.danger import CODES, NOON_WEATHER
from firesift.core.errors import InputError
from firesift.core.text import DEFAULT_ENCODING

_log = logging.getLogger(__name__)
_NAMES = {
    other: name
    for name, others in {
        "temp": "temperature tas t tmp temperature_2m air_temperature",
        "rh": "humidity relative_humidity hurs relative_humidity_2m",
        "wind": "ws wind_speed windspeed sfcwind wind_speed_10m",
        "rain": "pr prec precip precipitation rainfall precipitation_sum",
        "month": "mth mon",
        "year": "yr",
        "date": "time datetime",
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
_LATITUDE = r"(station_|site_|decimal_?)?lat(itude)?(_?(dd|deg|degrees|°n?|n|wgs84))?"
# Midnight in UTC shows at 16:00 or later in the Americas, and local midnight shows in UTC after
# 14:00 in Europe and Asia.
_EVENING_MINUTE, _EVENING_MINUTE_IN_UTC = 16 * 60, 14 * 60 + 15
# A sensor in fog reads a few percent over 100.
_MOST_HUMIDITY_READ = 105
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
            # The likely ones, such as `wind_mph`, may be far along a long header.
            alike = [
                heading
                for heading in self.text.headings()
                if _starts_with_any(heading, missing) and standard_name(heading) not in RANGES
            ]
            found = f"Its header is {excerpt(self.text.heading)}"
            if alike:
                found = f"It has {excerpt(', '.join(alike))}"
            raise InputError(
                f"{self.text.name} lacks the column(s): {', '.join(missing)}. "
                f"{found}, and weather must be in °C, %, km/h and mm."
            )


def _starts_with_any(heading: str, names: Sequence[str]) -> bool:
    words = column_name(heading).split("_")
    return any(standard_name("_".join(words[:end])) in names for end in range(1, len(words)))


def standard_name(heading: str) -> str:
    """What a column stands for, such as `temp` for `Temperature °C`, or else its own name."""
    name = column_name(heading)
    for weather in NOON_WEATHER:
        bare = re.sub(unit_ending(weather), "", name)
        if _NAMES.get(bare, bare) == weather:
            return weather
    return "latitude" if re.fullmatch(_LATITUDE, name) else _NAMES.get(name, name)


def read_daily_table(
    path: Path, needed: Sequence[str] = (), encoding: str = DEFAULT_ENCODING
) -> DailyTable:
    """Read a table with a row for each day.

    An impossible value skips its row if the column is `needed`, and is otherwise null.
    """
    ranges = dict.fromkeys(needed, _UNBOUNDED) | RANGES

    def is_header(headings: list[str]) -> bool:
        return len(ranges.keys() & set(map(standard_name, headings))) >= 2

    source = table_text(path, is_header, encoding)
    table = parse_table(str(path), source, is_header, "a table of weather")
    table.bad_rows[:] = [row for row in table.bad_rows if _may_be_a_day(row.text, table.separator)]
    lines = _with_standard_names(path, table.cells.map(str.strip).astype("str"), ranges)
    # A second part of a file starts with its own title and header.
    is_heading = table.cells.map(column_name).eq(list(table.cells.columns)).all(axis=1)
    _refuse_other_headers(table, is_heading, is_header)
    is_units = _are_units(lines) & ~is_heading
    text = lines[~is_heading & ~is_units & _are_days(lines)]
    stated = _units_in_headings(table, is_heading) + _units_in_cells(lines[is_units], text)
    unit_notes = _unit_column(text)
    text = text.loc[:, ~text.columns.duplicated()]

    parsed = _parsed(table, text, ranges)
    values = parsed
    day = _days(path, text, "day" in needed)
    if day.notna().any():
        parsed = parsed.assign(date=day)
        when = pd.to_datetime(day, unit="D").dt
        values = parsed.assign(
            year=when.year, month=when.month, day=when.day, weekday=when.day_of_week + 1
        )
    causes = _causes_to_skip(parsed, text, needed)
    notes = _other_lines(source, table.heading, text.index.difference(causes.index))
    check_units(table.name, stated, notes | unit_notes)
    table.reject(causes)
    values = values.dropna(axis=1, how="all").drop(index=causes.index)
    if values.empty:
        raise InputError(f"No row can be used in {table.bad_rows[0] if table.bad_rows else path}")
    series = is_heading.cumsum().astype("str")[values.index] + text.get("station", "")
    other_lines = table.lines - len(values) - len(table.bad_rows)
    stations = text.loc[values.index, "station"] if "station" in text else None
    return DailyTable(table, values, series[values.index], other_lines, stations)


def _refuse_other_headers(table: TextTable, is_heading: pd.Series, is_header: IsHeader) -> None:
    """The rows below a header with other columns would be read by the first one's."""
    others = table.cells[~is_heading]
    for line, *row in others.itertuples(name=None):
        if not any(cell.strip()[:1].isdigit() for cell in row) and is_header(row):
            raise InputError(
                f"{table.name}, line {line}: this header differs from the first. "
                "Give each part the same columns, in the same order."
            )


def _parsed(table: TextTable, text: pd.DataFrame, ranges: dict[str, Bounds]) -> pd.DataFrame:
    """The columns in `ranges` as numbers, which are null where they are impossible."""
    known = text[[name for name in text.columns if name in ranges]]
    comma = _has_decimal_comma(known)
    bounds = ranges | {"rh": Bounds(low=0, high=_MOST_HUMIDITY_READ)}
    units = {standard_name(name): unit for name, unit in table.column_units.items()}
    parsed = pd.DataFrame(
        {n: _numbers(n, known[n], units.get(n, ""), bounds[n], comma) for n in known.columns}
    )
    if "rh" in parsed and (parsed["rh"] > 100).any():
        line = (parsed["rh"] > 100).idxmax()
        _log.warning(
            "%s: humidity just over 100, first on line %s, counts as 100", table.name, line
        )
        parsed["rh"] = parsed["rh"].clip(upper=100)
    if "area" in parsed:  # it is often left empty on days without a fire
        parsed["area"] = parsed["area"].mask(text["area"] == "", 0)
    return parsed


def _may_be_a_day(line: str, separator: str) -> bool:
    """Whether a line that doesn't fit the header is a broken row, and not a title or a note."""
    if separator in line:
        return any(character.isdigit() for character in line)
    return len(re.findall(r"(?:^|[\s,;|])-?\d", line)) >= 4 and not re.search(r"(?i)[a-z]{3}", line)


def _are_days(lines: pd.DataFrame) -> pd.Series:
    """Whether each line is a day's, and not a title or a total."""
    if lines.empty:
        return pd.Series(False, lines.index)
    says = lines.apply(lambda column: cells.each_distinct(column, says_total, bool))
    # A station may be called Total, and a day's danger `media`, but then the row has its day.
    is_when = lines.columns.isin(["date", "day", "weekday"])
    if not is_when.any():
        is_total = says.iloc[:, 0] & ~lines.iloc[:, 0].duplicated(keep=False)
    else:
        is_total = says.any(axis=1) & (says | lines.eq("")).loc[:, is_when].all(axis=1)
    return pd.Series((lines.ne("").sum(axis=1) > 1) & ~is_total)


def _are_units(lines: pd.DataFrame) -> pd.Series:
    """Whether each line gives units, as only the first below the header can."""
    is_units = pd.Series(False, lines.index)
    filled = lines[lines.ne("").any(axis=1)]
    # The digits of a unit, as in `kg m-2` or `l/m2`, come after a letter.
    if len(filled) and not re.search(r"(?i)(?<![a-z^])(?<![a-z^]-)\d", " ".join(filled.iloc[0])):
        is_units[filled.index[0]] = True
    return is_units


def _units_in_headings(table: TextTable, is_heading: pd.Series) -> list[tuple[str, str]]:
    """Pairs of a column and the unit that its heading gives, in each header of the file."""
    stated = []
    for heading in [*table.headings(), *table.cells[is_heading].to_numpy().ravel()]:
        name = standard_name(heading)
        if name in NOON_WEATHER:
            ending = re.search(unit_ending(name), column_name(heading))
            stated.append((name, unit_of(heading) or (ending[0] if ending else "")))
    return stated


def _units_in_cells(unit_rows: pd.DataFrame, days: pd.DataFrame) -> list[tuple[str, str]]:
    """Pairs of a column and a unit, from a row of units or a column such as `wind_unit`."""
    stated = [(str(name), unit) for name, column in unit_rows.items() for unit in column]
    for heading, column in days.items():
        if measure := re.fullmatch(r"(.+?)_?(units?|uom)", str(heading)):
            stated += [(standard_name(measure[1]), unit) for unit in column.unique()]
    is_blank = cells.is_blank(pd.Series([unit for _, unit in stated], dtype="str"))
    return list(compress(stated, ~is_blank))


def _unit_column(days: pd.DataFrame) -> dict[int, str]:
    """By line, the values of any column called `unit` or `units`, which may be of anything."""
    units = days.loc[:, days.columns.isin(["unit", "units"])].drop_duplicates()
    return {int(str(number)): ",".join(row) for number, row in units.iterrows() if len(row)}


def _other_lines(source: str, header: str, days: pd.Index) -> dict[int, str]:
    """By number, the lines that are no header and no usable day, such as titles and footnotes."""
    lines = enumerate(map(str.strip, io.StringIO(source, newline="")), 1)
    return {number: line for number, line in lines if number not in days and line != header.strip()}


def _with_standard_names(
    path: Path, lines: pd.DataFrame, ranges: dict[str, Bounds]
) -> pd.DataFrame:
    # Beside `date` or `station`, a column called `time` or `region` is something else.
    exact = {"date", "station"}.intersection(lines.columns)
    named = lines.rename(columns=lambda h: h if _NAMES.get(h) in exact else standard_name(h))
    for name in named.columns[named.columns.duplicated()]:
        if name in ranges:
            raise InputError(f"{path} has two columns that stand for {name}. Remove one.")
    if "day" in named and named["day"].str.lower().isin(_WORDS["weekday"]).any():
        named = named.rename(columns={"day": "weekday"})
    return named


def _causes_to_skip(parsed: pd.DataFrame, text: pd.DataFrame, needed: Sequence[str]) -> pd.Series:
    """A message for each line on which the date or a needed value could not be read."""
    # Of the needed columns, only weather and latitudes count if none of their cells can be read.
    essential = list(NOON_WEATHER)
    if "latitude" in text and not cells.is_blank(text["latitude"]).all():
        essential.append("latitude")
    checked = [
        name
        for name in parsed.columns
        if name in (*needed, "date") and (name in essential or parsed[name].notna().any())
    ]
    unread = parsed[checked].isna()
    bad = unread[unread.any(axis=1)]
    causes = []
    if len(bad):
        for line, name in bad.idxmax(axis=1).items():
            cell = str(text.at[line, name])
            is_projected = str(name) == "latitude" and re.match(PROJECTED, cell)
            hint = f": {NOT_DEGREES}" if is_projected else ""
            causes.append(f"{name} can't be {excerpt(cell)}{hint}")
    return pd.Series(causes, bad.index, dtype="str")


def _days(path: Path, text: pd.DataFrame, is_needed: bool) -> pd.Series:
    if "date" not in text or text.empty:
        return pd.Series(dtype=float)
    # Some stations end their day at 24:00.
    written = text["date"].str.replace(r"([T ])24:00", r"\g<1>23:59", regex=True)
    dates = read_dates(written, lambda line: f"{path}, line {line}")
    # The day is the station's own, whatever time and zone come after it.
    day = dates["day"]
    evening = np.where(dates["offset"] == 0, _EVENING_MINUTE_IN_UTC, _EVENING_MINUTE)
    may_be_midnight = (dates["minute"] >= evening) & (dates["minute"] % 15 == 0)
    if is_needed and day.notna().any() and may_be_midnight[day.notna()].all():
        line = day.index[may_be_midnight][0]
        raise InputError(
            f"{path}, line {line}: {excerpt(text['date'][line])} may be the next day's midnight, "
            "seen from another time zone. Save the station's own dates as YYYY-MM-DD."
        )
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


def _numbers(
    name: str, column: pd.Series, unit: str, bounds: Bounds, decimal_comma: bool | None
) -> pd.Series:
    words = column.str.lower().str.replace(r"[\s_]+", " ", regex=True).map(_WORDS.get(name, {}))
    bare = column.str.replace(unit_ending(name), "", regex=True) if name in NOON_WEATHER else column
    if name == "latitude":
        number = cells.degrees(column, "ns", unit)
    elif decimal_comma is None:
        number = cells.decimals(bare)
    else:
        number = cells.numbers(bare, decimal_comma)
    number = words.astype(float).fillna(number)
    return number.where(number.between(*bounds) & np.isfinite(number))
