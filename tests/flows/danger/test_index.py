import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import rasterio

from firesift.core.danger import CODES
from firesift.core.region import box_region
from firesift.demo import summer
from firesift.demo.server import Response
from firesift.demo.services import simulated_services
from firesift.demo.weather import WeatherStandIn, invented
from firesift.features import fwi
from firesift.flows.danger import grid
from firesift.flows.danger.grid import danger_grid
from firesift.storage.workspace import Workspace
from tests.support import Receiver, run_night

TODAY, AREA = date(2025, 8, 14), box_region("21.5,39,22.5,39.5")
HEADER = "date,temp,rh,wind,rain\n"


@pytest.fixture
def index(firesift, tmp_path):
    def index(text, *options):
        (tmp_path / "in.csv").write_text(text)
        result = firesift(
            "danger", "index", tmp_path / "in.csv", "--out", tmp_path / "out.csv", *options
        )
        return result.err if result.status else pd.read_csv(tmp_path / "out.csv")

    return index


@pytest.fixture
def service(configure):
    with WeatherStandIn() as stand_in:
        configure(stand_in.settings())
        yield stand_in


def test_the_published_check_table_from_its_weather_alone(data, index):
    published = pd.read_csv(data / "danger/van_wagner_pickett_49day.csv")
    weather = published.drop(columns=list(CODES))
    ours = index(weather.to_csv(index=False))
    np.testing.assert_allclose(ours[list(CODES)], published[list(CODES)], atol=0.2)
    assert ours["danger_class"][:2].tolist() == ["low", "low"]

    dates = pd.to_datetime(
        weather.assign(year=1985, month=weather["mth"])[["year", "month", "day"]]
    )
    other = weather[["temp", "rh", "ws", "pr"]].set_axis(
        ["Temperature (°C)", "RH", "Wind Speed", "Rain"], axis=1
    )
    other = other.assign(
        Date=dates.dt.strftime("%d/%m/%Y"), Note="=1+1", ID=range(49), Class="high", Area=""
    )[::-1]
    again = index("Station 7\n" + other.to_csv(index=False, sep=";", decimal=","), "--latitude", 44)
    np.testing.assert_array_equal(again["fwi"][::-1], ours["fwi"])
    assert set(again["note"]) == {"'=1+1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "2025-07-01,30,40,10,0\n2025-07-03,30,40,10,0\n", "line 3: days are missing"),
        (HEADER + "2025-07-01,30,40,10,0\n2025-07-01,30,40,10,0\n", "line 3: this day comes twice"),
        (HEADER + "2025-07-01,30,40,10,0\n2025-07-02,30,140,10,0\n", "line 3: rh can't be '140'"),
        (HEADER + "2025-07-01,30,0.4,10,0\n", "in percent"),
        (HEADER.replace("wind", "wind (m/s)") + "2025-07-01,30,40,10,0\n", "in m/s"),
        ("date,temp,rh\n2025-07-01,30,40\n", "lacks the column(s): wind, rain"),
    ],
)
def test_mistakes_get_a_message(index, text, message):
    assert message in index(text, "--latitude", 40)


def test_the_class_limits():
    classes = fwi.danger_classes(
        pd.Series([5.19, 5.2, 21.3, 49.9, 50, np.nan]), (5.2, 11.2, 21.3, 38, 50)
    )
    assert classes.fillna("none").tolist() == [
        "very_low",
        "low",
        "high",
        "very_high",
        "extreme",
        "none",
    ]


def test_the_weather_is_that_of_local_noon(service, configure):
    today = danger_grid(configure(), AREA, TODAY).iloc[0]
    noon = np.datetime64(f"{TODAY}T11", "h").astype(int)
    place = today["longitude"], today["latitude"]
    assert today["temp"] == invented("temperature_2m", *place, np.array([noon]))[0]
    assert today["rain"] == pytest.approx(
        invented("precipitation", *place, noon - np.arange(24)).sum()
    )


def test_carrying_the_codes_night_by_night_equals_one_go(service, configure, tmp_path, monkeypatch):
    gap = np.datetime64(f"{TODAY + timedelta(days=1)}T11", "h").astype(int)
    for nights in (0, 1, 2, 3, 9):
        # On two of the nights the archive still lacks a day.
        service.values = (
            (lambda *a: np.where(a[3] == gap, np.nan, invented(*a)))
            if nights in (2, 3)
            else invented
        )
        service.calls = 0
        carried = danger_grid(configure(), AREA, TODAY + timedelta(days=nights))
    assert service.calls == 2 * 8
    monkeypatch.setattr(grid, "SPIN_UP_DAYS", grid.SPIN_UP_DAYS + 9)
    pd.testing.assert_frame_equal(
        carried, danger_grid(Workspace(tmp_path / "other"), AREA, TODAY + timedelta(days=9))
    )


def test_greece_fits_the_free_quota_and_a_stopped_spin_up_goes_on(
    data, service, firesift, tmp_path
):
    words = "danger", "map", "--region", data / "regions/greece.geojson", "--out", tmp_path
    service.daily_limit = 400
    assert "quota is used up" in firesift(*words).err
    service.daily_limit = 10_000
    assert firesift(*words).status == 0
    with rasterio.open(tmp_path / "danger.tif") as file:
        assert (file.count, file.res, file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (
            7,
            (0.25, 0.25),
            "COG",
        )
        cells = json.loads((tmp_path / "danger.geojson").read_text())["features"]
        first = cells[0]["properties"]
        assert next(file.sample([(first["longitude"], first["latitude"])]))[0] == pytest.approx(
            first["fwi"]
        )
    assert service.calls == pytest.approx(5 * len(cells) / 7)
    assert 1000 < service.calls < 5000


def test_the_night_gives_events_and_alerts_their_class_and_goes_on_without(configure):
    with simulated_services() as services:
        workspace = configure(
            services.settings(), danger=True, danger_degrees=1, context="none", history_days=0
        )
        run_night(workspace, summer.REGION, summer.NIGHT)
        events = json.loads(next(workspace.root.glob("layers/*/events.geojson")).read_text())[
            "features"
        ]
        assert all(event["properties"]["danger_class"] for event in events)
        with Receiver() as hook:
            alerted = configure(alert_urls=hook.url.replace("http", "json"))
            run_night(alerted, summer.REGION, summer.NIGHT + timedelta(minutes=1))
            assert any(b" danger" in request.body for request in hook.requests)
            services.weather.tamper = lambda *_: Response(b"down", 503)
            later = run_night(alerted, summer.REGION, summer.NIGHT + timedelta(hours=22))
        assert [warning[:7] for warning in later.warnings] == ["danger,"]
