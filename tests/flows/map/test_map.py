import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from firesift.flows.map.page import map_page
from firesift.flows.publish.views import stored_snapshot
from tests.photo_builders import scene, tags
from tests.support import program, store

MARKUP = "<img src=x onerror=alert(1)></script><b>Works</b>"


@pytest.fixture
def page():
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"), args=flags)
        page, problems = browser.new_context(offline=True).new_page(), []
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", problems.append)
        page.on(
            "request",
            lambda request: request.url.startswith("http") and problems.append(request.url),
        )
        yield page
        browser.close()
    assert problems == []


def shown(page):
    return int(re.match(r"[\d,]+", page.inner_text("#shown"))[0].replace(",", ""))


def click_at(page, longitude, latitude):
    page.evaluate(f"void map.setView([{latitude}, {longitude}], 13, {{animate: false}})")
    page.click("#map")


def test_filters_slider_and_clicks(page, aegean, configure, firesift, tmp_path):
    pd.DataFrame({"name": [MARKUP], "lon": 23.072, "lat": 37.919}).to_csv(tmp_path / "sites.csv")
    store(configure(known_sites=tmp_path / "sites.csv"), aegean)
    firesift("map", "--to", "2026-08-01", "--out", tmp_path / "map.html")
    week = aegean[aegean["acquired_at"].between("2026-07-26", "2026-08-02")]
    page.goto((tmp_path / "map.html").as_uri())
    assert shown(page) == len(week)

    page.click("#new button")
    expect(page.locator(".leaflet-popup")).to_contain_text("km²")
    page.keyboard.press("Escape")
    page.uncheck("#vegetation_fire")
    assert 0 < (others := shown(page)) < len(week)
    click_at(page, 23.072, 37.919)
    popup = page.locator(".leaflet-popup", has_text="Probability")
    expect(popup).to_contain_text(f"known site: {MARKUP}")
    assert (popup.locator("img, b").count(), popup.locator(".months span").count()) == (0, 12)

    page.locator("#until").click()
    assert 0 < shown(page) < others


def test_a_photo_shows_with_its_thumbnail(page, inbox, firesift, tmp_path):
    scene(True).save(inbox / "<b>a.jpg", exif=tags(23.2, 38.1, "2026:08:01 15:00:00"))
    firesift("photos", "score", inbox, "--out", tmp_path / "out.csv")
    firesift("map", "--out", tmp_path / "map.html")
    page.goto((tmp_path / "map.html").as_uri())
    page.click("#photos button")
    expect(page.locator(".leaflet-popup")).to_contain_text("<b>a.jpg")
    expect(page.locator(".leaflet-popup img")).to_have_js_property("naturalWidth", 96)


def test_a_hundred_thousand_points_and_none(page, aegean, workspace, tmp_path):
    store(workspace, aegean[-500:])
    few = stored_snapshot(workspace, None, None, None, None)
    rows = few.detections.sample(100_000, replace=True, random_state=0).sort_values("acquired_at")
    rows[["longitude", "latitude"]] += np.random.default_rng(0).normal(0, 1, (len(rows), 2))
    for count in (100_000, 0):
        snapshot = replace(few, detections=rows[:count], events=few.events[:count], tables={})
        (path := tmp_path / f"{count}.html").write_bytes(map_page(snapshot))
        page.goto(path.as_uri())
        assert shown(page) == count
        page.check("#only-review")
        assert shown(page) == rows["review"][:count].sum()


def test_a_quiet_week_opens_on_the_regions_sites(page, aegean, workspace, tmp_path):
    store(workspace, aegean)
    quiet = replace(
        busy := stored_snapshot(workspace, None, None, None, None), detections=busy.detections[:0]
    )
    (tmp_path / "map.html").write_bytes(map_page(quiet))
    page.goto((tmp_path / "map.html").as_uri())
    assert 15 < page.evaluate("map.getCenter().lng") < 35
