"""The decision of what to tell, with no workspace."""

from dataclasses import replace
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from firesift.alerts.news import Change, FireState, is_large, most_told, news_of
from firesift.core.settings import Settings
from tests.support import moment

SETTINGS = Settings()
START = moment("2025-08-14T04:00")
LARGE = FireState("f", START, area_km2=20, growth_km2=20, peak_frp=400, frp=400, detections=99)

steps = st.fixed_dictionaries(
    {
        "hours": st.sampled_from([0, 1, 2, 12, 24, 60]),
        "is_seen": st.booleans(),
        "times": st.sampled_from([1, 1.1, 1.3, 2, 30]),
        "frp": st.sampled_from([1, 40, 310, 700, 5000]),
        "agricultural": st.booleans(),
        "is_missed": st.booleans(),
        "is_dismissed": st.booleans(),
        "assets": st.sampled_from([{}, {}, {"line": 3.0}, {"line": 0.0}]),
        "merges": st.booleans(),
    }
)


def history(chosen):
    """Each run's fire, what had been told of it, and its news."""
    fire = FireState("f", START, area_km2=0.15, growth_km2=0, peak_frp=1, frp=1)
    now, told = START, None
    for step in chosen:
        now += timedelta(hours=step["hours"])
        area = fire.area_km2 * step["times"]
        fire = replace(
            fire,
            last_seen=now if step["is_seen"] else fire.last_seen,
            area_km2=area,
            growth_km2=area - fire.area_km2,
            frp=step["frp"],
            peak_frp=max(fire.peak_frp, step["frp"]),
            was_dismissed=fire.was_dismissed or step["is_dismissed"],
            **{
                name: step[name] for name in ("agricultural", "is_missed", "is_dismissed", "assets")
            },
        )
        if told and step["merges"]:
            told = most_told([told, replace(told, state="withdrawn", area_km2=0.15)])
        news = news_of(fire, told, SETTINGS, now)
        yield fire, told, news, now
        told = news.after if news else told


@settings(max_examples=300)
@given(st.lists(steps, min_size=1, max_size=8))
def test_whatever_came_before_a_large_fire_that_has_doubled_gets_a_message(chosen):
    for fire, told, news, _ in history(chosen):
        has_doubled = not told or (
            fire.area_km2 >= 2 * told.area_km2 or fire.peak_frp >= 2 * told.peak_frp
        )
        if is_large(fire, SETTINGS) and has_doubled and not fire.is_dismissed:
            assert news.deserves_message


@settings(max_examples=200)
@given(st.lists(steps, min_size=1, max_size=8))
def test_nothing_is_told_twice(chosen):
    for fire, _, news, now in history(chosen):
        if news:
            again = news_of(fire, news.after, SETTINGS, now + timedelta(days=1))
            # A fire that is first told when it is already out has its end told next.
            assert again is None or (again.is_relief and not news.is_relief)


def changes_by_hour(*runs):
    fire, told, found = LARGE, None, []
    for hour, changes in runs:
        now = START + timedelta(hours=hour)
        fire = replace(fire, **{"last_seen": now} | changes)
        news = news_of(fire, told, SETTINGS, now)
        told = news.after if news else told
        found.append(news.changes[0] if news else None)
    return found


def test_growth_waits_for_the_other_satellites_but_not_for_another_day():
    areas = {0: 20, 1: 26, 3: 26, 4: 53, 19: 67, 20: 84, 44: 90}
    found = changes_by_hour(*((hour, {"area_km2": area}) for hour, area in areas.items()))
    assert found == [Change.LARGE, None, *[Change.GROWN] * 4, None]


def test_a_fire_ends_once_and_may_flare_up():
    missed = {"last_seen": START, "is_missed": True}
    found = changes_by_hour((0, {}), (48, missed), (49, missed), (60, {"is_missed": False}))
    assert found == [Change.LARGE, Change.NO_LONGER_SEEN, None, Change.FLARED_UP]


def test_an_asset_is_told_again_only_when_the_fire_is_much_nearer():
    distances = [4.0, 3.5, 1.9, 1.5, 0.0, 0.0]
    found = changes_by_hour(*((n, {"assets": {"line": km}}) for n, km in enumerate(distances)))
    assert [each == Change.NEAR_ASSET for each in found] == [True, False] * 3


def test_a_dismissed_plant_is_news_only_when_it_spreads():
    found = changes_by_hour(
        (0, {"area_km2": 0.3, "growth_km2": 0.3, "peak_frp": 9, "frp": 9}),
        (1, {"is_dismissed": True, "was_dismissed": True}),
        (24, {"is_dismissed": False, "area_km2": 0.45}),
        (48, {"area_km2": 1.5}),
    )
    assert found == [Change.NEW, Change.WITHDRAWN, None, Change.SPREAD_AFTER_DISMISSAL]
