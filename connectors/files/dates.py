"""Turn text cells into dates and times. A cell that can't be read becomes null."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from dateutil import parser

from firesift.connectors.files.cells import decimals
from firesift.core.errors import InputError
from firesift.core.schema import day_number

_EXCEL_EPOCH = datetime.fromisoformat("1899-12-30")
_YEAR_LAST = re.compile(r"(\d\d?)([/. -]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?(,?[ T]+\d\d?:\d\d.*)?")
# dateutil would guess the order of any other date.
_PLAIN_ORDER = re.compile(r"^(19|20)\d\d(\D|\d{4})|JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC")
# dateutil turns the sign of `GMT+3` round, and can't read a zone's name after its offset.
_ZONE_WORDS = re.compile(r"(GMT|UTC)(?=[+-]\d)|(?<=[+-]\d{4}) [A-Z]{3,5}$| ?[(\[].*[)\]]$")
# A spreadsheet's time of day can come with the day from which it counts.
_CLOCK = re.compile(
    r"(?:(?:1899-12-3[01]|1900-01-0[01])[t ])?"
    r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(am|pm|z|utc)?"
)
# Seconds since 1970, or thousandths of them down to nanoseconds, from the year 2000. It leaves out
# what can be a packed date, as `2025081311` and `202508131105` can.
_EPOCH = re.compile(r"(?!(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d$)(9\d{8}|[1-3]\d{9})(\d{3}){0,3}")
# A time of day, with any date before it and any zone after it.
TIME_OF_DAY = (
    r"(?i)^(?P<date>.{0,40}?)[T ,]{0,3}(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|"
    r"(?P<offset_hours>[+-]\d\d):?(?P<offset_minutes>\d\d)?)?$"
)


class _Stamp(NamedTuple):
    day: float = np.nan
    minute: float = np.nan
    offset: float = np.nan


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


def minute_of_day(cell: str, decimal_comma: bool) -> int | None:
    """Read `39`, `0039`, `39.0`, `00:39`, `12:39:00 AM`, `1,105` or Excel's fraction of a day."""
    thousands = r"[. ]" if decimal_comma else r"[, ]"
    if grouped := re.fullmatch(rf"([12]){thousands}(\d{{3}})", cell):
        hour, minute = divmod(int(grouped[1] + grouped[2]), 100)
    elif packed := re.fullmatch(r"(\d{1,4})([.,]0*)?", cell):
        hour, minute = divmod(int(packed[1]), 100)
    elif re.fullmatch(r"0?[.,]\d+|\d[.,]\d+e-0?[1-4]", cell):
        minutes = float(cell.replace(",", ".")) * 1440
        if abs(minutes - round(minutes)) > 0.1:  # too few decimals were saved to tell the minute
            return None
        hour, minute = divmod(round(minutes), 60)
    elif clock := _CLOCK.fullmatch(cell):
        hour, minute, seconds, half = int(clock[1]), int(clock[2]), clock[3], clock[4]
        if half in ("am", "pm") and hour <= 12:
            hour %= 12
            if half == "pm":
                hour += 12
        if minute < 60 and float(seconds or 0) > 59:  # a fraction of a day that fell just short
            hour, minute = divmod(hour * 60 + minute + 1, 60)
    else:
        return None
    return hour * 60 + minute if hour < 24 and minute < 60 else None


def read_dates(
    cells: pd.Series, place: Callable[[int], str], column: Callable[[], pd.Series] | None = None
) -> pd.DataFrame:
    """Each date as it is written: its `day` since 1970, and its `minute` of that day.

    `offset` is its zone's from UTC in minutes, or null if it gives none.
    `place` names a row, for the message on an ambiguous date. `column` gives the whole of which
    these cells are a part, and is called only if need be.
    """
    codes, distinct = pd.factorize(cells.fillna(""))
    texts = [_tidy(cell) for cell in distinct]
    day_first = False
    if any(map(_YEAR_LAST.fullmatch, texts)):
        day_first = _is_day_first(column() if column else cells, place)
    stamps = [_stamp(text, day_first) for text in texts]
    table = pd.DataFrame(stamps, columns=list(_Stamp._fields), dtype=np.float64)
    return table.take(codes).set_axis(cells.index)


def _tidy(cell: str) -> str:
    return _ZONE_WORDS.sub("", " ".join(cell[:100].upper().split()))


def _is_day_first(cells: pd.Series, place: Callable[[int], str]) -> bool:
    """Decide from the whole column whether 03/04/2024 is in April."""
    seen_day_first = seen_month_first = False
    first_ambiguous = None
    # Dates such as 25-08-14, by the numbers at their two ends.
    short_dates: dict[tuple[int, int], str] = {}
    for number, cell in cells.dropna().drop_duplicates().items():
        parts = _YEAR_LAST.fullmatch(_tidy(cell))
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


def _stamp(text: str, day_first: bool) -> _Stamp:
    try:
        moment = _moment(text, day_first)
        offset = moment.utcoffset()
    except (ValueError, OverflowError):
        return _Stamp()
    return _Stamp(
        day=day_number(moment.date()),
        minute=moment.hour * 60 + moment.minute,
        offset=np.nan if offset is None else offset / timedelta(minutes=1),
    )


def _epoch_seconds(text: str) -> int | None:
    """A time since 1970, as pandas and ArcGIS write it, also as a decimal or with an exponent."""
    # A spreadsheet's `1.78558E+12` has lost its hours, and is not read.
    if re.fullmatch(r"\d[.,]\d{7,}E\+?\d\d?", text):
        text = f"{float(text.replace(',', '.')):.0f}"
    digits = re.sub(r"[.,]\d*$", "", text)
    if re.fullmatch(r"[3-9]\d{11}", digits):  # weather goes back before 2000
        return int(digits) // 1000
    found = _EPOCH.fullmatch(digits)
    return int(found[3]) if found else None


def _moment(text: str, day_first: bool) -> datetime:
    if serial := re.fullmatch(r"\d{5}([.,]\d*)?", text):
        return _EXCEL_EPOCH + timedelta(minutes=round(float(serial[0].replace(",", ".")) * 1440))
    if seconds := _epoch_seconds(text):
        return datetime.fromtimestamp(seconds, UTC)
    if parts := _YEAR_LAST.fullmatch(text):
        day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
        if int(month) > 12:
            raise ValueError(text)
        text = f"{_full_year(parts[4])}-{month}-{day}{parts[5] or ''}"
    if not _PLAIN_ORDER.search(text):
        raise ValueError(text)
    # dateutil fills a missing part from its default, so a whole date is one that ignores it.
    one, other = (
        parser.parse(text, default=datetime.fromisoformat(default), tzinfos=_offset_only)
        for default in ("2001-01-01", "2003-03-03")
    )
    if one != other:
        raise ValueError(text)
    return one


def _offset_only(name: str | None, seconds: int | None) -> int | None:
    """A zone's name alone, such as `CST` or `IST`, stands for several zones, and counts as none."""
    return seconds
