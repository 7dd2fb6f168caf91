import geopandas as gpd
import pytest
import shapely

from firesift.connectors.services.countries import Country, countries_in
from firesift.core.errors import InputError, ServiceError
from firesift.core.region import Box
from firesift.demo.firms import FirmsStandIn
from firesift.demo.server import Response
from firesift.flows.detections.regions import all_countries, find_region
from tests.support import detections, moment


@pytest.fixture
def outlines(data, configure):
    greece = gpd.read_file(data / "regions/greece.geojson").geometry[0]
    countries = {"Greece": greece, "Turkey": shapely.box(26.7, 36.7, 44, 42)}
    with FirmsStandIn(detections(), moment("2025-01-01"), countries=countries) as stand_in:
        yield stand_in, configure(stand_in.settings(with_key=False))


def test_a_country_takes_in_its_waters_but_not_its_neighbour(outlines):
    stand_in, workspace = outlines
    region = find_region(workspace, " GREECE")
    places = [(23.7, 38.0), (24.45, 40.79), (26.9, 38.9)]  # Athens, a platform, Turkey
    rows = detections(*({"longitude": x, "latitude": y} for x, y in places))
    assert (region.name, region.holds(rows).tolist()) == ("greece", [True, True, False])
    with pytest.raises(InputError, match="Did you mean Greece"):
        find_region(workspace, "Grece")
    assert len(stand_in.requests) == 1


def test_a_box_finds_the_countries_in_it(outlines):
    workspace = outlines[1]
    for box, names in (("19,34,29,42", ["Greece", "Turkey"]), ("30,37,40,40", ["Turkey"])):
        found = countries_in(find_region(workspace, box), all_countries(workspace))
        assert [country.name for country in found] == names


def test_an_error_page_is_not_kept_as_the_outlines(outlines):
    stand_in, workspace = outlines
    stand_in.tamper = lambda *_: Response(b"<html>Sign in</html>")
    with pytest.raises(ServiceError, match="Sign in"):
        find_region(workspace, "Greece")
    assert not workspace.root.exists()


def test_old_names_in_the_archive_index():
    korea = Country("South Korea", "KOR", frozenset({"south-korea"}), shapely.Point())
    assert korea.archive_names(["Dem_Rep_Korea", "Republic_of_Korea"]) == ["Republic_of_Korea"]


def test_a_box_across_the_antimeridian_is_two(workspace):
    assert find_region(workspace, "179, -18, -179, -16").boxes() == [
        Box(-180, -18, -179, -16),
        Box(179, -18, 180, -16),
    ]


def test_a_file_in_another_projection(workspace, tmp_path):
    area = gpd.GeoSeries([shapely.box(22, 38, 23, 39)], crs=4326).to_crs(2100)
    area.to_file(tmp_path / "My Área.gpkg")
    region = find_region(workspace, str(tmp_path / "My Área.gpkg"))
    assert region.name == "my-area"
    assert region.area.bounds == pytest.approx((22, 38, 23, 39))


@pytest.mark.parametrize(
    "text",
    ["", "20,40,25,35", "20,35,25", "20,35,200,40", "gone.geojson", "~nobody0/a.kmz", "9" * 300],
)
def test_bad_regions(workspace, text):
    with pytest.raises(InputError, match="region"):
        find_region(workspace, text)
