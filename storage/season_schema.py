"""An empty GeoPackage of the season, with its descriptions, styles and indexes."""

import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from firesift.core.credits import SEASON_CREDIT
from firesift.core.season import SeasonTable, meaning
from firesift.storage.styles import Style

# The tables, each with its style.
Styles = Sequence[tuple[SeasonTable, Style]]
_ARROW_TYPES = {
    "text": pa.string(),
    "time": pa.timestamp("ms", "UTC"),
    "real": pa.float64(),
    "integer": pa.int64(),
    "boolean": pa.bool_(),
}
_SQL_TYPES = {
    "text": "TEXT",
    "time": "DATETIME",
    "real": "REAL",
    "integer": "INTEGER",
    "boolean": "BOOLEAN",
}
# The first table is the standard's. GIS tools don't list the others.
_OWN_TABLES = """
CREATE TABLE IF NOT EXISTS gpkg_data_columns (
    table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT, description TEXT,
    mime_type TEXT, constraint_name TEXT,
    CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name),
    CONSTRAINT gdc_tn UNIQUE (table_name, name));
INSERT INTO gpkg_extensions VALUES ('gpkg_data_columns', NULL, 'gpkg_schema',
    'http://www.geopackage.org/spec120/#extension_schema', 'read-write');
CREATE TABLE firesift_revisions (number INTEGER PRIMARY KEY, token TEXT NOT NULL);
INSERT INTO firesift_revisions VALUES (0, hex(randomblob(16)));
CREATE TABLE firesift_sources (name TEXT PRIMARY KEY, stamp TEXT NOT NULL);
CREATE TABLE firesift_deleted (layer TEXT, revision INTEGER, id TEXT,
    PRIMARY KEY (layer, revision, id)) WITHOUT ROWID;
CREATE INDEX fires_burning ON fires (last_seen) WHERE status = 'burning';
CREATE INDEX fires_last_seen ON fires (last_seen, id, digest);
CREATE INDEX detections_acquired_at ON detections (acquired_at, id, digest);
"""


def time_text(moment: datetime) -> str:
    """A time as a GeoPackage holds it. Such texts sort as the times do."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def empty_season(styles: Styles) -> bytes:
    import pyogrio  # only a new file needs GDAL

    now = time_text(datetime.now(UTC))
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": now})
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "season.gpkg")
        for table, _ in styles:
            types = {name: _ARROW_TYPES[kind] for name, kind in table.columns.items()}
            pyogrio.write_arrow(
                pa.schema(types | {"digest": pa.int64(), "geom": pa.binary()}).empty_table(),
                draft,
                layer=table.name,
                geometry_name="geom",
                geometry_type=table.shape,
                crs="EPSG:4326",
                layer_metadata={"DESCRIPTION": table.description, "CREDIT": SEASON_CREDIT},
                dataset_options={"VERSION": "1.2"},
            )
        rows = [_style_row(table, style, now) for table, style in styles]
        pyogrio.write_arrow(pa.Table.from_pylist(rows), draft, layer="layer_styles")
        with closing(sqlite3.connect(draft)) as database:
            database.executescript("PRAGMA synchronous = OFF;" + _OWN_TABLES)
            for table, _ in styles:
                _complete(database, table)
            database.commit()
        return draft.read_bytes()


def _style_row(table: SeasonTable, style: Style, now: str) -> dict[str, object]:
    return {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": table.name,
        "f_geometry_column": "geom",
        "styleName": "firesift",
        "styleQML": style.qml(table),
        "styleSLD": style.sld(table),
        "useAsDefault": True,
        "description": table.description,
        "update_time": now,
    }


def _complete(database: sqlite3.Connection, table: SeasonTable) -> None:
    name = table.name
    database.execute(f"CREATE UNIQUE INDEX {name}_id ON {name} (id)")
    for column in sorted({"revision", "event_id"} & table.columns.keys()):
        database.execute(f"CREATE INDEX {name}_{column} ON {name} ({column})")
    meanings = {column: meaning(table, column) for column in table.columns}
    meanings["digest"] = "A hash by which firesift tells whether the row has changed."
    _describe(database, table, meanings)


def add_missing_columns(database: sqlite3.Connection, table: SeasonTable) -> None:
    present = {row[1] for row in database.execute(f"PRAGMA table_info({table.name})")}
    for column, kind in table.columns.items():
        if column not in present:
            database.execute(f'ALTER TABLE {table.name} ADD "{column}" {_SQL_TYPES[kind]}')
            _describe(database, table, {column: meaning(table, column)})


def _describe(database: sqlite3.Connection, table: SeasonTable, meanings: dict[str, str]) -> None:
    database.executemany(
        "INSERT INTO gpkg_data_columns (table_name, column_name, description) VALUES (?, ?, ?)",
        [(table.name, column, text) for column, text in meanings.items()],
    )
