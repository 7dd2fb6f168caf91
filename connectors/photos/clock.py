"""Cameras keep local time, and most don't say whose."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
from tzfpy import get_tz


def zone_at(longitude: float, latitude: float) -> ZoneInfo:
    return ZoneInfo(get_tz(longitude, latitude) or "UTC")


def from_camera_time(
    moment: datetime, zone: ZoneInfo | None, longitude: float, latitude: float
) -> datetime:
    """Convert a camera's time to UTC.

    The zone is the first known of: the time's own, `zone`, that of the place, and this machine's.
    """
    if not (moment.tzinfo or zone or np.isnan(longitude)):
        zone = zone_at(longitude, latitude)
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
