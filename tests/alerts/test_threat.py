"""Severity is danger to people, and a message says only what is known."""

import numpy as np
import pytest
import shapely

from firesift.demo.server import Response
from firesift.demo.weather import WeatherStandIn, invented
from firesift.flows.night import conditions
from tests.flows.context.test_land_cover import REAL_TILE
from tests.support import inside, moment, patch_of, write_shapes

WILDERNESS = {"longitude": 24.3, "latitude": 41.45}
# 2.7 km east of it.
HOSPITAL = shapely.Point(24.3324, 41.45)
NEAR_PATRA = {"longitude": 21.80, "latitude": 38.25}


@pytest.fixture(autouse=True)
def towns_count(desk, configure):
    configure(threat_megawatts=100)


@pytest.fixture
def weather(configure, towns_count):
    """A north-easterly, which turns to the west at noon on 14 August."""
    noon = np.datetime64("2025-08-14T12", "h").astype(int)

    def values(name, longitude, latitude, hours):
        known = {
            "wind_direction_10m": np.where(hours < noon, 45.0, 270.0),
            "wind_speed_10m": np.full(len(hours), 40.0),
            "wind_gusts_10m": np.full(len(hours), 65.0),
        }
        return known.get(name, invented(name, longitude, latitude, hours))

    with WeatherStandIn() as stand_in:
        stand_in.values = values
        configure(stand_in.settings(), context="weather")
        yield stand_in


def test_patras_is_critical_and_its_flanks_are_no_field_burns(desk, aegean):
    days = aegean["acquired_at"].between(moment("2025-08-11"), moment("2025-08-15"))
    desk.hold(aegean[days & inside(aegean, 21.4, 38, 22, 38.4)])
    told = desk.night("08-13T04:00")["all"]
    assert any(m.title.startswith("Critical") and "Pátra" in m.title[:40] for m in told)
    assert any("Pátra (168,000 people)" in each.text for each in told)
    assert not any("field burn" in each.text for each in told)


@pytest.mark.parametrize(("megawatts", "severity"), [(3, "Warning"), (150, "Critical")])
def test_only_a_fierce_fire_near_an_asset_is_critical(
    desk, configure, tmp_path, megawatts, severity
):
    configure(assets=write_shapes(tmp_path / "a.geojson", {"North": HOSPITAL}, kind="hospital"))
    desk.hold(WILDERNESS | {"frp": megawatts})
    (title,) = desk.titles_of("08-14T04:00")
    assert title.startswith(f"{severity}: new fire 2.5 km from your hospital North")


def test_a_nameless_asset_is_told_of(desk, configure, data):
    configure(assets=data / "cases/assets_unnamed.geojson")
    desk.hold({"longitude": 23.43, "latitude": 38.2, "frp": 20})
    assert "your substation" in desk.night("08-14T04:00")["all"][0].text


def test_one_wide_pixel_is_not_large(desk):
    wide = {"satellite": "Aqua", "confidence": 80, "scan": 3.3, "track": 1.65, "frp": 18}
    desk.hold(WILDERNESS | wide)
    (told,) = desk.night("08-14T04:00")["all"]
    assert told.title.startswith("Info: new fire")
    assert "forest" not in told.text


def test_a_small_fire_that_trebles_is_told_again(desk, configure):
    configure(alert_growth_km2=10)
    later = patch_of(38, **WILDERNESS, acq_time=1105)
    desk.hold(*patch_of(10, **WILDERNESS), *later)
    assert desk.titles_of("08-14T04:00")[0].startswith("Info: new fire")
    assert desk.titles_of("08-14T13:00")[0].startswith("Info: fire grows")


def test_a_fire_that_nears_a_town_and_then_rages_there_is_told_each_time(desk):
    def at(longitude, time, frp):
        return NEAR_PATRA | {"longitude": longitude, "acq_time": time, "frp": frp}

    desk.hold(at(21.83, 39, 5), at(21.812, 1105, 5), at(21.795, 1105, 5), at(21.795, 1245, 200))
    first, second, third = (desk.titles_of(f"08-14T{hour}:00")[0] for hour in ("04", 12, 13))
    assert first.startswith("Info: new fire")
    assert second.startswith("Info: fire now")
    assert third.startswith("Critical: fire")
    assert "Pátra" in third[:40]


def test_a_field_burn_that_turns_out_to_be_none_is_put_right(desk):
    field = {"longitude": 22.55, "latitude": 39.55}
    desk.hold(field | {"acq_time": 1105}, field | {"acq_time": 1245, "frp": 120})
    assert "ikely a field burn" in desk.night("08-14T12:00")["all"][0].text
    assert "no longer taken for a field burn" in desk.night("08-14T13:00")["all"][0].text


def test_the_wind_and_its_shift_are_told(desk, weather):
    desk.hold(NEAR_PATRA | {"frp": 200})
    (told,) = desk.night("08-14T04:00")["all"]
    now, then = told.text.split("From about 15:00 local time")
    assert "Wind from the north-east at 40 km/h, gusts 65" in now
    assert "Downwind: Pátra" in now
    assert "wind from the west" in then
    assert desk.titles_of("08-14T05:00") == []
    assert (
        sum(
            "gusts" in each.query["hourly"] and "temperature" not in each.query["hourly"]
            for each in weather.requests
        )
        == 1
    )


def test_a_shift_towards_others_is_news(desk, weather, configure, tmp_path):
    configure(assets=write_shapes(tmp_path / "a.geojson", {"Mast": shapely.Point(24.35, 41.45)}))
    desk.hold(WILDERNESS | {"frp": 400, "acq_date": "2025-08-13", "acq_time": 1105})
    assert "Downwind" not in desk.night("08-13T13:00")["all"][0].text
    assert desk.titles_of("08-14T04:00")[0].startswith("Critical: wind will turn to Mast")


@pytest.mark.parametrize("reply", [Response(b"down", 503), Response(b"{}", delay_seconds=3)])
def test_without_weather_the_alert_goes_out(desk, weather, monkeypatch, reply):
    monkeypatch.setattr(conditions, "_SECONDS", 1)
    weather.tamper = lambda *_: reply
    desk.hold(NEAR_PATRA | {"frp": 200})
    (told,) = desk.night("08-14T04:00")["all"]
    assert (told.title[:18], "Wind" in told.text) == ("Critical: new fire", False)
    assert any("wind" in warning for warning in desk.result.warnings)


def test_what_burns_is_named_from_worldcover(desk, rasters, configure, data):
    rasters.content[f"/worldcover/{REAL_TILE}"] = (data / "worldcover" / REAL_TILE).read_bytes()
    configure(context="land_cover")
    desk.hold({"longitude": 6.61, "latitude": 0.31, "frp": 400})
    assert ", in forest." in desk.night("08-14T04:00", "6,0,7,1")["all"][0].text


def test_the_unit_the_link_and_a_foreign_country(desk, configure):
    configure(alert_area_unit="acres", map_link="https://example.org/{region}/map.html")
    desk.hold({"longitude": 24.3, "latitude": 41.8, "frp": 400})
    (told,) = desk.night("08-14T04:00", "22,37,25,42")["all"]
    assert ("Bulgaria" in told.title, "37 acres" in told.title) == (True, True)
    assert f"/22e-37n-25e-42n/map.html#fire={desk.fires()['id'].item()}" in told.text
