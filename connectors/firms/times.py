"""Restore what a FIRMS table lost: the UTC date after a time zone, and day or night."""

import numpy as np
import pandas as pd

from firesift.connectors.files import cells
from firesift.connectors.files.tables import TextTable, excerpt
from firesift.core.errors import InputError

# Midnight shows between these times from zones on both sides of the date line.
_UNCLEAR_MINUTES = 10 * 60, 14 * 60
_ZONE_STEP_MINUTES = 15


def days_lost_to_a_zone(table: TextTable, dates: pd.Series, acq_minute: pd.Series) -> pd.Series:
    """1 for each date that a time zone moved to the evening before, and 0 for the others.

    A date's time of day is harmless if it is midnight or the detection's own.
    """
    clock = cells.each_distinct(dates, cells.minute_in_date, np.float64)
    timed = (clock > 0) & acq_minute.notna()
    if not (timed & (clock != acq_minute)).any():
        return pd.Series(0, dates.index)
    unclear = timed & ((clock % _ZONE_STEP_MINUTES != 0) | clock.between(*_UNCLEAR_MINUTES))
    if (acq_minute[timed] % _ZONE_STEP_MINUTES == 0).all():  # they may be local times of the rows
        unclear = timed
    if unclear.any():
        row = int(unclear.index[unclear][0])
        raise InputError(
            f"{table.name}, {table.unit} {row}: the date {excerpt(dates[row])} has a time that "
            "is not its acq_time, so a time zone may have moved it by a day. "
            "Save the UTC dates as YYYY-MM-DD."
        )
    return (clock > _UNCLEAR_MINUTES[1]).astype(int)


def day_or_night(rows: pd.DataFrame) -> pd.Series:
    """`D` where the sun was above the horizon at `acquired_at`, and otherwise `N`."""
    when = rows["acquired_at"].dt
    declination = np.radians(-23.44) * np.cos(2 * np.pi * (when.day_of_year + 10) / 365.25)
    hour_angle = np.radians(15 * (when.hour + when.minute / 60 - 12) + rows["longitude"])
    latitude = np.radians(rows["latitude"])
    height = np.sin(latitude) * np.sin(declination)
    height += np.cos(latitude) * np.cos(declination) * np.cos(hour_angle)
    return pd.Series(np.where(height > 0, "D", "N"), rows.index)
