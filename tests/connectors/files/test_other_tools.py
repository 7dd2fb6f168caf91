"""Files as other programs write them: formats, code pages, time zones, units and longitudes."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from firesift.connectors.files.daily_tables import read_daily_table
from firesift.connectors.files.lists import read_list
from firesift.connectors.files.user_labels import read_known_sites
from firesift.connectors.files.vectors import file_region
from firesift.connectors.firms.files import read_download
from firesift.connectors.firms.records import read_csv
from firesift.connectors.services.countries import Country, country_region
from firesift.core.errors import InputError
from firesift.core.settings import Settings
from firesift.core.settings_file import load_settings
from firesift.demo.lists import workbook
from firesift.fires.user_labels import UserFiles
from firesift.flows.danger.index import NEEDED_COLUMNS, with_fire_weather_index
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
        *("20250813T210000Z", "202508132100", "2025-08-13 9 PM", "2025-08-14T00:00:00+10:00"),
        *("Wed Aug 13 2025 17:00:00 GMT-0700 (Pacific Daylight Time)", "2025-08-13 17:00 PDT"),
        "13/08/2025 17:39 -07:00",
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_date_through_a_time_zone(date):
    pd.testing.assert_frame_equal(detections({"acq_date": date, "daynight": ""}), detections({}))


@pytest.mark.parametrize("date", ["2025-08-13 12:00", "2025-08-13 17:39"])
def test_a_date_that_could_be_either_day_is_refused(date):
    with pytest.raises(InputError, match=r"line 2.*time zone"):
        detections({"acq_date": date})


@pytest.mark.parametrize("name", ["f.gpkg", "f.fgb", "f.shp", "f.geojson", "f.parquet", "f.csv"])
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


def test_footprints_and_geoarrow_points(tmp_path):
    table = pd.read_csv(io.StringIO(firms_text({})))
    points = shapely.points(table.pop("longitude"), table.pop("latitude"))
    squares = shapely.buffer(points, 0.002, cap_style="square")
    gpd.GeoDataFrame(table, geometry=squares, crs=4326).to_file(tmp_path / "f.geojson")
    shapes = gpd.GeoDataFrame(table, geometry=points, crs=4326)
    shapes.to_parquet(tmp_path / "f.parquet", geometry_encoding="geoarrow")
    for path in tmp_path.iterdir():
        pd.testing.assert_frame_equal(read_download(path).detections, detections({}))


@pytest.mark.parametrize("orient", ["columns", "split", "table", "lines"])
def test_json_as_pandas_writes_it(tmp_path, orient):
    rows = {}, {"latitude": 12.5}
    options = {"orient": "records", "lines": True} if orient == "lines" else {"orient": orient}
    pd.read_csv(io.StringIO(firms_text(*rows))).to_json(path := tmp_path / "f.json", **options)
    pd.testing.assert_frame_equal(read_download(path).detections, detections(*rows))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_is_read_unless_it_is_cut(tmp_path, suffix, module):
    packed = module.compress(firms_text({}).encode())
    (path := tmp_path / f"f.csv.{suffix}").write_bytes(packed)
    pd.testing.assert_frame_equal(read_download(path).detections, detections({}))
    path.write_bytes(packed[:-9])
    with pytest.raises(InputError, match="cut short"):
        read_download(path)


def test_a_zip_inside_a_zip_is_not_passed_over(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.writestr("viirs.csv", firms_text({}))
        archive.writestr("modis.zip", b"PK")
    with pytest.raises(InputError, match=r"modis\.zip is an archive"):
        read_download(path)


@pytest.mark.parametrize(("cell", "time"), [("1,000", "10:00"), ("11:04:59.52", "11:05")])
def test_a_time_that_a_spreadsheet_formatted(cell, time):
    assert f"{detections({'acq_time': cell})['acquired_at'].iloc[0]:%H:%M}" == time


@pytest.mark.parametrize(
    ("name", "right", "wrong"), [("frp", "MW", "kW"), ("acq_time", "HHMM UTC", "UTC+3")]
)
def test_a_unit_in_a_download_s_heading(name, right, wrong):
    text = firms_text({}).replace(name, name + " ({})")
    assert len(read_csv("f.csv", text.format(right).encode()).detections) == 1
    with pytest.raises(InputError, match=f"has {name} in"):
        read_csv("f.csv", text.format(wrong).encode())


def test_a_joined_file_with_another_order_of_columns():
    first = pd.read_csv(io.StringIO(firms_text({}))).rename(columns={"latitude": "lat"})
    second = first.assign(lat=1.5, scan=0.7)[first.columns[::-1].insert(0, "lat").unique()]
    text = first.to_csv(index=False) + second.to_csv(index=False)
    download = read_csv("f.csv", text.encode())
    assert (len(download.detections), download.bad_rows) == (2, [])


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


def test_a_flare_whose_cells_are_text_with_decimal_commas(tmp_path):
    rows = [["Latitude", "Longitude", "BCM 2020"], [31.5, 6.25, 0.5], ["28,5", "19,5", "0,25"]]
    (path := tmp_path / "flares.xlsx").write_bytes(workbook({"sites": rows}))
    assert read_list(path).flares["volume"].tolist() == [0.5, 0.25]


def test_reported_regions(data):
    fiji = file_region(data / "cases/region_ring_jumps_at_180.geojson").area
    assert shapely.intersects_xy(fiji, [179.5, 30], [-16.7, -16.5]).tolist() == [True, False]
    panned = file_region(data / "cases/region_lon_over_360.geojson").area
    assert panned.equals(shapely.box(21, 37, 24, 39))


@pytest.mark.parametrize(
    ("west", "east", "width"),
    [
        (175, -175, 10),
        (175, 185, 10),
        (-339, -336, 3),
        (-180, 180, 360),
        (350, 10, 20),
        (-200, 200, 360),
    ],
)
def test_a_box_keeps_its_width(tmp_path, west, east, width):
    box = shapely.geometry.mapping(shapely.box(west, 0, east, 1))
    (path := tmp_path / "a.geojson").write_text(json.dumps(box))
    area = file_region(path).area
    assert area.area == width
    assert shapely.box(-180, 0, 180, 1).covers(area)


def test_a_belt_round_the_world_is_not_turned_inside_out(tmp_path):
    belt = shapely.geometry.mapping(shapely.box(-170, -23, 170, 23))
    (path := tmp_path / "a.geojson").write_text(json.dumps(belt))
    with pytest.raises(InputError, match="Cut it in two"):
        file_region(path)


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
        ("temp,wind,windUnit\n1,2,kn", "wind in kn"),
        ("temp,rain (mm/3h)\n1,2", "rain in mm/3h"),
        ("temp,rain (in 24h)\n1,2", "rain in in 24h"),
        ("temp,wind\n,mph\n1,2", "wind in mph"),
        ("temp,wind (km/h)\n1,2\ntemp,wind (mph)\n1,2", "wind in mph"),
        ("temp,wind,units\n1,2,imperial", "line 2: 'imperial' may be the unit of wind"),
        ("Wind speed in knots\ntemp,wind\n1,2", "line 1: 'Wind speed in knots' may be"),
        ("°F,%\ntemp,rh\n1,2", "line 1: '°F' may be the unit of temp"),
        ("temp,rain\n1,2\n# Rain in inches", "line 3: '# Rain in inches' may be"),
        ("rh,wind\n1,m s-1\n1,2", "line 2: 'm s-1' may be"),
    ],
)
def test_an_unknown_unit_is_never_the_default(tmp_path, text, cause):
    (path := tmp_path / "w.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_daily_table(path, ("wind",))


def test_a_heading_s_unit_overrules_a_note(tmp_path):
    (path := tmp_path / "w.csv").write_text("Gusts in m/s\ntemp,wind km/h,gust\n1,2,3")
    assert read_daily_table(path).values.to_numpy().tolist() == [[1, 2]]


@pytest.mark.parametrize("heading", ["rain %", "rain_in"])
def test_a_column_in_another_unit_is_named(tmp_path, heading):
    (path := tmp_path / "w.csv").write_text(f"date,temp,rh,wind,{heading}\n2025-07-01,1,2,3,4")
    with pytest.raises(InputError, match=f"rain. It has '{heading}'"):
        index_of(path)


@pytest.mark.parametrize(
    ("heading", "cell"), [("lat_dd", -35), ("Latitude °N", -35), ("Latitude (°S)", 35)]
)
def test_other_headings_of_a_latitude(tmp_path, heading, cell):
    (path := tmp_path / "w.csv").write_text(f"temp,rh,{heading}\n1,2,{cell}")
    assert read_daily_table(path).values["latitude"].tolist() == [-35]


def test_an_unreadable_latitude_column_is_not_replaced_by_the_option(tmp_path):
    (path := tmp_path / "w.csv").write_text(
        "date,temp,rh,wind,rain,lat\n2025-07-01,1,2,3,4,4200000"
    )
    with pytest.raises(InputError, match="latitude can't be '4200000'"):
        index_of(path)


def test_other_spellings_of_the_default_units(tmp_path):
    text = 'tas (degC),"wind (10 m, km h-1)",pr [mm/day],rh (in %)\n1,2,3,4'
    (path := tmp_path / "w.csv").write_text(text)
    assert read_daily_table(path).values.to_numpy().tolist() == [[1, 2, 3, 4]]


def test_a_night_keeps_the_last_good_copy_of_a_file_saved_in_a_code_page(tmp_path):
    sites = write_site(tmp_path / "sites.csv", "Ελευσίνα", "utf-8")
    workspace = Workspace(tmp_path / "workspace", Settings(known_sites=sites))
    rows = detections({"latitude": 38, "longitude": 23})
    UserFiles(workspace, lenient=True)
    write_site(sites, "Άλλο", "cp1253")
    assert UserFiles(workspace, lenient=True).sites_at(rows)["name"].tolist() == ["Ελευσίνα"]
    greek = Workspace(workspace.root, Settings(known_sites=sites, encoding="windows-1253"))
    assert UserFiles(greek, lenient=True).sites_at(rows)["name"].tolist() == ["Άλλο"]


def test_a_number_among_text_with_decimal_commas_keeps_its_size(tmp_path):
    header, row = (line.split(",") for line in firms_text({}).splitlines())
    row = [cell.replace(".", ",") for cell in row]
    row[header.index("frp")] = 1.125
    (path := tmp_path / "a.xlsx").write_bytes(workbook({"fires": [header, row]}))
    assert read_download(path).detections["frp"].tolist() == [1.125]
