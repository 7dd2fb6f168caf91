import json

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from firesift.connectors.services.countries import Country, country_region
from firesift.flows.views import stored_totals
from tests.support import detections, inside, moment, patch_of, store

WEST, EAST = "=West <b>Boeotia</b>", "East"
FIGURES = [
    "fires",
    "area_km2",
    "agricultural_fires",
    "agricultural_km2",
    "burnt_km2",
    "burnt_high_km2",
]


@pytest.fixture
def report(aegean, configure, firesift, tmp_path):
    """On ingested days, with two prefectures that the Boeotia fire straddles."""
    boxes = [shapely.box(22.5, 37.5, 23.2, 38.7), shapely.box(23.2, 37.5, 23.8, 38.7)]
    gpd.GeoDataFrame({"name": [WEST, EAST]}, geometry=boxes, crs=4326).to_file(tmp_path / "a.gpkg")
    summer = aegean["acquired_at"].between(moment("2026-07-01"), moment("2026-08-04"))
    store(configure(areas=tmp_path / "a.gpkg"), aegean[summer & inside(aegean, 22, 37, 24, 39)])

    def report(name, *words):
        done = firesift("report", "--out", tmp_path / name, *words)
        assert done.status == 0, done.err
        path = tmp_path / name
        return pd.read_csv(path, index_col=0) if name.endswith("csv") else path.read_text()

    return report


def test_months_and_areas_add_up_to_the_whole(report):
    # July first, while August, in which its largest fire mostly burnt, is not yet on record.
    spans = [("07-01", "07-31"), ("08-01", "08-31")]
    months = pd.concat(
        report("m.csv", "--from", f"2026-{a}", "--to", f"2026-{b}") for a, b in spans
    )
    dates = "--from", "2026-06-01", "--to", "2026-08-31"
    whole, areas = report("w.csv", *dates), report("a.csv", *dates, "--by", "area")
    assert months.sort_index()[FIGURES].to_numpy() == pytest.approx(whole[FIGURES][1:].to_numpy())
    assert areas[FIGURES].sum().tolist() == pytest.approx(whole[FIGURES].sum().tolist(), abs=0.03)
    # That fire began on 31 July.
    assert whole.loc["2026-07", "largest_km2"] < 50 < whole.loc["2026-08", "largest_km2"]
    assert (areas["largest_km2"][:2] > 20).all()
    assert whole["partial"].tolist() == [True, False, True]
    assert f"'{WEST}" in areas.index
    assert whole.loc["2026-06", FIGURES].isna().all()
    assert whole.loc["2026-08", "days_not_fetched"] == 28

    page = report("a.html", *dates, "--by", "area")
    assert "=West &lt;b&gt;Boeotia" in page
    assert "not days without fires" in page


def test_the_situation_leads_with_the_worst_fire(report):
    fires, page = report("s.csv"), report("s.html")
    worst = fires.iloc[0]
    assert worst["area_km2"] > 100
    assert worst["last_seen_local"].endswith("+03:00")
    assert WEST in worst["areas"]
    assert EAST in worst["areas"]
    assert f"The worst, {worst['place']}" in page
    assert "<b>Boeotia" not in page


def test_a_country_has_only_what_burnt_in_it(workspace):
    """The outline ends at the Evros, so its margin takes in a strip of Turkey."""
    outline = shapely.box(25.5, 40.9, 26.32, 41.3)
    greece = country_region("Greece", [Country("Greece", "GRC", frozenset(["greece"]), outline)])
    across = [{"longitude": 26.27 + step / 250, "latitude": 41.1} for step in range(30)]
    store(workspace, detections(*patch_of(25, 25.9, 41.1), *patch_of(9, 26.5, 41.0), *across))
    everything, by_month, by_area = (
        stored_totals(workspace, region, None, None, by_area)
        for region, by_area in [(None, False), (greece, False), (greece, True)]
    )
    whole, own = everything.totals(), by_month.totals()
    (name, abroad), *others = own["elsewhere"].items()
    assert (name, others) == ("Turkey", [])
    counts = [each["fires"] + each["agricultural_fires"] for each in (whole, own, abroad)]
    assert counts == [3, 2, 2]
    for figure in ("burnt_km2", "agricultural_km2"):
        assert own[figure] + abroad[figure] == pytest.approx(whole[figure], abs=0.02)
        for totals in (by_month, by_area):
            assert totals.table()[figure].sum() == pytest.approx(own[figure], abs=0.02)
    assert by_area.table()["province"].str.endswith("Greece").all()
    assert b"Turkey" in by_month.page()


def test_days_without_fires_give_zeros(workspace, firesift, tmp_path):
    store(workspace, detections({}))
    for by in ("month", "area"):
        done = firesift(
            "report", "--by", by, "--region=0,0,1,1", "--out", tmp_path / "r.html", "--json"
        )
        assert json.loads(done.out)["burnt_km2"] == 0
