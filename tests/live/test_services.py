"""What firesift takes for granted of each service. Every assertion must hold for the real one."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from firesift.connectors.firms.client import MAX_API_DAYS, PRODUCTS, Firms
from firesift.connectors.scan_sources import SOURCES
from firesift.connectors.services import elevation, worldcover
from firesift.connectors.services.countries import countries_in
from firesift.connectors.services.open_meteo import OpenMeteo, Place
from firesift.core.coverage import DayRange
from firesift.core.errors import RefusedKeyError, ServiceError
from firesift.core.region import Box
from firesift.dataset.lists import stored_lists
from firesift.features.fwi import HOURLY
from firesift.flows.context.terrain import terrain_tiles
from firesift.flows.detections.regions import all_countries, find_region
from firesift.flows.lists.fetch import AFTER_AN_ALERT, ListFetch
from tests.support import at_places, backfill, days, inside, store

NOAA20 = PRODUCTS[0]
THESSALY = (22.1, 39.5)
BALKANS = (15, 35, 30, 45)


def height(tiles, longitude, latitude):
    found = elevation.heights(tiles, np.array([longitude]), np.array([latitude]))
    return found.source[0], found.cross[0, 0]


def ndvi_row(workspace):
    store(workspace, at_places([THESSALY]))
    done, rows = backfill(workspace, "ndvi")
    assert not done.failures
    return rows.iloc[0]


@pytest.mark.parametrize("keyless", [True, False])
def test_the_doctor_finds_no_fault(settings, configure, firesift, keyless):
    configure({"firms_key": ""} if keyless else {}, danger=True, lists="")
    done = firesift("doctor")
    assert done.status == 0, done.out


def test_every_published_list_is_at_its_address(settings, configure, tmp_path):
    settings = configure(lists="", cache_folder=tmp_path / "cache").settings
    assert ListFetch(settings, AFTER_AN_ALERT).run() == []
    lists = stored_lists(settings)
    assert lists.survey_years == list(range(2012, 2025))
    figures = lists.flares.groupby("year")[["volume", "temperature"]].median()
    assert figures["volume"].between(0, 1).all()
    assert figures["temperature"].between(1300, 2200).all()
    assert lists.volcanoes["latitude"].between(36, 38).any()


def test_a_feed_holds_near_real_time_rows(settings, configure):
    feed = Firms(configure(firms_feed="Europe").settings).feed(NOAA20, "48h")
    assert not feed.bad_rows
    assert set(feed.detections["satellite"]) == {"NOAA20"}
    assert "standard" not in set(feed.detections["processing"])


def test_a_country_leads_to_its_labelled_archive(settings, configure):
    workspace, firms = configure(), Firms(settings)
    region = find_region(workspace, "Greece")
    (greece,) = (c for c in countries_in(region, all_countries(workspace)) if c.name == "Greece")
    (name,) = greece.archive_names(firms.archive_index()[NOAA20.archive, 2024])
    rows = firms.archive(NOAA20, 2024, name).detections
    assert rows["type"].notna().all()
    assert region.holds(rows).mean() > 0.95


@pytest.mark.parametrize("end", ["NRT", "SP"])
def test_the_area_api_gives_the_box_and_days_asked_for(with_firms_key, end):
    firms, source = Firms(with_firms_key), f"{NOAA20.api}_{end}"
    last = firms.availability()[source].last
    asked = DayRange(last - timedelta(days=MAX_API_DAYS - 1), last)
    rows = firms.area(source, Box(*BALKANS), asked).detections
    assert len(rows)
    assert inside(rows, *BALKANS).all()
    assert set(rows["acquired_at"].dt.date) <= set(asked)
    assert rows["type"].notna().all() == (end == "SP")


def test_a_wrong_firms_key_is_told_from_an_outage(settings, configure):
    with pytest.raises(RefusedKeyError):
        Firms(configure(firms_key="0" * 32).settings).availability()


def test_the_weather_archive_answers_each_place_for_its_own_days(settings):
    places = [Place(*THESSALY, days("2024-07-01", "2024-07-03")), Place(25, 65, days("2024-01-15"))]
    summer, winter = OpenMeteo(settings, settings.weather_url).hourly(places, HOURLY, float)
    assert not any(np.isnan(hours[name]).any() for hours in (summer, winter) for name in HOURLY)
    assert winter["temperature_2m"].mean() < 5 < summer["temperature_2m"].mean() < 45


@pytest.mark.parametrize(("url", "first", "last"), [("weather", -3, 0), ("forecast", -2, 7)])
def test_the_weather_reaches_the_days_that_a_night_asks_for(settings, url, first, last):
    today = datetime.now(UTC).date()
    place = Place(*THESSALY, DayRange(today + timedelta(first), today + timedelta(last)))
    (hours,) = OpenMeteo(settings, getattr(settings, f"{url}_url")).hourly([place], HOURLY, float)
    assert not np.isnan(hours["temperature_2m"][:48]).any()


def test_a_bad_weather_request_is_refused_with_its_reason(settings):
    place = Place(*THESSALY, days("2024-07-01"))
    with pytest.raises(ServiceError, match=r"HTTP 400.*reason"):
        OpenMeteo(settings, settings.weather_url).hourly([place], ["no_such_thing"], float)


def test_the_two_terrain_models_agree(settings):
    tiles = dict(elevation.public_tiles(settings)(22, 39))
    one, other = (height(lambda *_, t=tile: [t], *THESSALY)[1] for tile in tiles.items())
    assert one == pytest.approx(other, abs=30)


def test_the_open_sea_has_no_tile_and_that_is_no_failure(settings):
    assert height(elevation.public_tiles(settings), -40.5, 30.5)[0] == ""


def test_worldcover_has_thessaly_and_no_tile_in_the_open_sea(settings):
    east, north = np.array([THESSALY, (-40.5, 30.5)]).T
    on_land, at_sea = worldcover.cover_codes(settings, east, north)
    assert on_land in (10, 20, 30, 40, 50)
    assert at_sea == 0


def test_a_summer_detection_gets_its_ndvi(settings, configure):
    row = ndvi_row(configure())
    assert (row["ndvi_status"], row.isna()["ndvi_flag"]) == ("ok", True)
    assert 0 < row["ndvi_mean"] < 0.95


def test_earth_engine_agrees_on_the_height_and_gives_ndvi(with_earth_engine, configure):
    workspace = configure(terrain_source="earth-engine", ndvi_source="earth-engine")
    name, metres = height(elevation.public_tiles(with_earth_engine), *THESSALY)
    assert height(terrain_tiles(workspace.settings), *THESSALY) == (
        name,
        pytest.approx(metres, abs=1),
    )
    assert 0 < ndvi_row(workspace)["ndvi_mean"] < 0.95


@pytest.mark.parametrize(
    ("name", "box"),
    [("eumetview", (10, -20, 35, 10)), ("noaa", (-100, 25, -80, 40)), ("firms", (10, -20, 35, 10))],
)
def test_each_source_of_scans_answers_for_the_last_two_hours(settings, name, box):
    source, now = next(each for each in SOURCES if each.name == name), datetime.now(UTC)
    if not source.is_usable(settings):
        pytest.skip("Set FIRESIFT_TEST_FIRMS_KEY")
    pixels, read_until = source.fetch(settings, Box(*box), now - timedelta(hours=2), now)
    assert now - timedelta(hours=2) < read_until <= now
    assert inside(pixels, *box).all()
    assert len(pixels) or name != "eumetview", "something always burns in Africa"


def test_the_doctor_tries_the_scans_of_each_region(settings, configure, firesift):
    configure(geostationary="auto", region="19,34,29,42; -124,32,-114,42", context="none")
    done = firesift("doctor")
    assert (done.status, "eumetview has" in done.out, "noaa has" in done.out) == (0, True, True)
