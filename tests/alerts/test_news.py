"""The decision of what to tell, with no workspace."""

from dataclasses import replace
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from firesift.alerts.news import Change, Fire, news_of
from firesift.core.fires import Status
from firesift.core.settings import Settings
from firesift.storage.received import FireState
from tests.support import moment

SETTINGS = Settings()
START = moment("2025-08-14T04:00")
LARGE = FireState(START, START, 20, 400, 400, severity="warning", is_large=True)

steps = st.fixed_dictionaries(
    {
        "hours": st.sampled_from([0, 1, 2, 12, 24, 60]),
        "is_seen": st.booleans(),
        "times": st.sampled_from([1, 1.1, 1.3, 2, 30]),
        "frp": st.sampled_from([1, 40, 310, 700, 5000]),
        "status": st.sampled_from(Status),
        "assets": st.sampled_from([{}, {}, {"line": 3.0}, {"line": 0.0}]),
    }
)


def history(chosen):
    """Each run's fire, what had been received of it, and its news."""
    state, received = FireState(START, START, 0.15, 1, 1), {}
    for step in chosen:
        now, area = state.at + timedelta(hours=step["hours"]), state.area_km2 * step["times"]
        peak = max(state.peak_frp, step["frp"])
        is_large = area >= 10 or peak >= 300
        severity = "critical" if step["assets"] else "warning" if is_large else "info"
        seen = now if step["is_seen"] else state.last_seen
        state = FireState(now, seen, area, peak, step["frp"], step["status"], severity, is_large)
        state = replace(state, assets=step["assets"], detections=round(area / 0.15))
        fire = Fire("f", state, {})
        news = news_of(fire, received, SETTINGS)
        yield fire, received.get("f"), news
        received = {"f": news.after} if news else received


@settings(max_examples=300)
@given(st.lists(steps, min_size=1, max_size=8))
def test_whatever_came_before_a_large_fire_that_has_doubled_or_changed_its_status_is_named(chosen):
    for fire, told, news in history(chosen):
        now = fire.state
        has_doubled = (
            not told or now.area_km2 >= 2 * told.area_km2 > 2 or now.peak_frp >= 2 * told.peak_frp
        )
        if now.is_large and has_doubled and now.status != Status.DISMISSED:
            assert news.needs_naming
        if told and told.is_followed and told.status != now.status:
            assert news.needs_naming


@settings(max_examples=200)
@given(st.lists(steps, min_size=1, max_size=8))
def test_nothing_is_told_twice(chosen):
    for fire, _, news in history(chosen):
        later = replace(fire, state=replace(fire.state, at=fire.state.at + timedelta(days=1)))
        assert news is None or news_of(later, {"f": news.after}, SETTINGS) is None


def changes_by_hour(*runs):
    state, received, found = LARGE, {}, []
    for hour, changes in runs:
        now = START + timedelta(hours=hour)
        state = replace(state, **{"at": now, "last_seen": now} | changes)
        news = news_of(Fire("f", state, {}), received, SETTINGS)
        received = {"f": news.after} if news else received
        found.append(news.changes[0] if news else None)
    return found


def test_growth_waits_for_the_other_satellites_but_not_for_another_day():
    areas = {0: 20, 1: 26, 3: 26, 4: 53, 19: 67, 20: 84, 44: 90}
    runs = [(hour, {"area_km2": area, "detections": 7 * area}) for hour, area in areas.items()]
    found = changes_by_hour(*runs)
    assert found == [Change.LARGE, None, *[Change.GROWN] * 4, None]


def test_an_asset_is_told_again_only_when_the_fire_is_much_nearer():
    distances = [4.0, 3.5, 1.9, 1.5, 0.0, 0.0]
    found = changes_by_hour(*((n, {"assets": {"line": km}}) for n, km in enumerate(distances)))
    assert [each == Change.NEAR_ASSET for each in found] == [True, False] * 3


def test_a_fire_that_runs_into_one_that_was_called_over_puts_that_right():
    received = {"a": LARGE, "b": replace(LARGE, status=Status.NO_LONGER_SEEN)}
    assert news_of(Fire("a", LARGE, {}), received, SETTINGS) is None
    news = news_of(Fire("a", LARGE, {}, merged=["b"]), received, SETTINGS)
    assert news.changes == [Change.FLARED_UP]
