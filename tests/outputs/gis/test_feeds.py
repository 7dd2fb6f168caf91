"""A replayed week, read back by GDAL from the GeoPackage, real PostGIS and the real OGC server."""

import csv
import json
import logging
import os
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pandas as pd
import psycopg
import pytest
import requests
import yaml
from pydantic import SecretStr

from firesift.connectors.services.postgis import transaction
from firesift.core.errors import ServiceError
from firesift.core.settings import Settings
from firesift.demo import summer
from firesift.demo.firms import FirmsStandIn
from firesift.fires.record import FireRecord
from firesift.flows.correct import decide, undo
from firesift.flows.opening import open_workspace
from firesift.flows.status import workspace_status
from firesift.outputs.gis.postgis import postgis_checks
from firesift.outputs.gis.publish import publish_season
from firesift.outputs.gis.styles import styled_tables
from firesift.outputs.gis.tables import season_tables
from firesift.outputs.layers.layers import LAYERS
from firesift.storage import season
from firesift.storage.season_schema import time_text
from firesift.storage.workspace import Workspace
from tests.conftest import CLOSED_PORT
from tests.support import (
    BIN,
    assert_valid_geopackage,
    background,
    daily,
    detections,
    firms_text,
    free_port,
    moment,
    postgres,
    program,
    read_layer,
    run_night,
    snapshot,
    wait_for,
)

PASSWORD = "ember-7f3a"
WEST, EAST = "22,39,23,40", "22.6,39,24,40"
LAST_NIGHT = moment("2025-08-17T04:00")
TABLES = season_tables()
NAMES = [table.name for table in TABLES]


def patch(day, longitude, latitude, wide=3):
    return [
        {"acq_date": f"2025-08-{day}", "longitude": longitude + x * 0.0044, "frp": 40}
        | {"latitude": latitude + y * 0.0034}
        for x in range(wide)
        for y in range(3)
    ]


# Two fires that become one on the 14th, one that is dismissed, one in both regions, and a plant.
ROWS = [
    *(row for day in (11, 12) for east in (22.10, 22.17) for row in patch(day, east, 39.5)),
    *patch(14, 22.11, 39.5, wide=14),
    *patch(12, 22.4, 39.2),
    *patch(17, 22.8, 39.7),
    *daily("2025-08-17", 60, step=2, longitude=22.5, latitude=39.9),
]


def workspace_at(root, **settings):
    assets = [path for path in [root / "assets.csv"] if path.exists()]
    return Workspace(root, Settings(history_days=130, context="none", assets=assets, **settings))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with postgres(tmp_path_factory.mktemp("postgis") / "log") as port:
        yield f"postgresql://prefect:{PASSWORD}@127.0.0.1:{port}/postgres"


@pytest.fixture(scope="module")
def week(server, tmp_path_factory):
    root = tmp_path_factory.mktemp("week") / "workspace"
    down = f"postgresql://prefect:{PASSWORD}@127.0.0.1:{free_port()}/postgres"
    rows = detections(*ROWS)
    with FirmsStandIn(rows, LAST_NIGHT) as firms, pytest.MonkeyPatch.context() as patched:
        for name, value in firms.settings(True).items():
            patched.setenv(f"FIRESIFT_{name.upper()}", str(value))

        def night(day, region, address):
            firms.now = moment(f"2025-08-{day}T04:00")
            return run_night(workspace_at(root, postgis=address), region, firms.now)

        night(12, WEST, server)
        early = from_postgis(server)
        fires = early["fires"].sort_values("longitude")["id"].tolist()
        decide(workspace_at(root), fires[2], "static_land", by="desk", is_sure=True)
        outage = night(14, WEST, down)
        behind = workspace_status(workspace_at(root, postgis=down), firms.now)
        (root / "assets.csv").write_text("name,longitude,latitude\n=cmd,22.8,39.7\n")
        night(17, WEST, server)
        night(17, EAST, server)
    path = root / "gis/season.gpkg"
    return SimpleNamespace(root=root, path=path, early_fires=fires, outage=outage, behind=behind)


@pytest.fixture
def copy(week, tmp_path):
    shutil.copytree(week.root, tmp_path / "copy")
    return SimpleNamespace(
        workspace=workspace_at(tmp_path / "copy"), path=tmp_path / "copy/gis/season.gpkg"
    )


def gdal(tool, *words):
    # Should GDAL follow a link to a schema, it gets no further than this machine.
    proxies = {"http_proxy": CLOSED_PORT, "https_proxy": CLOSED_PORT, "no_proxy": "127.0.0.1"}
    done = subprocess.run(
        [program(tool), *map(str, words)], capture_output=True, text=True, env=os.environ | proxies
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def read(source, prefix="", *options):
    """All the tables as ogr2ogr reads them, with each geometry as text."""
    tables = {}
    for table in TABLES:
        words = "-f", "GeoJSON", "/vsistdout/", source, prefix + table.name, *options
        features = json.loads(gdal("ogr2ogr", *words, "-lco", "COORDINATE_PRECISION=7"))["features"]
        rows = [each["properties"] | {"shape": json.dumps(each["geometry"])} for each in features]
        rows = pd.DataFrame(rows, columns=[*table.columns, "shape"])
        for name, kind in table.columns.items():
            if kind == "time":
                rows[name] = pd.to_datetime(rows[name], utc=True, format="ISO8601").dt.as_unit("ms")
        tables[table.name] = rows.sort_values("id", ignore_index=True)
    return tables


def from_postgis(address):
    return read(address, "firesift_")


def assert_same(one, other, without=()):
    for name in NAMES:
        left, right = (tables[name].drop(columns=list(without)) for tables in (one, other))
        pd.testing.assert_frame_equal(left, right, check_dtype=False, obj=name)


def query(path, text):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(text).fetchall()


@pytest.fixture(scope="module")
def tables(week):
    return read(week.path)


def test_the_season_has_the_merge_and_the_correction(week, tables):
    first, second, dismissed = week.early_fires
    fires, pixels = tables["fires"].set_index("id"), tables["detections"]
    (kept,) = {first, second} & set(fires.index)
    assert {kept, fires["merged"][kept]} == {first, second}
    assert fires.sort_values("longitude")["status"].tolist() == [
        "no_longer_seen",
        "dismissed",
        "burning",
    ]
    assert set(pixels["class"][pixels["latitude"].between(39.1, 39.3)]) == {"static_land"}
    assert fires["status"][dismissed] == "dismissed"
    assert (pixels["event_id"] == kept).sum() == fires["detections"][kept] == 4 * 9 + 42
    assert set(pixels["event_id"].dropna()) <= set(fires.index)
    assert set(pixels["site_id"].dropna()) == set(tables["sites"]["id"]) != set()
    published = pd.concat(map(read_layer, week.root.glob("layers/*/2025-*.geojson")))
    assert pixels["id"].tolist() == sorted(set(published["id"]))

    on_record = FireRecord(Workspace(week.root)).overpasses(fires.index).sort_values("id")
    perimeters = tables["perimeters"]
    assert perimeters["id"].tolist() == tables["fronts"]["id"].tolist() == on_record["id"].tolist()
    assert perimeters["area_km2"].tolist() == on_record["area_km2"].tolist()
    assert "null" not in set(tables["fronts"]["shape"])
    own = perimeters[perimeters["event_id"] == kept]
    assert own["valid_until"].dt.day.tolist() == [12, 14, 17]
    assert fires["assets"].dropna().tolist() == ["=cmd (reached)"]


def drawn(path, name, time):
    """The rows that the layer's own style has QGIS draw at a time."""
    ((qml,),) = query(path, f"SELECT styleQML FROM layer_styles WHERE f_table_name = '{name}'")
    span = ElementTree.fromstring(qml).find("temporal").attrib
    condition = "true"
    if span["enabled"] == "1":
        start, end, at = span["startField"], span["endField"], time_text(time)
        condition = f"{start} <= '{at}' AND ({end} > '{at}' OR {end} IS NULL)"
    column = "event_id" if name == "perimeters" else "id"
    return sorted(id for (id,) in query(path, f"SELECT {column} FROM {name} WHERE {condition}"))


@pytest.mark.parametrize("name", ["fires", "perimeters"])
def test_a_fire_is_drawn_while_it_burns_and_not_for_ever(week, tables, name):
    burning = tables["fires"].query("status == 'burning'")["id"].tolist()
    assert drawn(week.path, name, LAST_NIGHT) == burning != []
    assert len(drawn(week.path, name, moment("2025-08-13"))) == 2
    assert drawn(week.path, name, LAST_NIGHT + timedelta(days=3)) == []
    assert drawn(week.path, "sites", LAST_NIGHT) == tables["sites"]["id"].tolist()


def offered_layers(path):
    """As QGIS asks GDAL for them. It hides the table of styles itself."""
    listed = gdal("ogrinfo", "-ro", "-q", "-oo", "LIST_ALL_TABLES=YES", path).splitlines()
    return [line.split()[1] for line in listed if "layer_styles" not in line]


def test_gdal_finds_the_geopackages_valid(week):
    assert_valid_geopackage(week.path, *week.root.glob("layers/*/firesift.gpkg"))
    assert offered_layers(week.path) == NAMES


@pytest.mark.parametrize("layer", [each.name for each in LAYERS])
def test_score_writes_a_valid_geopackage(firesift, tmp_path, layer):
    (tmp_path / "rows.csv").write_text(firms_text(*ROWS))
    out = tmp_path / "out.gpkg"
    assert firesift("score", tmp_path / "rows.csv", "--layer", layer, "--out", out).status == 0
    assert_valid_geopackage(out)


def test_the_season_of_a_release_is_brought_up_to_date(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "fixtures/workspace-0.2.0.zip", tmp_path)
    path = tmp_path / "gis/season.gpkg"
    backup, rows = path.read_bytes(), query(path, "SELECT fid, id FROM detections ORDER BY fid")
    workspace = open_workspace(tmp_path)
    assert_valid_geopackage(path)
    path.write_bytes(backup)  # as when an old upload is restored
    assert publish_season(workspace, summer.NIGHT) == []
    assert not (tmp_path / "damaged").exists()
    assert query(path, "SELECT fid, id FROM detections ORDER BY fid")[: len(rows)] == rows
    assert_valid_geopackage(path)
    assert offered_layers(path) == NAMES
    for name in ("fires", "perimeters"):
        assert drawn(path, name, summer.NIGHT) != []
        assert drawn(path, name, summer.NIGHT + timedelta(days=3)) == []
    for table, style in styled_tables():
        assert (tmp_path / f"gis/styles/{table.name}.qml").read_text() == style.qml()


def test_the_database_equals_the_geopackage_after_an_outage(week, server, tables):
    assert "PostGIS can't be reached" in week.outage.warnings[-1]
    assert "as of 2025-08-12 04:00" in week.behind.postgis
    assert "the database is behind" in week.behind.warnings
    assert_same(from_postgis(server), tables)
    written = b"".join(snapshot(week.root).values()).decode("latin-1")
    assert PASSWORD not in f"{written} {week.outage} {week.behind}"


def test_a_database_that_lost_a_table_is_filled_again(week, server, tables):
    workspace = workspace_at(week.root, postgis=server)
    with psycopg.connect(server) as connection:
        connection.execute("DROP TABLE firesift_fronts")
    (check,) = postgis_checks(workspace)
    assert "the next run fills" in check.probe()
    assert publish_season(workspace, LAST_NIGHT) == []
    assert_same(from_postgis(server), tables)
    assert workspace_status(workspace, LAST_NIGHT).postgis == "as of 2025-08-17 04:00 UTC."


def test_another_workspace_does_not_take_the_tables(copy, server):
    (warning,) = publish_season(workspace_at(copy.workspace.root, postgis=server), LAST_NIGHT)
    assert "those of the workspace" in warning


def test_a_silent_database_is_given_up(server, copy):
    settings = Settings(postgis=server, timeout_seconds=0.2)
    with pytest.raises(ServiceError, match="fell silent"), transaction(settings) as postgis:
        postgis._run("SELECT pg_sleep(30)")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"postgresql://a:{PASSWORD}@127.0.0.1:{mute.getsockname()[1]}/b"
        workspace = workspace_at(copy.workspace.root, postgis=address, timeout_seconds=1)
        assert "did not answer in time" in publish_season(workspace, LAST_NIGHT)[0]


@pytest.mark.parametrize(
    "form", ["{}", "postgresql://a:{}%@127.0.0.1:9/b", "host=127.0.0.1 port={}"]
)
def test_a_mistyped_address_is_not_repeated(copy, caplog, form):
    caplog.set_level(logging.INFO)
    workspace = workspace_at(copy.workspace.root, postgis=SecretStr(form.format(PASSWORD)))
    (warning,) = publish_season(workspace, LAST_NIGHT)
    assert PASSWORD not in warning + caplog.text


def test_the_file_describes_itself_and_its_index_is_whole(week):
    summary = gdal("ogrinfo", "-ro", "-so", week.path, *NAMES)
    assert summary.count("Fire detections: NASA FIRMS") == len(NAMES)
    assert "acquired_at: DateTime" in summary
    assert query(week.path, "PRAGMA integrity_check") == [("ok",)]
    changes = dict(query(week.path, "SELECT table_name, last_change FROM gpkg_contents"))
    for table in TABLES:
        name = table.name
        assert query(week.path, f"SELECT max(changed_at) FROM {name}") == [(changes[name],)]
        indexed = query(week.path, f"SELECT id FROM rtree_{name}_geom ORDER BY id")
        assert indexed == query(week.path, f"SELECT fid FROM {name} ORDER BY fid") != []
        styles = f"SELECT styleQML, styleSLD FROM layer_styles WHERE f_table_name = '{name}'"
        ((qml, sld),) = query(week.path, styles)
        assert ElementTree.fromstring(qml).find("temporal").get("startField") in (table.start, None)
        assert sld == (week.root / f"gis/styles/{name}.sld").read_text()
        fields = {each.text for each in ElementTree.fromstring(sld).findall(".//{*}PropertyName")}
        assert fields <= table.columns.keys()
    box = "-spat", 22.7, 39.6, 22.9, 39.8
    assert "Feature Count: 9" in gdal("ogrinfo", "-ro", "-so", *box, week.path, "detections")
    night = next(week.root.glob("layers/*/firesift.gpkg"))
    assert query(night, "SELECT DISTINCT last_change FROM gpkg_contents") == [
        ("2025-08-17T04:00:00.000Z",)
    ]


def test_a_run_with_nothing_new_writes_nothing(week):
    before = week.path.stat().st_mtime_ns
    assert publish_season(workspace_at(week.root), LAST_NIGHT + timedelta(hours=1)) == []
    assert week.path.stat().st_mtime_ns == before


@pytest.mark.parametrize("content", [None, b"", b"no database" * 500])
def test_a_lost_or_damaged_file_is_rebuilt(copy, tables, content):
    copy.path.unlink()
    if content is not None:
        copy.path.write_bytes(content)
    assert publish_season(copy.workspace, LAST_NIGHT) == []
    for name in NAMES:
        assert query(copy.path, f"SELECT id FROM {name} ORDER BY id") == [
            (id,) for id in tables[name]["id"]
        ]
    if content is None:
        assert_same(read(copy.path), tables, without=["changed_at", "revision"])


def test_a_reader_that_holds_the_file_only_puts_the_update_off(copy, monkeypatch):
    monkeypatch.setattr(season, "_READER_WAIT_SECONDS", 0.05)
    later, burning = LAST_NIGHT + timedelta(days=2), "SELECT id FROM fires WHERE status = 'burning'"
    with closing(sqlite3.connect(copy.path)) as reader:
        rows = reader.execute("SELECT id FROM detections")
        rows.fetchone()
        assert "locked" in publish_season(copy.workspace, later)[0]
        rows.fetchall()
        assert publish_season(copy.workspace, later) == []
        assert reader.execute(burning).fetchall() == []


def test_a_correction_reaches_days_whose_layers_are_gone(copy):
    for path in copy.workspace.root.glob("layers/*/2025-08-11.geojson"):
        path.unlink()
    chosen = "FROM detections WHERE acquired_at < '2025-08-12' AND event_id IS NOT NULL"
    ((id,),) = query(copy.path, f"SELECT min(id) {chosen}")
    its_class = f"SELECT class FROM detections WHERE id = '{id}'"
    decide(copy.workspace, id, "volcano", by="desk", is_sure=True)
    publish_season(copy.workspace, LAST_NIGHT)
    assert query(copy.path, its_class) == [("volcano",)]
    undo(copy.workspace, id, by="desk")
    publish_season(copy.workspace, LAST_NIGHT)
    assert query(copy.path, its_class) == [("vegetation_fire",)]


def test_gdal_reads_the_ogc_api(copy, tables, configure, tmp_path):
    def items(name, **parameters):
        return requests.get(f"{url}/collections/{name}/items", parameters, timeout=30)

    def matched(name, **parameters):
        return items(name, **parameters).json()["numberMatched"]

    def extent(name):
        found = requests.get(f"{url}/collections/{name}", timeout=30).json()["extent"]
        return found["spatial"]["bbox"][0], list(map(pd.Timestamp, *found["temporal"]["interval"]))

    def table(name, **parameters):
        return list(csv.DictReader(items(name, f="csv", **parameters).text.splitlines()))

    port, root = free_port(), copy.workspace.root
    url = f"http://127.0.0.1:{port}"
    words = BIN / "firesift", "gis", "serve", "--port", port, "--workspace", root
    with background(*words, "--allow-origin", "https://maps.example", log=tmp_path / "log"):
        wait_for(lambda: items("fires").ok, 60)
        assert all(name in gdal("ogrinfo", "-ro", f"OAPIF:{url}") for name in NAMES)
        assert_same(read(f"OAPIF:{url}", "", "-oo", "PAGE_SIZE=50"), tables)
        days = tables["detections"]["acquired_at"].dt.day
        assert matched("detections", datetime="2025-08-14") == (days == 14).sum() > 0
        assert matched("detections", datetime="2025-08-15T00:00:00Z/..") == (days >= 15).sum()
        # On the 13th the merged fire was not seen, but was between its first and last sighting.
        assert matched("fires", datetime="2025-08-13T12:00:00+03:00") == 1
        assert matched("perimeters", datetime="2025-08-13T12:00:00Z") == 2
        assert matched("detections", bbox="22.7,39.6,22.9,39.8") == 9
        assert matched("fires", status="burning") == 1
        assert items("fires", datetime="yesterday").status_code == 400
        assert items("fires").headers["Access-Control-Allow-Origin"] == "https://maps.example"
        fire = f"{url}/collections/fires/items/{tables['fires']['id'][0]}"
        assert not requests.delete(fire, timeout=30).ok
        assert requests.get(fire, timeout=30).json()["geometry"]["type"] == "MultiPolygon"
        assert requests.get(fire, {"f": "html"}, timeout=30).ok

        assert {row["assets"] for row in table("fires")} == {"", "'=cmd (reached)"}
        assert table("fires")[0]["wkt"].startswith("MULTIPOLYGON")
        assert all(row["x"] == row["longitude"] for row in table("detections"))
        assert len(table("sites", skipGeometry="true")) == len(tables["sites"])
        assert items("fires", f="csv", status="none").text == ""

        times = tables["detections"]["acquired_at"]
        assert extent("detections") == (
            pytest.approx([22.1, 39.2, 22.8088, 39.9]),
            [times.min(), times.max()],
        )
        assert matched("detections", datetime="2020-01-01") == 0
        later = LAST_NIGHT + timedelta(days=1)
        with FirmsStandIn(detections(*ROWS, *patch(18, 23.5, 39.1)), later) as firms:
            configure(firms.settings(True))
            run_night(workspace_at(root), EAST, later)
        box, (_, end) = extent("detections")
        assert (box, end.day) == (pytest.approx([22.1, 39.1, 23.5088, 39.9]), 18)


def test_the_configuration_is_valid_and_on_loopback(week, firesift, tmp_path):
    from pygeoapi.config import validate_config

    assert "Run `firesift nightly` first" in firesift("gis", "config", "--out", tmp_path).err
    shutil.copytree(week.root, tmp_path / "workspace")
    assert firesift("gis", "config", "--out", tmp_path).status == 0
    configuration = yaml.safe_load((tmp_path / "pygeoapi.yml").read_text())
    assert validate_config(configuration)
    assert configuration["server"]["bind"]["host"] == "127.0.0.1"


def test_the_season_is_rebuilt_with_no_layer(copy, tables):
    shutil.rmtree(copy.workspace.root / "layers")
    copy.path.unlink()
    assert publish_season(copy.workspace, LAST_NIGHT) == []
    assert_same(read(copy.path), tables, without=["changed_at", "revision"])


def test_a_damaged_day_of_answers_takes_no_rows_away(copy):
    before = query(copy.path, "SELECT count(*) FROM detections")
    (copy.workspace.root / "scored/2025-08-11.parquet").write_bytes(b"PAR1")
    assert publish_season(copy.workspace, LAST_NIGHT) == []
    assert query(copy.path, "SELECT count(*) FROM detections") == before
    assert any("2025-08-11" in text for text in copy.workspace.notices.values())


def test_a_database_gets_the_columns_that_it_lacks(week, server, tables):
    with psycopg.connect(server) as connection:
        connection.execute("ALTER TABLE firesift_fires DROP COLUMN town")
    assert publish_season(workspace_at(week.root, postgis=server), LAST_NIGHT) == []
    assert_same(from_postgis(server), tables)
