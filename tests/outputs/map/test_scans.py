import pandas as pd
import pytest

from tests.scans.conftest import desk, publishing, scans, watch  # noqa: F401
from tests.support import patch_of


@pytest.mark.usefixtures("publishing")
def test_the_map_shows_provisional_fires_and_power_through_time(watch, visit):  # noqa: F811
    watch.hold(*patch_of(12, frp=30), *patch_of(1, frp=30, acq_time=230))
    of_the_known = scans("08-14T09:00", [500] * 6 + [900] * 2, 22.1, 39.5)
    watch.eumetview.pixels = pd.concat([scans("08-14T10:00", [40, 60]), of_the_known])
    watch.turn("08-14T10:15")
    page = visit(next(watch.root.glob("layers/*/map.html")))
    assert page.inner_text("#total-burning b") == "1"
    assert "Unconfirmed" in page.inner_text("#key")
    unconfirmed, burning = page.locator("#list button").all_inner_texts()
    assert ("60 MW" in unconfirmed, "900 MW in scans" in burning) == (True, True)
    page.locator("#list button").last.click()
    powers = page.locator(".timed li > :last-child").all_inner_texts()
    assert powers == ["360 MW", "30 MW", "500 MW", "900 MW"]
    page.go_back()
    page.locator("#list button").first.click()
    assert "It may be no fire" in page.inner_text(".caution")
