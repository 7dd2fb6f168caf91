"""Restore what a FIRMS table lost: the UTC date after a time zone, and day or night."""

import numpy as np
import pandas as pd

from firesift.connectors.files.tables import TextTable, excerpt
from firesift.core.errors import InputError
from firesift.core.schema import MINUTES_PER_DAY
from firesift.core.sun import sun_elevation

# Midnight shows between these times from zones on both sides of the date line.
_UNCLEAR_MINUTES = 10 * 60, 14 * 60
_ZONE_STEP_MINUTES = 15


def utc_days(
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
