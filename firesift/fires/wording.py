"""Directions, times and sizes as people say them."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

COMPASS_POINTS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
_WORDS = {"N": "north", "E": "east", "S": "south", "W": "west"}


def compass(degrees: float) -> str:
    """Such as `south-east`."""
    return "-".join(_WORDS[letter] for letter in COMPASS_POINTS[round(degrees / 45) % 8])


def local_time(moment: datetime, time_zone: str | None) -> str:
    """Such as `03:12 local time on 3 Aug`, or in UTC where the zone is not known."""
    try:
        zone, label = ZoneInfo(str(time_zone)), "local time"
    except ZoneInfoNotFoundError:
        zone, label = ZoneInfo("UTC"), "UTC"
    local = moment.astimezone(zone)
    return f"{local:%H:%M} {label} on {local.day} {local:%b}"


def area_text(km2: float) -> str:
    """Such as `0.4 km²` or `95 km²`."""
    return f"{_rounded(km2)} km²"


def distance_text(km: float) -> str:
    """Such as `1.2 km` or `14 km`."""
    return f"{_rounded(km)} km"


def _rounded(value: float) -> str:
    if 0 < value < 0.05:
        return "under 0.1"
    return f"{value:.1f}" if value < 9.95 else f"{value:,.0f}"
