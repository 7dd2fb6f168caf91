"""A stand-in for Open-Meteo, with invented weather, that counts quota as the service does."""

import json
from collections.abc import Callable
from datetime import UTC, date, datetime

import numpy as np
from numpy.typing import NDArray

from firesift.demo.server import Request, Response, StandIn

UNITS = {
    "temperature_2m": "°C",
    "relative_humidity_2m": "%",
    "precipitation": "mm",
    "wind_speed_10m": "km/h",
    "wind_gusts_10m": "km/h",
    "wind_direction_10m": "°",
}


def invented(
    name: str, longitude: float, latitude: float, hours: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Hot dry summers and warm afternoons. `hours` count from 1970."""
    summer = np.cos(2 * np.pi * (hours / 24 - 205) / 365.25)
    afternoon = np.cos(2 * np.pi * (hours + longitude / 15 - 15) / 24)
    spell = np.sin(hours / 37 + longitude * 1.3) * np.cos(hours / 91 + latitude * 2.1)
    wind = 13 + 4 * afternoon + 8 * np.sin(hours / 53 + latitude * 3)
    values = {
        "temperature_2m": 56 - latitude + 10 * summer + 5 * afternoon - 3 * spell,
        "relative_humidity_2m": np.round(58 - 14 * summer - 14 * afternoon + 13 * spell),
        "precipitation": np.maximum(spell - 0.6 - 0.33 * summer, 0) * 3,
        "wind_speed_10m": wind,
        "wind_gusts_10m": 1.7 * wind,
        "wind_direction_10m": np.round(20 + 110 * spell + 25 * afternoon) % 360,
    }
    return np.asarray(np.round(values[name], 1))


def refusal(reason: str, status: int = 400) -> Response:
    return Response(json.dumps({"error": True, "reason": reason}).encode(), status)


class WeatherStandIn(StandIn):
    def __init__(self) -> None:
        super().__init__()
        self.calls = 0.0
        self.daily_limit = float("inf")
        self.values: Callable[..., NDArray[np.float64]] = invented

    def settings(self) -> dict[str, str]:
        return {"weather_url": f"{self.url}/v1/archive", "forecast_url": f"{self.url}/v1/forecast"}

    def respond(self, request: Request) -> Response:
        if self.calls >= self.daily_limit:
            return refusal("Daily API request limit exceeded. Please try again tomorrow.", 429)
        names = ("longitude", "latitude", "start_date", "end_date", "hourly")
        columns = {name: request.query.get(name, "").split(",") for name in names}
        variables = columns.pop("hourly")
        if unknown := set(variables) - set(UNITS):
            return refusal(f"Cannot initialize from invalid String value {unknown} for key hourly")
        if "archive" in request.path and max(columns["end_date"]) > str(datetime.now(UTC).date()):
            return refusal("Parameter 'end_date' is out of allowed range")
        places = zip(*columns.values(), strict=True)
        results = [self._result(variables, *place) for place in places]
        for number, result in enumerate(results[1:], start=1):
            result["location_id"] = number
        text = json.dumps(results if len(results) > 1 else results[0])
        return Response(text.replace("NaN", "null").encode())

    def _result(
        self, variables: list[str], east: str, north: str, first: str, last: str
    ) -> dict[str, object]:
        days = (date.fromisoformat(last) - date.fromisoformat(first)).days + 1
        self.calls += max(1, len(variables) / 10 * max(1, days / 14))
        hours = np.datetime64(first, "h") + np.arange(24 * days)
        series = {
            n: self.values(n, float(east), float(north), hours.astype(int)).tolist()
            for n in variables
        }
        return {
            "latitude": float(north) + 0.013,
            "longitude": float(east) - 0.009,
            "generationtime_ms": 0.1,
            "utc_offset_seconds": 0,
            "timezone": "GMT",
            "timezone_abbreviation": "GMT",
            "elevation": 100.0,
            "hourly_units": {"time": "iso8601"} | {name: UNITS[name] for name in variables},
            "hourly": {"time": np.datetime_as_string(hours, "m").tolist()} | series,
        }
