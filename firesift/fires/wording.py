"""Directions, times and sizes as people say them."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from firesift.core.fires import Status

COMPASS_POINTS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
STATUS_WORDS = {
    Status.BURNING: "burning",
    Status.DISMISSED: "withdrawn",
    Status.NO_LONGER_SEEN: "no longer seen",
    Status.NOT_WATCHED: "not watched",
    Status.STILL_HOT: "still hot",
    Status.BEYOND_REGION: "may have left your region",
    Status.NOT_CONFIRMED: "not confirmed",
}
_AREA_UNITS = {"km2": (1, "km²"), "hectares": (100, "ha"), "acres": (247.105, "acres")}
_LONG_AGO = timedelta(days=90)
_WORDS = {"N": "north", "E": "east", "S": "south", "W": "west"}


def compass(degrees: float) -> str:
    """Such as `south-east`."""
    return "-".join(_WORDS[letter] for letter in COMPASS_POINTS[round(degrees / 45) % 8])


def local_time(moment: datetime, time_zone: str | None, now: datetime) -> str:
    """Such as `03:12 local time on 3 Aug`, with the year if it is long ago.

    Where the zone is not known, it is in UTC.
    """
    try:
        zone, label = ZoneInfo(str(time_zone)), "local time"
    except ZoneInfoNotFoundError:
        zone, label = ZoneInfo("UTC"), "UTC"
    local = moment.astimezone(zone)
    year = f" {local.year}" if abs(now - moment) > _LONG_AGO else ""
    return f"{local:%H:%M} {label} on {local.day} {local:%b}{year}"


def one_line(text: object, length: int = 80) -> str:
    """Users' text without line breaks or control characters, and cut to a length."""
    words = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return words if len(words) <= length else f"{words[: length - 1]}…"


def listed_by_fire(event_ids: Iterable[str], texts: Iterable[str]) -> dict[str, str]:
    """Each fire's texts, separated by semicolons."""
    by_fire: dict[str, list[str]] = {}
    for event_id, text in zip(event_ids, texts, strict=True):
        by_fire.setdefault(event_id, []).append(text)
    return {event_id: "; ".join(listed) for event_id, listed in by_fire.items()}


def with_distance(name: str, km: float, remark: str = "") -> str:
    """Such as `Pátra (1.2 km)` or `Pátra (reached)`."""
    return f"{name} ({distance_text(km)}{remark})" if km else f"{name} (reached)"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def area_text(km2: float, unit: str = "km2") -> str:
    """Such as `0.4 km²`, `95 km²` or `9,500 ha`."""
    per_km2, sign = _AREA_UNITS[unit]
    return f"{_rounded(km2 * per_km2)} {sign}"


def distance_text(km: float) -> str:
    """Such as `1.2 km` or `14 km`."""
    return f"{_rounded(km)} km"


def _rounded(value: float) -> str:
    if 0 < value < 0.05:
        return "under 0.1"
    return f"{value:.1f}" if value < 9.95 else f"{value:,.0f}"
