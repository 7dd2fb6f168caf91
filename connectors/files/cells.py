"""Turn text cells into numbers, dates and times. A cell that can't be read becomes null."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from dateutil import parser

from firesift.core.errors import InputError
from firesift.core.schema import day_number

_BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"]
_EXCEL_EPOCH = date(1899, 12, 30)
_MIDNIGHT = r"[T ]0?0:00(:00(\.0+)?)? ?(Z|UTC|\+00(:?00)?)?$| 12:00(:00)? AM$"
_YEAR_LAST = re.compile(r"(\d\d?)([/. -]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?(,? +\d\d?:\d\d.*)?")
# dateutil would guess the order of any other date.
_PLAIN_ORDER = re.compile(r"^(19|20)\d\d(\D|\d{4})|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_ANGLE = re.compile(
    r"([nsew+-]?) ?(\d{1,3}(?:\.\d+)?) ?[°º˚]?"
    r"(?:(?<=[°º˚ ]) ?([0-5]?\d(?:\.\d+)?) ?['\u2032\u2019]?"
    r"(?:(?<=['\u2032\u2019 ]) ?([0-5]?\d(?:\.\d+)?) ?(?:[\"\u2033\u201d]|'')?)?)? ?([nsew]?)"
)
# A spreadsheet's time of day can come with the day from which it counts.
_CLOCK = re.compile(
    r"(?:(?:1899-12-3[01]|1900-01-0[01])[t ])?(\d{1,2}):(\d\d)(?::\d\d(?:\.\d+)?)? ?(am|pm|z|utc)?"
)
_SERIAL = re.compile(r"(\d{5})(?:[.,](\d*))?")
# A time of day, with any date before it and any zone after it.
TIME_OF_DAY = (
    r"(?i)^(?P<date>.{0,40}?)[T ,]{0,3}(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|"
    r"(?P<offset_hours>[+-]\d\d):?(?P<offset_minutes>\d\d)?)?$"
)


def is_blank(cells: pd.Series) -> pd.Series:
    return cells.fillna("").str.strip().str.lower().isin(_BLANKS)


def each_distinct(cells: pd.Series, read: Callable[[str], object], dtype: Any) -> pd.Series:
    """Read each distinct cell once, stripped and in lower case."""
    codes, distinct = pd.factorize(cells.fillna(""))
    values: pd.Series = pd.Series([read(cell.strip().lower()) for cell in distinct], dtype=dtype)
    return values.take(codes).set_axis(cells.index)


def _plain(cells: pd.Series) -> pd.Series:
    return pd.Series(pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False), cells.index)


def numbers(cells: pd.Series, decimal_comma: bool) -> pd.Series:
    """Read numbers. With `decimal_comma`, `1.234` is over a thousand; without it, `1,234` is."""
    with suppress(pa.ArrowInvalid):
        if not decimal_comma:
            return _plain(cells)
    text = cells.str.strip().str.replace("−", "-")
    # A thousands separator is followed by three digits, so `1 30.5` is no number.
    for group, point in (
        ("[ \u00a0\u202f'\u2019]", r"([.,]\d+)?"),
        (r"\.", r"(,\d+)?" if decimal_comma else r",\d+"),
        (",", r"\.\d+" if decimal_comma else r"(\.\d+)?"),
    ):
        grouped = text.str.fullmatch(rf"-?[1-9]\d{{0,2}}({group}\d{{3}})+{point}")
        if grouped.any():
            text = text.mask(grouped, text.str.replace(group, "", regex=True))
    text = text.str.replace(",", ".")
    readable = text.where(text.str.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"))
    return readable.astype(np.float64)


def decimals(cells: pd.Series) -> pd.Series:
    """Numbers without thousands, in which a comma can only be the decimal sign."""
    with suppress(pa.ArrowInvalid):
        return _plain(cells)
    return numbers(cells.str.replace(",", "."), False)


def degrees(cells: pd.Series, sides: str) -> pd.Series:
    """Read angles such as `-38.5`, `38.5°S` and `S 38° 30' 0"`. `sides` is `ns` or `ew`."""

    def read(cell: str) -> float | None:
        if not (found := _ANGLE.fullmatch(cell.replace(",", ".").replace("−", "-"))):
            return None
        before, *parts, after = found.groups()
        sign = {"": 1, "+": 1, "-": -1, sides[0]: 1, sides[1]: -1}.get(before + after)
        parts = [part for part in parts if part]
        if not sign or "." in "".join(parts[:-1]):
            return None
        return sign * sum(float(part) / 60**n for n, part in enumerate(parts))

    plain = decimals(cells)
    if plain.notna().all():
        return plain
    return plain.fillna(each_distinct(cells.where(plain.isna()), read, np.float64))


def seconds_of_day(parts: pd.DataFrame) -> pd.Series:
    """Seconds after midnight from the groups of `TIME_OF_DAY`, less any offset from UTC."""
    hour, minute = decimals(parts["hour"]), decimals(parts["minute"])
    second = decimals(parts["second"]).fillna(0)
    half = parts["half"].str.lower()
    hour = hour.mask(half.notna(), hour % 12)
    hour = hour.mask(half == "pm", hour + 12)
    offset_hours = decimals(parts["offset_hours"]).fillna(0)
    offset_minutes = decimals(parts["offset_minutes"]).fillna(0)
    offset = offset_hours * 60 + np.copysign(offset_minutes, offset_hours)
    return pd.Series((hour * 60 + minute - offset) * 60 + second)


def minute_of_day(cell: str) -> int | None:
    """Read `39`, `0039`, `39.0`, `00:39`, `12:39:00 AM` or Excel's fraction of a day."""
    if packed := re.fullmatch(r"(\d{1,4})([.,]0*)?", cell):
        hour, minute = divmod(int(packed[1]), 100)
    elif re.fullmatch(r"0?[.,]\d+|\d[.,]\d+e-0?[1-4]", cell):
        minutes = float(cell.replace(",", ".")) * 1440
        if abs(minutes - round(minutes)) > 0.1:  # too few decimals were saved to tell the minute
            return None
        hour, minute = divmod(round(minutes), 60)
    elif clock := _CLOCK.fullmatch(cell):
        hour, minute = int(clock[1]), int(clock[2])
        if clock[3] in ("am", "pm") and hour <= 12:
            hour %= 12
            if clock[3] == "pm":
                hour += 12
    else:
        return None
    return hour * 60 + minute if hour < 24 and minute < 60 else None


def minute_in_date(cell: str) -> int | None:
    """The time of day that a date carries, on the day that `day_numbers` reads."""
    if re.fullmatch(r"\d{12,13}", cell):
        return int(cell) // 60_000 % 1440
    if serial := _SERIAL.fullmatch(cell):
        return round(float(f"0.{serial[2] or 0}") * 1440)
    if ":" not in cell:
        return None
    try:
        if parts := _YEAR_LAST.fullmatch(cell):
            moment = parser.parse((parts[5] or "").strip(", "), ignoretz=True)
        else:
            moment = parser.parse(cell.upper(), default=datetime(2001, 1, 1, tzinfo=UTC))
            moment = moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return moment.hour * 60 + moment.minute


def day_numbers(
    cells: pd.Series, place: Callable[[int], str], column: Callable[[], pd.Series] | None = None
) -> pd.Series:
    """Read dates as days since 1970. `place` names a row, for the message on an ambiguous one.

    `column` gives the whole of which these cells are a part, and is called only if need be.
    """
    day_first = False
    if any(_YEAR_LAST.fullmatch(_without_midnight(cell)) for cell in cells.dropna().unique()):
        day_first = _is_day_first(column() if column else cells, place)

    def read(cell: str) -> int | None:
        try:
            return day_number(_date(_without_midnight(cell), day_first))
        except (ValueError, OverflowError):
            return None

    return each_distinct(cells, read, np.float64)


def _without_midnight(cell: str) -> str:
    return re.sub(_MIDNIGHT, "", cell.strip(), flags=re.IGNORECASE)


def _is_day_first(cells: pd.Series, place: Callable[[int], str]) -> bool:
    """Decide from the whole column whether 03/04/2024 is in April."""
    seen_day_first = seen_month_first = False
    first_ambiguous = None
    # Dates such as 25-08-14, by the numbers at their two ends.
    short_dates: dict[tuple[int, int], str] = {}
    for number, cell in cells.dropna().drop_duplicates().items():
        parts = _YEAR_LAST.fullmatch(_without_midnight(cell))
        if not parts:
            continue
        first, separator, second, year = int(parts[1]), parts[2], int(parts[3]), parts[4]
        described = f"{place(int(str(number)))}: the date {cell!r}"
        if separator == "-" and len(parts[1]) == len(year) == 2:
            short_dates[first, int(year)] = described
        if first != second and first_ambiguous is None:
            first_ambiguous = described
        if separator == "." or first > 12 >= second:
            seen_day_first = True
        elif second > 12 >= first:
            seen_month_first = True
    # Sweden's 25-08-14 is the Netherlands' 14-08-25. The end that varies more is the day.
    starts = {start for start, _ in short_dates}
    ends = {end for _, end in short_dates}
    if short_dates and max(ends) <= 31 and len(starts) <= len(ends):
        example = next(iter(short_dates.values()))
        raise InputError(f"{example} could start with its year. Save the dates as YYYY-MM-DD.")
    if first_ambiguous and seen_day_first == seen_month_first:
        raise InputError(
            f"{first_ambiguous} could be day first or month first, "
            "and the other rows don't settle it. Save the dates as YYYY-MM-DD."
        )
    return seen_day_first


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 4:
        return year
    return 2000 + year if year < 69 else 1900 + year


def _date(cell: str, day_first: bool) -> date:
    if parts := _YEAR_LAST.fullmatch(cell):
        day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
        return date(_full_year(parts[4]), int(month), int(day))
    if serial := _SERIAL.fullmatch(cell):
        return _EXCEL_EPOCH + timedelta(days=int(serial[1]))
    if re.fullmatch(r"\d{12,13}", cell):  # pandas and ArcGIS write milliseconds since 1970
        return datetime.fromtimestamp(int(cell) / 1000, UTC).date()
    if not _PLAIN_ORDER.search(cell):
        raise ValueError(cell)
    # dateutil fills a missing part from its default, so a whole date is one that ignores it.
    one = parser.parse(cell.upper(), default=datetime(2001, 1, 1, tzinfo=UTC))
    other = parser.parse(cell.upper(), default=datetime(2003, 3, 3, tzinfo=UTC))
    if one != other:
        raise ValueError(cell)
    return one.astimezone(UTC).date()
