"""Restore what a FIRMS table lost: the UTC date after a time zone, and day or night."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from firesift.connectors.files.cells import each_distinct
from firesift.connectors.files.dates import minute_of_day, read_dates
from firesift.connectors.files.tables import TextTable, excerpt
from firesift.core.errors import InputError
from firesift.core.schema import MINUTES_PER_DAY
from firesift.core.sun import sun_elevation

# Midnight shows between these times from zones on both sides of the date line.
_UNCLEAR_MINUTES = 10 * 60, 14 * 60
_ZONE_STEP_MINUTES = 15
_WHOLE_MOMENT = r"\d{9}|\d[Ee]\+?\d|\d[T ]+\d\d?:\d\d"


def day_and_minute(
    table: TextTable, text: pd.DataFrame, all_dates: Callable[[], pd.Series], decimal_comma: bool
) -> tuple[pd.Series, pd.Series]:
    """Each detection's day since 1970 and its minute, in UTC, from `acq_date` and `acq_time`."""

    def place(number: int) -> str:
        return f"{table.name}, {table.unit} {number}"

    dates = read_dates(text["acq_date"], place, all_dates)
    read = partial(minute_of_day, decimal_comma=decimal_comma)
    minute = each_distinct(text["acq_time"], read, np.float64)
    day = _utc_days(table, text["acq_date"], dates, minute)
    if minute.notna().all():
        return day, minute
    # ArcGIS keeps the time as a whole moment, in milliseconds since 1970 or with its date.
    unread = text["acq_time"][minute.isna()]
    moments = read_dates(unread[unread.str.contains(_WHOLE_MOMENT)], place).reindex(day.index)
    in_utc = moments["day"] * MINUTES_PER_DAY + moments["minute"] - moments["offset"].fillna(0)
    # Without a zone it may be local, unless the date beside it went through no zone.
    is_plain = (dates["minute"] == 0) & (dates["offset"].fillna(0) == 0) & (moments["day"] == day)
    fits = (moments["offset"].notna() & ((moments["day"] - day).abs() <= 1)) | is_plain
    return day.mask(fits, in_utc // MINUTES_PER_DAY), minute.mask(fits, in_utc % MINUTES_PER_DAY)


def has_times(dates: pd.Series) -> bool:
    """Whether dates are whole moments in a known zone, and not midnights seen from another."""
    distinct = dates.drop_duplicates()
    moments = read_dates(distinct[distinct.str.contains(_WHOLE_MOMENT)], str)
    return bool((moments["offset"].notna() & (moments["minute"] % _ZONE_STEP_MINUTES > 0)).any())


def _utc_days(
    table: TextTable, text: pd.Series, dates: pd.DataFrame, acq_minute: pd.Series
) -> pd.Series:
    """Each detection's UTC day since 1970. `dates` is what `read_dates` made of `text`.

    A date's time of day is either the detection's own, or a midnight seen from another zone.
    """
    in_utc = dates["minute"] - dates["offset"].fillna(0)
    if not in_utc.any():
        return dates["day"]
    day, clock = dates["day"] + in_utc // MINUTES_PER_DAY, in_utc % MINUTES_PER_DAY
    timed = (clock > 0) & acq_minute.notna()
    if (clock == acq_minute)[timed].all():
        return day
    is_local_midnight = dates["minute"] == 0
    timed &= ~is_local_midnight
    unclear = timed & ((clock % _ZONE_STEP_MINUTES != 0) | clock.between(*_UNCLEAR_MINUTES))
    if (acq_minute[timed] % _ZONE_STEP_MINUTES == 0).all():  # they may be local times of the rows
        unclear = timed
    if unclear.any():
        row = int(unclear.index[unclear][0])
        raise InputError(
            f"{table.name}, {table.unit} {row}: the date {excerpt(text[row])} has a time that "
            "is not its acq_time, so a time zone may have moved it by a day. "
            "Save the UTC dates as YYYY-MM-DD."
        )
    nearest_midnight = day.mask(clock > _UNCLEAR_MINUTES[1], day + 1)
    return nearest_midnight.mask(is_local_midnight, dates["day"])


def day_or_night(rows: pd.DataFrame) -> pd.Series:
    """`D` where the sun was above the horizon at `acquired_at`, and otherwise `N`."""
    return pd.Series(np.where(sun_elevation(rows) > 0, "D", "N"), rows.index)
