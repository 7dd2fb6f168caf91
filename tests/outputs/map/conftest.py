"""One browser, and one real night's page, for all the tests of the map."""

import json
from types import SimpleNamespace

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from playwright.sync_api import sync_playwright

from firesift.core.region import Region
from firesift.flows.night.driver import run_stages
from firesift.flows.night.night import Night, Run
from firesift.flows.night.stages import ALERT, PUBLISH
from firesift.storage.danger import forecast_table
from firesift.storage.workspace import Workspace
from tests.support import CORINTH, Receiver, inside, moment, program, store

MARKUP = "<img src=x onerror=alert(1)></script><b>Works</b>"
NOW = moment("2026-08-03T04:00")
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}


def users_files(folder):
    def shapes(file, geometry, **columns):
        gpd.GeoDataFrame(columns, geometry=geometry, crs=4326).to_file(folder / file)
        return folder / file

    pd.DataFrame({"name": [MARKUP], "lon": 23.072, "lat": 37.919}).to_csv(folder / "sites.csv")
    boxes = [shapely.box(22.5, 37.5, 24, 38.7), shapely.box(20, 37.5, 22.5, 39)]
    line = shapely.LineString([(23.45, 38.0), (23.4, 38.3)])
    return {
        "known_sites": folder / "sites.csv",
        "areas": shapes("areas.gpkg", boxes, name=[f"East {MARKUP}", "West"]),
        "assets": shapes("assets.gpkg", [line], name=[f"L-150 {MARKUP}"], kind=["line"]),
    }


def forecast():
    """Low danger today, and extreme tomorrow, in two cells: by the large fire, and inland."""
    days = {"2026-08-03": "low", "2026-08-04": "extreme"}
    return pd.DataFrame(
        {"date": day, "longitude": x, "latitude": y, "danger_class": name}
        for day, name in days.items()
        for x, y in [(23.125, 38.125), (22.125, 37.375)]
    )


@pytest.fixture(scope="session")
def night(aegean, tmp_path_factory):
    return night_at(NOW, aegean, tmp_path_factory.mktemp("night"))


@pytest.fixture(scope="session")
def earlier_night(aegean, tmp_path_factory):
    return night_at(moment("2026-08-02T04:00"), aegean, tmp_path_factory.mktemp("earlier"))


def night_at(now, aegean, folder):
    """A Greek night of early August 2026, with the year's history of one refinery."""
    is_kept = (aegean["acquired_at"] > moment("2026-07-26")) | inside(aegean, *CORINTH)
    region = Region("greece", shapely.box(19, 34, 29, 42))
    with Receiver() as desk, pytest.MonkeyPatch.context() as patch:
        settings = users_files(folder) | {
            "alert_urls": desk.url.replace("http", "json"),
            "danger_degrees": 0.25,
            "context": "none",
        }
        for name, value in settings.items():
            patch.setenv(f"FIRESIFT_{name.upper()}", str(value))
        workspace = Workspace(folder / "workspace")
        store(workspace, aegean[is_kept & (aegean["acquired_at"] <= now)])
        forecast_table(workspace, region.name).write(now.date(), forecast())
        night = Night(Run(workspace, now, is_as_of=True), region)
        run_stages([night], [*ALERT, *PUBLISH])
        assert not night.errors
        messages = [json.loads(request.body)["message"] for request in desk.requests]
    return SimpleNamespace(
        workspace=workspace,
        layers=night.publication.folder,
        page=night.publication.page,
        messages=messages,
        now=now,
        markup=MARKUP,
    )


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"), args=flags)


@pytest.fixture(scope="module")
def pages(browser):
    """A page for each screen, with no network, which notes errors and requests as `problems`."""

    def page_on(screen):
        permissions = ["clipboard-read", "clipboard-write"]
        page = browser.new_context(offline=True, permissions=permissions, **screen).new_page()
        page.set_default_timeout(15_000)
        page.problems = problems = []
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: sent.url.startswith("http") and problems.append(sent.url))
        return page

    return {name: page_on(screen) for name, screen in SCREENS.items()}


@pytest.fixture
def visit(pages):
    def visit(path, state="", screen="desktop"):
        page = pages[screen]
        page.goto("about:blank")
        page.goto(f"{path.as_uri()}#{state}")
        page.wait_for_selector("#total-burning")
        return page

    yield visit
    problems = [problem for page in pages.values() for problem in page.problems]
    for page in pages.values():
        page.problems.clear()
    assert problems == []
