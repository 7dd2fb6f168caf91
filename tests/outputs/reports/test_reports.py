import geopandas as gpd
import pandas as pd
import pytest
import shapely

from tests.support import inside, moment, store

WEST, EAST = "=West <b>Boeotia</b>", "East"
FIGURES = ["fires", "area_km2", "agricultural_fires", "agricultural_km2"]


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
    assert areas[FIGURES].sum().tolist() == pytest.approx(whole[FIGURES].sum().tolist())
    assert whole.loc["2026-07", "largest_km2"] > 100
    assert areas.loc[EAST, "largest_km2"] == whole.loc["2026-07", "largest_km2"]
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
