"""The stage that fetches the wind and the fuel at the worst fires, just before the alerts."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial

import pandas as pd

from firesift.connectors.services.background import in_background
from firesift.connectors.services.deadlines import seconds_left, with_time_left
from firesift.connectors.services.open_meteo import Place
from firesift.core.coverage import DayRange
from firesift.core.errors import FiresiftError
from firesift.core.ids import among
from firesift.features.land_cover import main_covers
from firesift.fires.facts.conditions import last_fronts
from firesift.fires.facts.threat import Threats
from firesift.flows.context.land_cover import cover_under
from firesift.flows.context.sources import nightly_sources
from firesift.flows.context.weather_requests import PLACES_PER_REQUEST, RationedWeather
from firesift.flows.night.night import Night
from firesift.storage.conditions import Conditions
from firesift.storage.stamps import stamp_of
from firesift.storage.workspace import Workspace

_SECONDS = 6
_FRESH_FOR = timedelta(hours=3)
_VARIABLES = {
    "wind_direction_10m": "from_degrees",
    "wind_speed_10m": "kmh",
    "wind_gusts_10m": "gust_kmh",
    "relative_humidity_2m": "humidity",
}
_PIXELS_A_FIRE = 30
_DOWNLOAD_FIRES = 10

Fetch = Callable[[Workspace, pd.DataFrame, datetime], pd.DataFrame]


def fetch_conditions(nights: Sequence[Night]) -> None:
    """Whatever fails or is slow, the alerts go out without it."""
    try:
        _fetch(nights)
    except FiresiftError as error:
        nights[0].report.warn(f"The alerts give no wind: {error}")


def _fetch(nights: Sequence[Night]) -> None:
    run, settings = nights[0].run, nights[0].workspace.settings
    context = {source.name for source in nightly_sources(settings)}
    fetches: dict[str, Fetch] = {}
    if "weather" in context and not settings.is_off_limits("forecast_url"):
        fetches["wind"] = _wind
    if "land_cover" in context and not settings.is_off_limits("worldcover_url"):
        fetches["fuel"] = _fuel
    fetches = {kind: fetch for kind, fetch in fetches.items() if kind not in run.slow_sources}
    stamp = stamp_of(nights[0].record.stamp(), list(fetches))
    if not fetches or all(_is_done(night, stamp) for night in nights):
        return
    fronts = pd.concat(map(_worst_fronts, nights)).drop_duplicates("id")
    deadline, started = time.time() + _SECONDS, {}
    hurried = Workspace(run.workspace.address, with_time_left(settings, deadline))
    for kind, fetch in fetches.items():
        stored = Conditions(run.workspace, kind).read()
        fresh = stored["event_id"][
            stored["fetched_at"].between(run.now - _FRESH_FOR, run.now, "right")
        ]
        if len(due := fronts[~among(fronts["event_id"], fresh)]):
            started[kind] = in_background(partial(fetch, hurried, due, run.now))
    for kind, fetching in started.items():
        try:
            Conditions(run.workspace, kind).replace(
                fetching.result(seconds_left(deadline)), run.now
            )
        except (FiresiftError, TimeoutError) as error:
            run.slow_sources.add(kind)
            cause = str(error) or "no answer in time"
            nights[0].report.warn(f"The {kind} at the fires could not be fetched: {cause}")
    if run.slow_sources.isdisjoint(fetches):
        for night in nights:
            night.stamps.record({"conditions": stamp}, run.now)


def _is_done(night: Night, stamp: str) -> bool:
    is_recent = night.stamps.is_recent("conditions", night.now, _FRESH_FOR - timedelta(minutes=1))
    return is_recent and night.stamps.is_current("conditions", stamp)


def _worst_fronts(night: Night) -> pd.DataFrame:
    """Of as many followed fires as one request takes, the worst first."""
    days = DayRange((night.now - timedelta(days=2)).date(), night.now.date())
    fires = night.record.without_status(night.now, night.region, days)
    fires = fires[fires["active"]]
    fires = fires.assign(severity=Threats(night.record, fires).severity)
    fires = fires[fires["severity"] != "info"]
    fires = fires.assign(is_critical=fires["severity"] == "critical")
    ids = fires.sort_values(["is_critical", "frp"], ascending=False)["id"][:PLACES_PER_REQUEST]
    return ids.rename("event_id").to_frame().merge(last_fronts(night.record, ids))


def _wind(workspace: Workspace, fronts: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """At each fire's strongest pixel."""
    heads = fronts.sort_values("frp", ascending=False).drop_duplicates("event_id")
    days = DayRange(now.date(), now.date() + timedelta(days=2))
    places = [Place(x, y, days) for x, y in zip(heads["longitude"], heads["latitude"], strict=True)]
    service = RationedWeather(workspace, workspace.settings.forecast_url)
    times = pd.date_range(days.first, periods=24 * len(days), freq="h", tz="UTC")
    forecasts = zip(heads["event_id"], service.hourly(places, list(_VARIABLES)), strict=True)
    hours = pd.concat(
        pd.DataFrame(each).assign(event_id=name, at=times) for name, each in forecasts
    )
    return hours.rename(columns=_VARIABLES).dropna(subset=["from_degrees", "kmh"])


def _fuel(workspace: Workspace, fronts: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """Each fire takes a few requests, so it is for the worst alone."""
    fronts = fronts[
        among(fronts["event_id"], fronts["event_id"].drop_duplicates()[:_DOWNLOAD_FIRES])
    ]
    pixels = fronts.sort_values("frp").groupby("event_id").tail(_PIXELS_A_FIRE)
    pixels = pixels.reset_index(drop=True)
    pixels = pixels.assign(land_cover=cover_under(workspace.settings, pixels)["cover_main"])
    pixels = pixels[pixels["land_cover"].notna() & (pixels["land_cover"] != "water")]
    fuels = main_covers(pixels, pixels["event_id"])
    return pd.DataFrame({"event_id": fuels.index, "fuel": fuels.array})
