import json
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firesift.connectors.files.lists import parse_list, read_lists
from firesift.core.errors import InputError
from firesift.core.lists import PublishedLists
from firesift.demo.lists import workbook


def test_the_published_files(data):
    lists = read_lists(data / "lists")
    assert lists.survey_years == list(range(2012, 2023))
    assert lists.flares.dtypes.equals(PublishedLists.none().flares.dtypes)
    years = lists.flares.groupby("year")
    assert years.size()[[2019, 2022]].tolist() == [8077, 9956]  # 2019 lists its sites twice
    assert years["volume"].sum().between(145, 165).all()
    assert years["detection_frequency"].max().eq(1).all()
    largest = lists.flares.query("year == 2022").nlargest(1, "volume").iloc[0]
    assert largest.tolist() == pytest.approx(
        [
            47.283695,
            31.026453,
            2022,
            (date(2023, 7, 1) - date(1970, 1, 1)).days,
            1.186921,
            1655.99,
            0.951613,
        ]
    )
    palma = lists.volcanoes.set_index("name").loc["La Palma"]
    assert palma.tolist() == pytest.approx([-17.83, 28.57], abs=0.05)


def test_a_site_is_not_listed_for_years_before_it_was_lit():
    rows = [
        ["Flares"],
        ["Latitude", "Longitude", "BCM_2012", "BCM_2013"],
        [1, 2, 0, 0.5],
        ["Total"],
    ]
    flares = parse_list(Path("a.xlsx"), workbook({"sites": rows})).flares
    assert flares[["year", "longitude", "volume"]].to_numpy().tolist() == [[2013, 2, 0.5]]


def test_a_kml_survey_takes_its_year_from_its_name():
    kml = b"""<kml><Folder><Placemark><description>&lt;b&gt;BCM_total=0.25&lt;/b&gt; T avg.=1800 K
    </description><Point><coordinates> 47.5,30.5,0 </coordinates></Point>
    </Placemark></Folder></kml>"""
    site = parse_list(Path("2024_flare_summary_v20250730_j01.kml"), kml).flares.iloc[0]
    assert site[["year", "latitude", "volume", "temperature"]].tolist() == [2024, 30.5, 0.25, 1800]
    with pytest.raises(InputError, match="which year"):
        parse_list(Path("flares.kml"), kml)


def test_heat_of_another_type_is_no_flare():
    balloons = ["Type: upstream oil", "Type: unknown", "<td>Type</td><td>Unknown</td>", ""]
    balloons += ["Type: cement", "<b>Type:</b> LNG"]
    placemarks = "".join(
        f"<Placemark><description><![CDATA[{balloon}<br>BCM_total=0.1]]></description>"
        f"<Point><coordinates>{east},30,0</coordinates></Point></Placemark>"
        for east, balloon in enumerate(balloons)
    )
    kml = parse_list(Path("2024.kml"), f"<kml>{placemarks}</kml>".encode())
    assert kml.flares["longitude"].tolist() == [0, 5]
    rows = [["Latitude", "Longitude", "Type"], [1, 2, "unknown"], [1, 3, "refinery"]]
    sites = parse_list(Path("2024.xlsx"), workbook({"sites": rows}))
    assert sites.flares["longitude"].tolist() == [3]


def test_a_volcano_needs_either_a_geometry_or_its_fields():
    features = [
        {"geometry": None, "properties": {"Volcano_Name": "A", "Latitude": 1, "Longitude": 2}},
        {"geometry": {"coordinates": [4, 3]}, "properties": {"Volcano_Name": "B"}},
        {"geometry": None, "properties": {"Volcano_Name": "C"}},
    ]
    lists = parse_list(Path("v.geojson"), json.dumps({"features": features}).encode())
    assert lists.volcanoes.to_numpy().tolist() == [["A", 2, 1], ["B", 4, 3]]


@given(st.sampled_from(["xlsx", "kml", "geojson", "txt"]), st.binary(max_size=40))
def test_other_bytes_are_refused_by_name(suffix, content):
    with pytest.raises(InputError, match="2020"):
        parse_list(Path(f"2020.{suffix}"), content)
