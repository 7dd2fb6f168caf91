"""The layout of the season's GeoPackage: its tables, descriptions, styles and indexes."""

import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from firesift.core.credits import SEASON_CREDIT
from firesift.core.season import SeasonTable, meaning
from firesift.storage.stamps import stamp_of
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
# QGIS offers every table as a layer, unless its name starts as those of extensions do.
REVISIONS, SOURCES, DELETED = (
    f"gpkgext_firesift_{name}" for name in ("revisions", "sources", "deleted")
)
_OWN_TABLES = f"""
CREATE TABLE {REVISIONS} (number INTEGER PRIMARY KEY, token TEXT NOT NULL);
INSERT INTO {REVISIONS} VALUES (0, hex(randomblob(16)));
CREATE TABLE {SOURCES} (name TEXT PRIMARY KEY, stamp TEXT NOT NULL);
CREATE TABLE {DELETED} (layer TEXT, revision INTEGER, id TEXT,
    PRIMARY KEY (layer, revision, id)) WITHOUT ROWID;
CREATE INDEX fires_burning ON fires (last_seen) WHERE status = 'burning';
CREATE INDEX fires_last_seen ON fires (last_seen, id, digest);
CREATE INDEX detections_acquired_at ON detections (acquired_at, id, digest);
"""
# The standard's extension for describing columns needs both, though the second stays empty.
_SCHEMA_TABLES = {
    "gpkg_data_columns": """
        table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT,
        description TEXT, mime_type TEXT, constraint_name TEXT,
        CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name),
        CONSTRAINT gdc_tn UNIQUE (table_name, name)""",
    "gpkg_data_column_constraints": """
        constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT, min NUMERIC,
        min_is_inclusive BOOLEAN, max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,
        CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value)""",
}
_SCHEMA_EXTENSION = "http://www.geopackage.org/spec120/#extension_schema"
_DIGEST_MEANING = "A hash by which firesift tells whether the row has changed."


def time_text(moment: datetime) -> str:
    """A time as a GeoPackage holds it. Such texts sort as the times do."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def empty_season(tables: Sequence[SeasonTable]) -> bytes:
    """Its first update completes it, with `complete_layout`."""
    import pyogrio  # only a new file needs GDAL

    now = time_text(datetime.now(UTC))
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": now})
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "season.gpkg")
        for table in tables:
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
        rows = [_style_row(table, now) for table in tables]
        pyogrio.write_arrow(pa.Table.from_pylist(rows), draft, layer="layer_styles")
        with closing(sqlite3.connect(draft)) as database:
            database.executescript("PRAGMA synchronous = OFF;" + _OWN_TABLES)
            for table in tables:
                _add_indexes(database, table)
            database.commit()
        return draft.read_bytes()


def _style_row(table: SeasonTable, now: str) -> dict[str, object]:
    return {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": table.name,
        "f_geometry_column": "geom",
        "styleName": "firesift",
        "styleQML": "",
        "styleSLD": "",
        "useAsDefault": True,
        "description": table.description,
        "update_time": now,
    }


def _add_indexes(database: sqlite3.Connection, table: SeasonTable) -> None:
    name = table.name
    database.execute(f"CREATE UNIQUE INDEX {name}_id ON {name} (id)")
    for column in sorted({"revision", "event_id"} & table.columns.keys()):
        database.execute(f"CREATE INDEX {name}_{column} ON {name} ({column})")


def complete_layout(database: sqlite3.Connection, styles: Styles) -> bool:
    """Give a file of any age today's columns, descriptions and styles. True if it lacked any."""
    _rename_own_tables(database)
    meanings = [
        (table.name, column, meaning(table, column))
        for table, _ in styles
        for column in table.columns
    ]
    meanings += [(table.name, "digest", _DIGEST_MEANING) for table, _ in styles]
    drawn = [(style.qml(), style.sld(table), table.name) for table, style in styles]
    stamp = stamp_of(meanings, drawn)
    query = f"SELECT 1 FROM {SOURCES} WHERE name = 'layout' AND stamp = ?"
    if database.execute(query, (stamp,)).fetchone():
        return False
    for table, _ in styles:
        _add_missing_columns(database, table)
    _describe(database, meanings)
    database.executemany(
        "UPDATE layer_styles SET styleQML = ?, styleSLD = ? "
        "WHERE f_table_name = ? AND styleName = 'firesift'",
        drawn,
    )
    database.execute(f"INSERT OR REPLACE INTO {SOURCES} VALUES ('layout', ?)", (stamp,))
    return True


def _rename_own_tables(database: sqlite3.Connection) -> None:
    """Here and not in the migration, since an old upload or backup may be restored at any time."""
    present = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    for name in (REVISIONS, SOURCES, DELETED):
        if (old := name.removeprefix("gpkgext_")) in present:
            database.execute(f"ALTER TABLE {old} RENAME TO {name}")


def _add_missing_columns(database: sqlite3.Connection, table: SeasonTable) -> None:
    present = {row[1] for row in database.execute(f"PRAGMA table_info({table.name})")}
    for column, kind in table.columns.items():
        if column not in present:
            database.execute(f'ALTER TABLE {table.name} ADD "{column}" {_SQL_TYPES[kind]}')
            # So that the table's sources are read again, which fills the column.
            query = f"UPDATE {SOURCES} SET stamp = '' WHERE name LIKE ?"
            database.execute(query, (f"{table.name}/%",))


def _describe(database: sqlite3.Connection, meanings: Sequence[tuple[str, str, str]]) -> None:
    database.execute("DELETE FROM gpkg_extensions WHERE extension_name = 'gpkg_schema'")
    for name, columns in _SCHEMA_TABLES.items():
        database.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
        database.execute(
            "INSERT INTO gpkg_extensions VALUES (?, NULL, 'gpkg_schema', ?, 'read-write')",
            (name, _SCHEMA_EXTENSION),
        )
    database.executemany(
        "INSERT OR REPLACE INTO gpkg_data_columns (table_name, column_name, description) "
        "VALUES (?, ?, ?)",
        meanings,
    )
