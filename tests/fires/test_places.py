from datetime import UTC, datetime, timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from firesift.core.errors import InputError
from firesift.fires.assets import assets_near
from firesift.fires.facts.listed import with_facts
from firesift.fires.facts.places import PLACES, towns_in
from firesift.fires.record import FireRecord
from firesift.fires.user_places import places_fingerprint, user_areas, user_assets
from firesift.fires.wording import area_text, compass, local_time
from firesift.storage.user_cache import cached_table
from firesift.storage.workspace import Workspace

NOW = datetime(2023, 8, 3, 0, 12, tzinfo=UTC)


def workspace_with(folder, toml=""):
    (folder / "firesift.toml").write_text(toml)
    workspace = Workspace(folder)
    with workspace.lock():  # the first writer makes the workspace
        return workspace


def fires_at(*points):
    longitude, latitude = np.array(points, float).T
    return pd.DataFrame(
        {
            "id": [f"fire-{n}" for n in range(len(points))],
            "longitude": longitude,
            "latitude": latitude,
            "active": True,
            "area_km2": 4.0,
            "detections": 20,
            "peak_frp": 10.0,
            "land_cover": "forest",
            "first_seen": NOW - timedelta(days=1),
            "last_seen": NOW,
            "geometry": shapely.box(
                longitude - 0.01, latitude - 0.01, longitude + 0.01, latitude + 0.01
            ),
        },
        index=np.arange(len(points))[::-1] + 7,
    )


def record_with(workspace, overpasses):
    record = FireRecord(workspace, is_draft=True)
    record.overpasses = lambda ids, fronts: overpasses[overpasses["event_id"].isin(ids)]
    return record


def with_places(workspace, fires, overpasses=None):
    return with_facts(record_with(workspace, overpasses), fires, NOW)


def write(path, shapes, **columns):
    gpd.GeoDataFrame(columns, geometry=shapes, crs=4326).to_file(path)


def test_a_fire_is_named_by_its_town_and_its_own_country(tmp_path):
    fires = fires_at((23.21, 38.18), (23.9, 41.5), (105.8, 21.1), (21.1, 42.6), (-30, 30))
    greek, bulgarian, vietnamese, kosovan, at_sea = with_places(
        workspace_with(tmp_path), fires
    ).itertuples()
    assert greek.place == "6 km S of Kaparéllion, Central Greece"
    assert (greek.country, greek.time_zone) == ("Greece", "Europe/Athens")
    assert (bulgarian.country, bulgarian.province) == ("Bulgaria", "Blagoevgrad")
    assert (vietnamese.country, kosovan.country) == ("Vietnam", "Kosovo")
    assert pd.isna([at_sea.country, at_sea.province, greek.areas, greek.assets]).all()


def test_a_town_across_the_border_is_said_to_be(tmp_path):
    along_the_border = fires_at(*[(east, 41.36) for east in np.arange(23, 26, 0.02)])
    places = with_places(workspace_with(tmp_path), along_the_border)
    abroad = places[places["place"].str.endswith("(Greece), in Bulgaria")]
    assert len(abroad)
    assert set(abroad["province"]) <= {"Blagoevgrad", "Smolyan", "Kardzhali", "Haskovo"}


def test_the_ends_of_the_map_and_no_fires_keep_the_types(tmp_path):
    workspace = workspace_with(tmp_path)
    fires = fires_at((180, -16.8), (-180, -16.8), (0, 90), (0, -90))
    for chosen in (fires.iloc[:0], fires):
        places = with_places(workspace, chosen)
        assert all(places[name].dtype == each.dtype for name, each in PLACES.columns.items())
    assert places["place"].notna().all()
    assert places["place"].iloc[0] == places["place"].iloc[1]


def test_towns_in_a_box_come_largest_first(tmp_path):
    workspace = workspace_with(tmp_path)
    assert towns_in(workspace, (23, 37.5, 24, 38.5))["name"][0] == "Athens"
    assert {"Suva", "Apia"} <= set(towns_in(workspace, (175, -20, -170, -10))["name"])


def test_a_damaged_parsed_copy_is_made_again(tmp_path):
    (source := tmp_path / "source").write_text("1")
    table = pd.DataFrame({"a": [1]})
    cached_table(tmp_path / "cache", source, table.copy)
    next((tmp_path / "cache").glob("*.parquet")).write_text("junk")
    assert cached_table(tmp_path / "cache", source, table.copy).equals(table)
    assert cached_table(tmp_path / "cache", source, pd.DataFrame).equals(table)


def test_a_fire_lists_each_area_once_and_the_assets_that_it_nears(tmp_path):
    boxes = [
        shapely.box(22, 38, 23, 39),
        shapely.box(23, 38, 24, 38.5),
        shapely.box(23, 38.5, 24, 39),
    ]
    write(tmp_path / "areas.gpkg", boxes, NAME_0=["GR"] * 3, NAME_1=["West", "East", "East "])
    write(tmp_path / "lines.geojson", [shapely.LineString([(22, 38.52), (24, 38.52)])], ref=["L-1"])
    (tmp_path / "villages.csv").write_text("Όνομα;lat;lon\nSouth;38,47;23\nFar;38;23\n")
    toml = 'areas = "areas.gpkg"\nassets = ["lines.geojson", "villages.csv"]'
    workspace = workspace_with(tmp_path, toml)
    fires = fires_at((23, 38.5))
    overpasses = pd.DataFrame(
        {
            "event_id": "fire-0",
            "acquired_at": [NOW - timedelta(days=1), NOW],
            "geometry": [shapely.box(22.99, 38.49, 23.01, 38.495), fires["geometry"].iloc[0]],
        }
    )
    fire = with_places(workspace, fires, overpasses).iloc[0]
    assert fire["areas"] == "East; West"
    assert fire["assets"] == "L-1 (1.1 km, closing in); South (2.2 km)"
    assert assets_near(workspace, fires)["kind"].tolist() == ["line", "point"]
    assert not assets_near(workspace, fires, record_with(workspace, overpasses[1:]))[
        "closing_in"
    ].any()
    record = record_with(workspace, overpasses)
    assert not assets_near(workspace, fires.assign(active=False), record)["closing_in"].any()


@pytest.mark.parametrize("heading", ["Name", "NUTS_NAME", "onoma", "NOM_DEP", "shapeName"])
def test_the_name_column_is_found(tmp_path, heading):
    write(tmp_path / "a.geojson", [shapely.box(0, 0, 1, 1)], code=["EL6"], **{heading: ["Evia"]})
    assert user_areas(workspace_with(tmp_path, 'areas = "a.geojson"'))["name"].tolist() == ["Evia"]


def test_an_unclear_name_column_is_chosen_by_a_setting(tmp_path, monkeypatch):
    write(tmp_path / "a.geojson", [shapely.box(0, 0, 1, 1)], NAME_GR=["Εύβοια"], NAME_EN=["Evia"])
    monkeypatch.setenv("FIRESIFT_AREAS", str(tmp_path / "a.geojson"))
    with pytest.raises(InputError, match=r"name_gr .*name_en .*name_columns"):
        user_areas(Workspace(tmp_path / "none"))
    monkeypatch.setenv("FIRESIFT_NAME_COLUMNS", "other; NAME_EN")
    assert user_areas(Workspace(tmp_path / "none"))["name"].tolist() == ["Evia"]
    assert not (tmp_path / "none").exists()


def test_a_broken_file_gives_way_to_its_copy_while_others_change(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"name,lat,lon\n{name},1,2\n")
    workspace = workspace_with(tmp_path, 'assets = "a.csv; b.csv"')
    before = places_fingerprint(workspace)
    (tmp_path / "b.csv").unlink()
    assert places_fingerprint(workspace) == before
    (tmp_path / "a.csv").write_text("name,lat,lon\nnew,1,2\n")
    assert user_assets(workspace)["name"].tolist() == ["new", "b"]
    assert places_fingerprint(workspace) != before
    assert "last good copy is in use" in "".join(workspace.notices.values())


def test_wording():
    assert [compass(degrees) for degrees in (359, 140)] == ["north", "south-east"]
    assert local_time(NOW, "Europe/Athens", NOW) == "03:12 local time on 3 Aug"
    assert local_time(NOW, None, NOW.replace(year=2030)) == f"00:12 UTC on 3 Aug {NOW.year}"
    assert [area_text(km2) for km2 in (0.44, 9.97, 1234)] == ["0.4 km²", "10 km²", "1,234 km²"]


@pytest.mark.parametrize(
    ("setting", "file", "names"),
    [
        ("assets", "assets_unnamed.geojson", 3),
        ("assets", "assets_only_text_is_no_name.csv", 3),
        ("areas", "areas_same_name.geojson", ["Lakeside (North)", "Lakeside (South)", "Hilltop"]),
        ("areas", "areas_local_language_levels.geojson", ["Lago", "Serra", "Vale"]),
    ],
)
def test_every_area_and_asset_is_itself(configure, data, setting, file, names):
    workspace = configure({setting: data / "cases" / file})
    found = (user_areas if setting == "areas" else user_assets)(workspace)["name"].tolist()
    assert len(set(found)) == 3
    assert names in (3, found)
    assert not any("service" in name for name in found)


def test_the_advice_names_the_most_distinct_column(configure, data):
    workspace = configure(assets=data / "cases/assets_advice_names_wrong_column.geojson")
    with pytest.raises(InputError, match='name_columns = "sub_1"'):
        user_assets(workspace)


def test_only_the_parts_of_a_line_that_meet_are_one_asset(tmp_path):
    parts = [[(22, 38), (22.1, 38)], [(22.1, 38), (22.2, 38)], [(25, 40), (25.1, 40)]]
    write(tmp_path / "a.geojson", list(map(shapely.LineString, parts)), name=["L-150"] * 3)
    assets = user_assets(workspace_with(tmp_path, 'assets = "a.geojson"'))
    assert shapely.length(assets["geometry"]).tolist() == pytest.approx([0.2, 0.1])
    assert assets["name"].is_unique
