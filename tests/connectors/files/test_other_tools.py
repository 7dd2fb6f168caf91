"""Files as other programs write them: formats, code pages, time zones, units and longitudes."""

import gzip
import io
import json

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from firesift.connectors.files.daily_tables import read_daily_table
from firesift.connectors.files.user_labels import read_known_sites
from firesift.connectors.files.vectors import file_region
from firesift.connectors.firms.files import read_download
from firesift.connectors.firms.records import read_csv
from firesift.connectors.services.countries import Country, country_region
from firesift.core.errors import InputError
from firesift.core.settings import Settings
from firesift.core.settings_file import load_settings
from firesift.demo.lists import workbook
from firesift.flows.danger.index import NEEDED_COLUMNS, with_fire_weather_index
from firesift.flows.detections.user_labels import UserFiles
from firesift.storage.workspace import Workspace
from tests.support import detections, firms_text

NAMES = {
    "cp1250": "Łódź",
    "cp1251": "Бургас",
    "cp1252": "Aciérie",
    "cp1253": "Ελευσίνα",
    "cp1254": "Aliağa",
    "shift_jis": "川崎",
    "gbk": "大庆",
}


def write_site(path, name, encoding):
    site = gpd.GeoDataFrame({"name": [name]}, geometry=[shapely.Point(23, 38)], crs=4326)
    if path.suffix == ".shp":
        site.to_file(path, encoding={"shift_jis": "cp932"}.get(encoding, encoding))
        assert read_known_sites(path)["name"].tolist() == [name]
        path.with_suffix(".cpg").unlink()
    elif path.suffix == ".csv":
        path.write_text(f"name,lat,lon\n{name},38,23\n", encoding)
    else:
        path.write_text(site.to_json(ensure_ascii=False), encoding)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".geojson", ".shp"])
@pytest.mark.parametrize("encoding", NAMES)
def test_a_name_is_right_or_refused_with_both_mends(tmp_path, suffix, encoding):
    name = NAMES[encoding]
    path = write_site(tmp_path / f"a{suffix}", name, encoding)
    with pytest.raises(InputError, match=r"Save it as UTF-8.*setting encoding"):
        read_known_sites(path)
    assert read_known_sites(path, encoding)["name"].tolist() == [name]
    assert read_known_sites(write_site(path, name, "utf-8"))["name"].tolist() == [name]


def test_the_setting_takes_known_encodings_only(tmp_path):
    (file := tmp_path / "firesift.toml").write_text('encoding = "CP1253"')
    assert load_settings(file).encoding == "windows-1253"
    file.write_text('encoding = "ansi"')
    with pytest.raises(InputError, match="encoding: give an encoding"):
        load_settings(file)


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n", b"PK\3\4\0\0", b"l\0a\0t\0"])
def test_no_message_has_raw_bytes(content):
    with pytest.raises(InputError, match="not text") as caught:
        read_csv("f.csv", content)
    assert "\\x" not in str(caught.value)


def test_a_shapefile_without_its_table(tmp_path, caplog):
    gpd.GeoSeries([shapely.box(1, 1, 2, 2)], crs=4326).to_file(path := tmp_path / "a.shp")
    path.with_suffix(".dbf").unlink()
    for read in (read_known_sites, read_download):
        with pytest.raises(InputError, match=r"lacks its \.dbf"):
            read(path)
    assert file_region(path).area.bounds == (1, 1, 2, 2)
    assert "lacks its .dbf" in caplog.text


@pytest.mark.parametrize(
    "name",
    [
        *("date_arcgis_evening_before.csv", "date_local_midnight_as_utc.csv", "esri_json.json"),
        *("viirs_v1_no_daynight.csv", "position_only_in_geometry.geojson"),
        *("firms.csv.gz", "firms.parquet"),
    ],
)
def test_reported_downloads(data, name):
    rows = read_download(data / "cases" / name).detections[:3]
    assert rows["latitude"].tolist() == pytest.approx([38.51234, 38.51571, 38.51908])
    assert set(rows["acquired_at"].dt.strftime("%m-%d %H:%M")) == {"08-13 11:05"}
    assert set(rows["daynight"]) == {"D"}


@pytest.mark.parametrize(
    "date",
    [
        *("2025-08-14T00:00:00+03:00", "2025-08-14T07:00:00Z", "2025-08-13 18:30", "45882.875"),
        *("1755118800000", "2025-08-14T00:39:00Z", "14.08.2025 02:00"),
    ],
)
def test_a_date_through_a_time_zone(date):
    pd.testing.assert_frame_equal(detections({"acq_date": date, "daynight": ""}), detections({}))


@pytest.mark.parametrize("date", ["2025-08-13 12:00", "2025-08-13 17:39"])
def test_a_date_that_could_be_either_day_is_refused(date):
    with pytest.raises(InputError, match=r"line 2.*time zone"):
        detections({"acq_date": date})


@pytest.mark.parametrize("name", ["f.gpkg", "f.shp", "f.geojson", "f.parquet", "f.csv"])
def test_a_position_that_is_only_in_the_geometry(tmp_path, name):
    table = pd.read_csv(io.StringIO(firms_text({})))
    points = gpd.points_from_xy(table.pop("longitude"), table.pop("latitude"))
    shapes, path = gpd.GeoDataFrame(table, geometry=points, crs=4326), tmp_path / name
    if name == "f.csv":
        shapes.to_csv(path)
    elif name == "f.parquet":
        shapes.to_crs(3857).to_parquet(path)
    else:
        shapes.to_crs(3857).to_file(path)
    pd.testing.assert_frame_equal(read_download(path).detections, detections({}))


def test_a_cut_gzip_is_refused(tmp_path):
    (path := tmp_path / "f.csv.gz").write_bytes(gzip.compress(firms_text({}).encode())[:-9])
    with pytest.raises(InputError, match="cut short"):
        read_download(path)


@pytest.mark.parametrize("joint", ["\n", "", "\r\n\ufeff"])
def test_viirs_and_modis_joined_into_one_file(joint):
    modis = firms_text({"satellite": "Aqua", "confidence": 85, "type": 0})
    modis = modis.replace("bright_ti4", "brightness").replace("bright_ti5", "bright_t31")
    download = read_csv("f.csv", (firms_text({}).rstrip() + joint + modis).encode())
    assert sorted(download.detections["instrument"]) == ["MODIS", "VIIRS"]
    assert download.bad_rows == []


def test_spreadsheets(tmp_path):
    rows = [line.split(",") for line in firms_text({}).splitlines()]
    rows[1][rows[0].index("acq_date")], rows[1][rows[0].index("acq_time")] = 45883, 39 / 1440
    sites = [["Our sites"], ["Name", "Lat", "Lon"], ["Ελευσίνα", 38, 23.5]]
    (path := tmp_path / "a.xlsx").write_bytes(workbook({"notes": [["Hello"]], "fires": rows}))
    pd.testing.assert_frame_equal(read_download(path).detections, detections({}))
    path.write_bytes(workbook({"sites": sites}))
    assert read_known_sites(path)["name"].tolist() == ["Ελευσίνα"]
    path.write_bytes(workbook({"old": sites, "new": sites}))
    with pytest.raises(InputError, match=r"2 sheets \(old, new\)"):
        read_known_sites(path)


def test_reported_regions(data):
    fiji = file_region(data / "cases/region_ring_jumps_at_180.geojson").area
    assert shapely.intersects_xy(fiji, [179.5, 30], [-16.7, -16.5]).tolist() == [True, False]
    panned = file_region(data / "cases/region_lon_over_360.geojson").area
    assert panned.equals(shapely.box(21, 37, 24, 39))


@pytest.mark.parametrize(
    ("west", "east", "width"), [(175, -175, 10), (175, 185, 10), (-339, -336, 3), (-180, 180, 360)]
)
def test_a_box_keeps_its_width(tmp_path, west, east, width):
    box = shapely.geometry.mapping(shapely.box(west, 0, east, 1))
    (path := tmp_path / "a.geojson").write_text(json.dumps(box))
    area = file_region(path).area
    assert area.area == width
    assert shapely.box(-180, 0, 180, 1).covers(area)


def test_countries_whose_code_natural_earth_lacks():
    france = Country("France", "FRA", frozenset({"france", "99"}), shapely.box(0, 44, 5, 49))
    norway = Country("Norway", "NOR", frozenset({"norway", "99"}), shapely.box(6, 59, 9, 62))
    names = [country_region(code, [france, norway]).name for code in ("FR", "NO")]
    assert names == ["france", "norway"]


def index_of(path, latitude=38):
    return with_fire_weather_index(read_daily_table(path, NEEDED_COLUMNS), latitude, range(1, 6))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("wind_mp_h", "wind in mp/h"), ("rain_flux", "rain in kg m-2 s-1"), ("hourly", "noon rows")],
)
def test_reported_weather_that_is_refused(data, name, cause):
    with pytest.raises(InputError, match=cause):
        index_of(data / f"cases/{name}.csv")


def test_reported_weather_that_is_read(data, caplog):
    assert read_daily_table(data / "cases/rh_100.01.csv").values["rh"].iloc[3] == 100
    assert "counts as 100" in caplog.text
    fwi = index_of(data / "cases/latitude_column_and_option.csv")["fwi"]
    assert fwi.iloc[-1] == pytest.approx(23.7, abs=0.05)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("temp,wind (furlongs/day)\n1,2", "wind in furlongs/day"),
        ("temp,wind (mm)\n1,2", "wind in mm"),
        ("temp,rain (in)\n1,2", "rain in in"),
        ("temp,rain\nK,kg m-2 s-1\n1,2", "temp in K"),
        ("temp,wind,wind_unit\n1,2,kn", "wind in kn"),
    ],
)
def test_an_unknown_unit_is_never_the_default(tmp_path, text, cause):
    (path := tmp_path / "w.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_daily_table(path)


def test_other_spellings_of_the_default_units(tmp_path):
    text = 'tas (degC),"wind (10 m, km h-1)",pr [mm/day],rh (in %)\n1,2,3,4'
    (path := tmp_path / "w.csv").write_text(text)
    assert read_daily_table(path).values.to_numpy().tolist() == [[1, 2, 3, 4]]


def test_a_night_keeps_the_last_good_copy_of_a_file_saved_in_a_code_page(tmp_path):
    sites = write_site(tmp_path / "sites.csv", "Ελευσίνα", "utf-8")
    workspace = Workspace(tmp_path / "workspace", Settings(known_sites=sites))
    rows = detections({"latitude": 38, "longitude": 23})
    UserFiles.for_night(workspace)
    write_site(sites, "Άλλο", "cp1253")
    assert UserFiles.for_night(workspace).sites_at(rows)["name"].tolist() == ["Ελευσίνα"]
    greek = Workspace(workspace.root, Settings(known_sites=sites, encoding="windows-1253"))
    assert UserFiles.for_night(greek).sites_at(rows)["name"].tolist() == ["Άλλο"]
