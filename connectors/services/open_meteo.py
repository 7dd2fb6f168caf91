"""Open-Meteo's hourly weather. Missing values come as null, with status 200, and stay missing.

Hours are asked for in UTC and made into local days by the caller: given a named time zone, the
service applies today's offset to the whole range.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from firesift.connectors.services.http import Http, Reply
from firesift.core.coverage import DayRange
from firesift.core.errors import RefusedKeyError, ServiceError, TransientError
from firesift.core.settings import Settings

FREE_LIMITS = {"minute": 600, "hour": 5_000, "day": 10_000, "month": 300_000}
_WINDOWS = {b"Minutely": "minute", b"Hourly": "hour", b"Daily": "day", b"Monthly": "month"}
Hours = dict[str, NDArray[np.float64]]


@dataclass(frozen=True)
class Place:
    longitude: float
    latitude: float
    days: DayRange


class WeatherQuotaError(ServiceError):
    def __init__(self, window: str) -> None:
        super().__init__(f"Open-Meteo's quota for this {window} is used up")
        self.window = window


def cost(places: Sequence[Place], variables: int) -> float:
    """The number of calls that Open-Meteo counts a request as. Batching places saves nothing."""
    return sum(max(1, variables / 10 * max(1, len(place.days) / 14)) for place in places)


def days_in_one_call(variables: int) -> int:
    """The most days that count as one call, which covers 10 variables for 14 days."""
    return 10 * 14 // variables


class OpenMeteo:
    def __init__(self, settings: Settings, url: str) -> None:
        host = urlsplit(url).hostname or ""
        public = host.endswith(".open-meteo.com") and not host.startswith("customer-")
        key = settings.weather_key
        self._url = url.replace("://", "://customer-", 1) if public and key else url
        self._headers = {"X-Api-Key": key.get_secret_value()} if key else {}
        self._http = Http(settings, key)
        use_free_limits = settings.weather_free_limits
        if use_free_limits is None:
            use_free_limits = public and not key
        self.limits = FREE_LIMITS if use_free_limits else {}

    def hourly(
        self, places: Sequence[Place], variables: Sequence[str], book: Callable[[float], None]
    ) -> list[Hours]:
        """Each place's values from 00:00 UTC of its first day.

        `book` is called with the quota cost before every attempt.
        """
        query = {
            "latitude": ",".join(f"{place.latitude:.4f}" for place in places),
            "longitude": ",".join(f"{place.longitude:.4f}" for place in places),
            "start_date": ",".join(str(place.days.first) for place in places),
            "end_date": ",".join(str(place.days.last) for place in places),
            "hourly": ",".join(variables),
            "timezone": "GMT",
        }

        def attempt() -> list[Hours]:
            book(cost(places, len(variables)))
            # Without redirects, so that the key goes to no other host.
            reply = self._http.send(
                "Open-Meteo", self._url, params=query, headers=self._headers, allow_redirects=False
            )
            return _hours(reply, places, variables)

        return self._http.retrying(attempt)


def _hours(reply: Reply, places: Sequence[Place], variables: Sequence[str]) -> list[Hours]:
    if reply.status == 429:
        for word, window in _WINDOWS.items():
            if word in reply.content:
                raise WeatherQuotaError(window)
    if reply.status in (401, 403) or (reply.status == 400 and b"API key" in reply.content):
        raise RefusedKeyError(f"{reply.error()}. Check the setting weather_key.")
    try:
        results = json.loads(reply.body())
        # Results are matched by position: their coordinates are those of the service's grid.
        if not isinstance(results, list):
            results = [results]
        series = [result["hourly"] for result in results]
        for place, hours in zip(places, series, strict=True):
            lengths = {len(hours[name]) for name in variables}
            if hours["time"][0] != f"{place.days.first}T00:00" or lengths != {24 * len(place.days)}:
                raise ValueError
        return [{name: np.array(hours[name], float) for name in variables} for hours in series]
    except (ValueError, LookupError, TypeError):
        raise TransientError(f"{reply.error()} is not the weather that was asked for") from None
