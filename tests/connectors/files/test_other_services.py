"""Downloads from map servers, OpenStreetMap, Google Earth and GPS receivers, and added rows."""

import json
import zipfile

import pandas as pd
import pytest
import shapely

from firesift.connectors.files.daily_tables import read_daily_table
from firesift.connectors.files.user_labels import read_known_sites
from firesift.connectors.files.user_places import read_areas, read_assets
from firesift.connectors.files.vectors import file_region
from firesift.connectors.firms.files import download_parts, read_download
from firesift.connectors.firms.own_columns import own_columns
from firesift.connectors.firms.records import read_csv
from firesift.connectors.photos.flight_log import read_flight_log
from firesift.core.errors import InputError
from tests.support import ROW, detections, firms_text, read_layer, run_command

OF_SHAPES = (read_areas, read_assets, read_known_sites, file_region)
RING = "<LinearRing><coordinates>23,38 24,38 24,39 23,38</coordinates></LinearRing>"
PLANT = f"<Placemark><name>Plant</name><Polygon><outerBoundaryIs>{RING}</outerBoundaryIs></Polygon>"
PLANT += "</Placemark>"
BOX = "<LatLonBox><north>50</north><south>30</south><east>30</east><west>10</west></LatLonBox>"
OVERLAYS = (
    f'<GroundOverlay id="a"><name>Scan</name>{BOX}</GroundOverlay>',
    "<Folder><GroundOverlay><gx:LatLonQuad><coordinates>10,30 30,30 30,50 10,50</coordinates>"
    "</gx:LatLonQuad></GroundOverlay></Folder>",
    "<PhotoOverlay><Point><coordinates>20,40</coordinates></Point></PhotoOverlay>",
)
SQUARE = shapely.geometry.mapping(shapely.box(22, 38, 23, 39))
FEATURE = {"type": "Feature", "properties": ROW | {"name": "A"}, "geometry": SQUARE}
# 14 August 2025 at 00:00 and at 00:39 UTC.
MIDNIGHT, MOMENT = 1755129600, 1755131940


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        if name.endswith(".kmz"):
            with zipfile.ZipFile(tmp_path / name, "w") as archive:
                archive.writestr("doc.kml", text)
                archive.writestr("files/scan.png", "")
        else:
            (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return saved


def kml(*parts):
    names = 'xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"'
    return f"<kml {names}><Document>{''.join(parts)}</Document></kml>"


def names(path):
    return read_assets(path)["name"].tolist()


@pytest.mark.parametrize("overlay", OVERLAYS)
@pytest.mark.parametrize("name", ["a.kml", "a.kmz", "a.xml"])
def test_an_overlay_is_no_shape(saved, caplog, name, overlay):
    path = saved(name, kml(overlay, "<ScreenOverlay/>", PLANT))
    assert read_known_sites(path)["name"].tolist() == names(path) == ["Plant"]
    assert file_region(path).area.bounds == (23, 38, 24, 39)
    assert "skipped 1 image overlay" in caplog.text
    assert read_known_sites(saved(name, kml(overlay))).empty


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (f"<Placemark>{RING}</Placemark>", "a LinearRing outside a Polygon.*Put it inside"),
        ("<NetworkLink><Link><href>b.kml</href></Link></NetworkLink>", "a NetworkLink"),
    ],
)
def test_kml_without_a_shape_says_what_it_holds(saved, part, cause):
    for read in OF_SHAPES:
        with pytest.raises(InputError, match=f"holds only {cause}"):
            read(saved("a.kml", kml(part)))


def test_a_placemark_that_gdal_passes_over_is_counted(saved, caplog):
    assert names(saved("a.kml", kml(PLANT, f"<!-- {PLANT} -->"))) == ["Plant"]
    assert not caplog.text
    names(saved("a.kml", kml(PLANT, PLANT.replace("Placemark", "placemark"))))
    assert "only 1 of its 2 features" in caplog.text


@pytest.mark.parametrize(
    "sign",
    [
        {"exceededTransferLimit": True},
        {"properties": {"exceededTransferLimit": True}},
        {"numberMatched": 9, "numberReturned": 1},
    ],
)
def test_a_first_page_is_refused(saved, sign):
    esri = {"attributes": ROW, "geometry": {"rings": SQUARE["coordinates"]}}
    pages = [
        saved("a.geojson", {"type": "FeatureCollection", "features": [FEATURE]} | sign),
        saved("a.json", {"geometryType": "esriGeometryPolygon", "features": [esri]} | sign),
    ]
    for path in pages:
        for read in (*OF_SHAPES, read_download):
            with pytest.raises(InputError, match="only the first page"):
                read(path)
    with pytest.raises(InputError, match="only the first page"):
        read_assets(pages[1].rename(pages[1].with_name("query")))


def test_a_whole_reply_is_read(saved):
    signs = {"exceededTransferLimit": False, "numberMatched": 1, "numberReturned": 1}
    path = saved("a.json", {"type": "FeatureCollection", "features": [FEATURE]} | signs)
    assert len(read_areas(path)) == len(read_download(path).detections) == 1


@pytest.mark.parametrize(
    ("date", "time"),
    [
        *((MIDNIGHT * scale, MOMENT * scale) for scale in (1, 1000, 10**9, 1.0, 1000.0)),
        (MIDNIGHT, "0039"),
        ("2025-08-14", "1.75513194E+12"),
        ("8/13/2025 5:00:00 PM", MOMENT * 1000),
        (MOMENT * 1000, MOMENT * 1000),
        ("2025-08-14", "2025-08-13T17:39:00-07:00"),
        ("8/14/2025 12:00:00 AM", "8/14/2025 12:39:00 AM"),
        (MOMENT * 1000, None),
    ],
)
def test_a_time_as_a_whole_moment(saved, date, time):
    row = {k: v for k, v in (ROW | {"acq_date": date, "acq_time": time}).items() if v}
    for path in (saved("a.json", [row]), saved("a.csv", pd.DataFrame([row]).to_csv())):
        pd.testing.assert_frame_equal(read_download(path).detections, detections({}))


@pytest.mark.parametrize(
    ("date", "time"),
    [
        ("2025-08-14", "1.75513E+12"),
        ("2025-08-14", "2025081400"),
        ("2025-07-01", MOMENT),
        ("8/13/2025 5:00:00 PM", "8/13/2025 5:39:00 PM"),
    ],
)
def test_a_moment_that_may_be_wrong_is_not_read(date, time):
    with pytest.raises(InputError, match="acq_time can't be"):
        detections({"acq_date": date, "acq_time": time})


def test_all_that_a_gpx_file_holds(saved, caplog):
    two = '<{0} lat="38.2" lon="23.3"/><{0} lat="38.3" lon="23.4"/>'.format
    text = (
        '<gpx version="1.1"><wpt lat="38,5" lon="23,5"><name>Kiln</name></wpt><wpt lon="1"/>'
        f"<rte><name>Road</name>{two('rtept')}</rte><trk><name>Break</name>"
        f'<trkseg>{two("trkpt")}</trkseg><trkseg><trkpt lat="39" lon="24"/></trkseg></trk></gpx>'
    )
    assets = read_assets(path := saved("a.gpx", text))
    assert assets["name"].tolist() == ["Kiln", "Road", "Break"]
    assert assets["kind"].tolist() == ["point", "route", "track"]
    assert shapely.bounds(assets["geometry"]).tolist() == [
        [23.5, 38.5, 23.5, 38.5],
        [23.3, 38.2, 23.4, 38.3],
        [23.3, 38.2, 24, 39],
    ]
    assert "only 3 of its 4 features" in caplog.text
    assert read_known_sites(path)["name"].tolist() == ["Kiln"]


@pytest.mark.parametrize(
    "own",
    [
        {"type": "forest", "version": "2"},
        {"type": "7", "version": "2"},
        {"type": "2", "version": "2.0NRT"},
        {"daynight": "dusk"},
        {"version": "draft"},
        {"instrument": "drone"},
        {"country_id": "30"},
    ],
)
def test_an_own_column_with_one_of_firms_s_names(saved, own):
    name = next(iter(own))
    (part,) = download_parts(saved("a.csv", firms_text(own)))
    assert part.detections["type"].isna().tolist() == [True]
    assert own_columns([part], [], as_text=True).to_dict("list") == {f"{name}_own": [own[name]]}


def test_nasa_s_labels_outlast_a_damaged_cell_and_an_own_column():
    rows = [{"latitude": n / 10, "type": 2, "Type": "kiln"} for n in range(200)]
    download = read_csv("f.csv", firms_text(*rows, {"type": "?"}).encode())
    assert download.detections["type"].tolist() == [2] * 200
    assert [row.cause for row in download.bad_rows] == ["type can't be '?'"]


@pytest.mark.parametrize(
    "rows",
    [
        "A,8.21,23.31\nB,8.25,23.35\nTotal,16.46,46.66",
        "Σύνολο,16.46,46.66\nA,8.21,23.31\nB,8.25,23.35",
        "A,8.211,23.312\nB,8.253,23.351\n,16.46,46.66",
        "A,8.21,23.31\nB,8.25,23.35\nMittelwert,8.23,23.33\nGesamt,16.46,46.66",
        "A,8.21,23.31\nNorth Total,8.21,23.31\nB,8.25,23.35\nSouth Total,8.25,23.35\n"
        "Grand Total,16.46,46.66",
        "A,58.21,23.31\nB,58.25,23.35\nToplam,116.46,46.66",
    ],
)
def test_a_row_of_totals_is_no_place(saved, caplog, rows):
    path = saved("a.csv", "name,lat,lon\n" + rows)
    assert names(path) == read_known_sites(path)["name"].tolist() == ["A", "B"]
    assert "skipped" in caplog.text


def test_a_row_without_a_position_makes_no_neighbour_a_total(saved):
    assert len(names(saved("a.csv", "name,lat,lon\nX,0,0\nA,8.2,23.2\nB,8.201,23.2"))) == 3


def test_a_row_of_totals_is_no_fix(saved):
    text = "note,seconds,lat,lon\n,1,8.1,23.1\n,5,8.2,23.2\nTotal,6,16.3,46.3"
    assert read_flight_log(saved("a.csv", text)).fixes["latitude"].tolist() == [8.1, 8.2]


def test_an_asset_called_total_or_halfway_between_two_is_kept(saved, caplog):
    path = saved("a.csv", "name,lat,lon\nA,8.2,23.2\nC,8.4,23.4\nB,8.3,23.3\nTotal,8.5,23.1")
    assert names(path) == ["A", "C", "B", "Total"]
    assert "'Total' is kept" in caplog.text


@pytest.mark.parametrize(
    "total", ["Athens,Σύνολο,20,40,", "Promedio,,20,40,", "A,Total,1,2,\n" * 2]
)
def test_a_row_of_totals_is_no_day(saved, total):
    text = f"station,date,temp,rh,danger\nSuma,2025-07-01,20,40,media\n{total}"
    table = read_daily_table(saved("a.csv", text))
    assert (len(table.values), table.text.bad_rows) == (1, [])


@pytest.mark.parametrize(
    "entry", [FEATURE | {"type": "feature"}, {"geometry": SQUARE}, SQUARE], ids=str
)
def test_a_feature_of_another_type_is_kept(saved, entry):
    path = saved("a.geojson", {"type": "FeatureCollection", "features": [entry, FEATURE]})
    assert len(read_areas(path)) == 2


def test_what_is_no_feature_is_named(saved, caplog):
    collection = {"type": "FeatureCollection", "features": [FEATURE]}
    read_areas(saved("a.geojson", collection | {"features": [FEATURE, None, collection]}))
    assert "feature 2: it has no readable shape, nor have 1 more" in caplog.text
    with pytest.raises(InputError, match="several JSON documents"):
        read_areas(saved("a.geojson", json.dumps(collection) * 2))
    misspelt = json.dumps(collection | {"features": [FEATURE, FEATURE | {"type": "feature"}]})
    with pytest.raises(InputError, match="broken JSON"):
        read_areas(saved("a.geojson", misspelt[:-2] + ",]}"))


def test_overpass_s_own_columns_are_no_names(saved):
    path = saved("a.csv", "@type\t@id\t@lat\t@lon\tpower\nnode\t1\t38\t23\ttower")
    assert read_assets(path)[["name", "kind"]].to_numpy().tolist() == [["tower", "tower"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", '{"elements": []}'), ("a.osm", '<osm version="0.6"/>'), ("a.osm.pbf", "")],
)
def test_raw_openstreetmap_data_is_named(saved, name, text):
    with pytest.raises(InputError, match=r"raw OpenStreetMap data.*GeoJSON"):
        read_assets(saved(name, text))


@pytest.mark.parametrize("headings", ["Y,X", "latitude,longitude", "Northing (m),Easting (m)"])
@pytest.mark.parametrize("read", [read_assets, read_known_sites, read_download, read_flight_log])
def test_projected_coordinates_are_named(saved, read, headings):
    text = firms_text({"latitude": 4229100, "longitude": 439500.5})
    with pytest.raises(InputError, match=r"not in degrees.*projected.*WGS 84"):
        read(saved("a.csv", text.replace("latitude,longitude", headings)))


def test_reported_places(data):
    cases = data / "cases"
    assert names(cases / "assets_track.gpx") == ["Fuel break"]
    assert names(cases / "assets_total_row.csv") == ["Camp", "Depot"]
    assert names(cases / "assets_overpass_headings.csv") == ["Upper Pinewood", "Lower Pinewood"]
    assert len(read_areas(cases / "areas_feature_type_misspelt.geojson")) == 2
    for name, cause in {
        "assets_esri_first_page.geojson": "first page",
        "assets_overpass_raw.json": "OpenStreetMap",
        "assets_projected_xy.csv": "projected",
        "kml_linear_ring.kml": "LinearRing",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_assets(cases / name)


def test_reported_detections(data):
    rows = read_download(data / "cases/esri_viirs_layer.geojson").detections
    assert list(rows["acquired_at"].dt.strftime("%d %H:%M")) == ["01 11:42", "01 11:42", "02 00:18"]
    with pytest.raises(InputError, match="first page"):
        read_download(data / "cases/esri_first_page_only.geojson")


def test_fires_under_an_overlay_keep_their_class_and_their_own_type(data, tmp_path):
    done = run_command(
        *("score", str(data / "cases/own_type_column.csv"), "--out", "a.geojson"),
        cwd=tmp_path,
        FIRESIFT_KNOWN_SITES=str(data / "cases/sites_ground_overlay.kml"),
        FIRESIFT_OFFLINE="true",
    )
    assert done.returncode == 0, done.stderr
    layer = read_layer(tmp_path / "a.geojson")
    assert set(layer["class"]) == {"vegetation_fire"}
    assert sorted(layer["type_own"].fillna("")) == ["", "forest", "scrub"]


def test_a_plant_whose_name_means_sum_elsewhere_is_a_known_site(tmp_path):
    (tmp_path / "sites.csv").write_text("name,latitude,longitude\nSoma,39.19,27.63\nB,38.7,26.9\n")
    assert read_known_sites(tmp_path / "sites.csv", "utf-8")["name"].tolist() == ["Soma", "B"]
