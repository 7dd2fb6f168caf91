import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from firesift.connectors.services import open_meteo
from firesift.connectors.services.http import Reply
from firesift.connectors.services.open_meteo import OpenMeteo, Place
from firesift.core.context import WEATHER
from firesift.core.settings import Settings
from firesift.demo.server import Response
from firesift.demo.weather import WeatherStandIn, invented, refusal
from firesift.flows.context import weather_requests as weather
from tests.support import at_places, backfill, daily, days, detections, moment, store


@pytest.fixture
def service(configure):
    with WeatherStandIn() as stand_in:
        configure(stand_in.settings())
        yield stand_in


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=datetime(2026, 1, 1, 10, tzinfo=UTC))
    monkeypatch.setattr(weather, "_now", lambda: clock.now)
    monkeypatch.setattr(
        weather, "_sleep", lambda s: setattr(clock, "now", clock.now + timedelta(seconds=s))
    )
    return clock


def scattered(count):
    return at_places((20 + n % 30 / 10, 38 + n // 30 / 10) for n in range(count))


def test_the_aegean_year_is_cheap_and_as_planned(aegean, service, configure, firesift):
    store(workspace := configure(), aegean)
    plan = json.loads(firesift("backfill", "--plan", "--json").out)
    assert (plan["detections"], service.requests) == (len(aegean), [])
    _, rows = backfill(workspace, "weather")
    assert rows[list(WEATHER)].notna().all(axis=None)
    assert len(aegean) / service.calls >= 7.5
    assert plan["weather_calls"] == pytest.approx(service.calls, rel=0.01)
    service.requests.clear()
    backfill(workspace, "weather")
    assert not service.requests


@pytest.mark.parametrize(
    ("longitude", "start"), [(150, "08-13T14"), (0, "08-14T00"), (-120, "08-13T08")]
)
def test_the_day_is_the_local_one(service, configure, longitude, start):
    service.values = lambda name, x, y, hours: hours.astype(float)
    store(workspace := configure(), at_places([(longitude, 40)]))
    row = backfill(workspace, "weather")[1].iloc[0]
    first = np.datetime64(f"2025-{start}", "h").astype(int)
    assert (row["temperature_2m_min"], row["temperature_2m_max"]) == (first, first + 23)
    assert row["precipitation_sum"] == sum(range(first, first + 24))


def test_a_null_day_stays_null_and_is_fetched_again(service, configure):
    gap = np.datetime64("2025-08-13T12", "h").astype(int)
    service.values = lambda *a: np.where(a[3] == gap, np.nan, invented(*a))
    store(workspace := configure(), detections(*daily("2025-08-14", 3)))
    rain = backfill(workspace, "weather")[1]["precipitation_sum"]
    assert rain.isna().tolist() == [False, True, False]
    service.values = invented
    assert backfill(workspace, "weather")[1]["precipitation_sum"].notna().all()
    assert service.requests[-1].query["end_date"] == "2025-08-13"


def test_recent_days_are_fetched_again_until_they_settle(service, configure):
    store(workspace := configure(), detections({}))
    for day, total in (("15", 1), ("15", 1), ("16", 2), ("22", 3), ("23", 3)):
        backfill(workspace, "weather", now=moment(f"2025-08-{day}T03:00"))
        assert len(service.requests) == total


def test_missing_days_on_both_sides_of_stored_ones_cost_one_call(service, configure):
    store(workspace := configure(), detections({"acq_date": "2025-08-10"}))
    backfill(workspace, "weather")
    store(workspace, detections({"acq_date": "2025-08-05"}, {}))
    backfill(workspace, "weather")
    query = service.requests[-1].query
    assert (query["start_date"], query["end_date"], service.calls) == (
        "2025-07-07",
        "2025-08-14",
        2,
    )


def test_a_429_keeps_what_arrived_and_says_when_to_go_on(service, configure, clock):
    service.daily_limit = 100
    store(workspace := configure(), scattered(240))
    done, rows = backfill(workspace, "weather")
    assert (done.failures, done.resume_at) == ([], moment("2026-01-02"))
    assert "until 2026-01-02 00:00 UTC" in done.notes[0]
    assert rows["temperature_2m_max"].count() == 100
    service.daily_limit = 1000
    assert backfill(workspace, "weather")[1]["temperature_2m_max"].count() == service.calls == 240


def test_it_stays_under_the_free_quota_across_runs(service, configure, clock, monkeypatch):
    monkeypatch.setattr(open_meteo, "FREE_LIMITS", {"minute": 60, "day": 160})
    store(workspace := configure(weather_free_limits=True), scattered(240))
    for _ in range(2):
        assert backfill(workspace, "weather")[0].resume_at == moment("2026-01-02")
        assert (service.calls, clock.now.minute) == (150, 2)
    clock.now += timedelta(days=1)
    assert backfill(workspace, "weather")[0].resume_at is None


@pytest.mark.parametrize(
    "fault",
    [
        refusal("Minutely API request limit exceeded. Please try again in one minute.", 429),
        refusal("Too many concurrent requests", 429),
        Response(b'{"hourly":{"time":["2025Unexpected error while streaming data: timeout'),
    ],
)
def test_passing_faults(service, configure, clock, fault):
    service.tamper = lambda _, good: fault if len(service.requests) == 1 else good
    store(workspace := configure(), detections({}))
    assert backfill(workspace, "weather")[1]["wind_speed_10m_max"].notna().all()


def test_a_key_or_another_address_lifts_the_limit(service, configure):
    public = "https://archive-api.open-meteo.com/v1/archive"
    assert OpenMeteo(Settings(), public).limits["day"] == 10_000
    assert not OpenMeteo(Settings(), service.url).limits
    assert not OpenMeteo(Settings(weather_key="hush"), public).limits
    store(workspace := configure(weather_key="hush"), detections({}))
    backfill(workspace, "weather")
    assert service.requests[0].headers["x-api-key"] == "hush"
    assert "hush" not in str(service.requests[0].query)


def test_recorded_replies_read_and_the_stand_in_has_their_form(data, service):
    content = (data / "open-meteo/replies/archive_hourly_2025.json").read_bytes()
    recorded = json.loads(content)
    times = recorded["hourly"]["time"]
    place = Place(0, 0, days(times[0][:10], times[-1][:10]))
    (hours,) = open_meteo._hours(Reply("", 200, content, ""), [place], ["temperature_2m"])
    assert hours["temperature_2m"].tolist() == recorded["hourly"]["temperature_2m"]
    served = service._result(["temperature_2m"], "0", "0", times[0][:10], times[-1][:10])
    assert (list(served), served["hourly"]["time"]) == (list(recorded), times)


def test_a_null_reply_does_not_wipe_out_an_earlier_value(service, configure):
    store(workspace := configure(), detections({}))
    backfill(workspace, "weather", now=moment("2025-08-15T03:00"))
    service.values = lambda *arguments: invented(*arguments) * np.nan
    assert backfill(workspace, "weather")[1]["temperature_2m_max"].notna().all()
