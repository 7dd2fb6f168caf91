"""The season's GeoPackage, changed in place by SQLite, so that a run writes only its own rows.

Each row has the number of the revision that last wrote it, and a deleted one leaves its id. So a
copy elsewhere can be brought up to date from any earlier revision.
"""

import json
import sqlite3
import struct
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from firesift.core.coverage import DayRange
from firesift.core.errors import BusyError, WorkspaceError
from firesift.core.fires import Status
from firesift.core.season import Revision, SeasonTable
from firesift.storage.files import damaged
from firesift.storage.season_schema import DELETED, REVISIONS, SOURCES, time_text

# A geometry starts with this, and then has its west, east, south and north, and its WKB.
_HEADER = b"GP\x00\x03" + struct.pack("<i", 4326)
_WKB_START = len(_HEADER) + 32
_EDGES = ("ST_MinX", "ST_MaxX", "ST_MinY", "ST_MaxY")
_EDGE = struct.Struct("<d")
_POINT = np.dtype([("head", "V8"), ("edges", "<f8", 4), ("type", "V5"), ("place", "<f8", 2)])
_READER_WAIT_SECONDS = 10
_SIGNS_OF_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")
_ROWS_PER_BATCH = 10_000
_AMONG = "IN (SELECT value FROM json_each(?))"


@contextmanager
def opened(path: Path, writing: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction on the file, which is committed if the block ends well."""
    try:
        # A reader opens it for writing too, if it may, to roll back what a killed run left.
        address = f"{path.resolve().as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, _READER_WAIT_SECONDS, uri=True)) as database:
            if writing:
                _prepare_to_write(database)
            else:
                database.execute("PRAGMA query_only = ON")
            database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield database
            database.commit()
    except sqlite3.DatabaseError as error:
        cause = getattr(error, "sqlite_errorname", "")
        if cause.startswith(_SIGNS_OF_DAMAGE):
            raise damaged(path, error) from None
        if cause.startswith("SQLITE_BUSY"):
            raise BusyError(f"Another program keeps {path} locked.") from None
        raise WorkspaceError(f"{path} can't be used: {error}") from None


def _prepare_to_write(database: sqlite3.Connection) -> None:
    # Changes stay in memory until the commit, and so readers are shut out only briefly.
    database.execute("PRAGMA cache_size = -200000")
    # Or each row's triggers write a journal of their own to disk.
    database.execute("PRAGMA temp_store = MEMORY")
    # The standard's triggers keep the spatial index, and call these.
    database.create_function("ST_IsEmpty", 1, lambda geometry: False)  # those are stored as null
    for number, name in enumerate(_EDGES):
        database.create_function(name, 1, partial(_edge, len(_HEADER) + 8 * number))


def _edge(offset: int, geometry: bytes) -> Any:
    return _EDGE.unpack_from(geometry, offset)[0]


def wkb_of(geometry: bytes | None) -> bytes | None:
    return geometry[_WKB_START:] if geometry else None


def quoted(columns: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in columns)


class SeasonChanges:
    """What has changed since an earlier revision."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        newest = f"SELECT number, token FROM {REVISIONS} ORDER BY number DESC LIMIT 1"
        self.newest = Revision(*database.execute(newest).fetchone())

    def follows(self, revision: Revision) -> bool:
        query = f"SELECT 1 FROM {REVISIONS} WHERE number = ? AND token = ?"
        return bool(self._database.execute(query, (revision.number, revision.token)).fetchone())

    def deleted(self, table: SeasonTable, since: int) -> list[str]:
        query = f"SELECT id FROM {DELETED} WHERE layer = ? AND revision > ?"
        return [id for (id,) in self._database.execute(query, (table.name, since))]

    def written(self, table: SeasonTable, since: int) -> Iterator[list[tuple[Any, ...]]]:
        """Batches of rows: the table's columns, and then the geometry as hexadecimal WKB."""
        shape = f"nullif(hex(substr(geom, {_WKB_START + 1})), '')"
        query = f"SELECT {quoted(table.columns)}, {shape} FROM {table.name} WHERE revision > ?"
        rows = self._database.execute(query, (since,))
        while batch := rows.fetchmany(_ROWS_PER_BATCH):
            yield batch


class SeasonUpdate:
    """The writes of one revision. If there are none, the file stays as it was."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._revision = SeasonChanges(database).newest.number + 1
        self._now = time_text(datetime.now(UTC))

    def stamps(self) -> dict[str, str]:
        """Of each source as it was last taken in. They are here to change with the rows."""
        return dict(self._database.execute(f"SELECT name, stamp FROM {SOURCES}"))

    def keep_stamps(self, stamps: Mapping[str, str]) -> None:
        query = f"INSERT OR REPLACE INTO {SOURCES} VALUES (?, ?)"
        self._database.executemany(query, stamps.items())

    def digests_on(self, table: SeasonTable, column: str, day: date) -> dict[str, int]:
        """By id, for the rows whose time in this column is on the day."""
        query = f"SELECT id, digest FROM {table.name} WHERE {column} >= ? AND {column} < ?"
        return dict(self._database.execute(query, (str(day), str(day + timedelta(days=1)))))

    def digests_of(self, table: SeasonTable, column: str, values: Iterable[str]) -> dict[str, int]:
        """By id, for the rows that have one of the values in this column."""
        query = f"SELECT id, digest FROM {table.name} WHERE {column} {_AMONG}"
        return dict(self._database.execute(query, (json.dumps(list(values)),)))

    def upsert(self, table: SeasonTable, rows: pd.DataFrame) -> None:
        """The rows have the table's own columns, a `digest`, and a `geometry` unless points."""
        if rows.empty:
            return
        geometries, bounds = _points(rows) if table.shape == "Point" else _shapes(rows)
        columns = {name: _values(rows[name]) for name in [*table.own_columns, "digest"]}
        columns |= {
            "geom": geometries,
            "changed_at": [self._now] * len(rows),
            "revision": [self._revision] * len(rows),
        }
        known = self.digests_of(table, "id", columns["id"])
        records = list(zip(*columns.values(), strict=True))
        names, marks = quoted(columns), ", ".join(f"?{n + 1}" for n in range(len(columns)))
        # The triggers of a GeoPackage 1.2 fail under ON CONFLICT. The id is the first value.
        self._database.executemany(
            f"UPDATE {table.name} SET ({names}) = ({marks}) WHERE id = ?1",
            [record for record in records if record[0] in known],
        )
        self._database.executemany(
            f"INSERT INTO {table.name} ({names}) VALUES ({marks})",
            [record for record in records if record[0] not in known],
        )
        self._database.execute(
            "UPDATE gpkg_contents SET min_x = min(?1, ifnull(min_x, ?1)), "
            "min_y = min(?2, ifnull(min_y, ?2)), max_x = max(?3, ifnull(max_x, ?3)), "
            "max_y = max(?4, ifnull(max_y, ?4)) WHERE table_name = ?5 AND ?1 IS NOT NULL",
            (*bounds, table.name),
        )
        self._note_change(table.name)

    def delete(self, table: SeasonTable, ids: Iterable[str]) -> None:
        if gone := sorted(ids):
            self._database.execute(
                f"DELETE FROM {table.name} WHERE id {_AMONG}", (json.dumps(gone),)
            )
            self._database.executemany(
                f"INSERT OR IGNORE INTO {DELETED} VALUES (?, ?, ?)",
                [(table.name, self._revision, id) for id in gone],
            )
            self._note_change(table.name)

    def days_of_burning_fires(self) -> list[date]:
        """The days on which they were last seen."""
        query = f"SELECT DISTINCT date(last_seen) FROM fires WHERE status = '{Status.BURNING}'"
        return [date.fromisoformat(day) for (day,) in self._database.execute(query)]

    def set_statuses(self, fires: pd.DataFrame, last_seen: DayRange) -> None:
        query = "SELECT id, status FROM fires WHERE last_seen >= ? AND last_seen < ?"
        limits = str(last_seen.first), str(last_seen.last + timedelta(days=1))
        known = dict(self._database.execute(query, limits))
        changed = [
            (id, status, self._now, self._revision)
            for id, status in zip(fires["id"].tolist(), fires["status"].tolist(), strict=True)
            if known.get(id, status) != status
        ]
        if changed:
            query = "UPDATE fires SET status = ?2, changed_at = ?3, revision = ?4 WHERE id = ?1"
            self._database.executemany(query, changed)
            self._note_change("fires")

    def set_event_ids(self, members: pd.DataFrame) -> None:
        """Give these detections their `event_id`, which a merge or a split may have changed."""
        changed = self._database.executemany(
            "UPDATE detections SET event_id = ?2, changed_at = ?3, revision = ?4 "
            "WHERE id = ?1 AND event_id IS NOT ?2",
            [
                (id, event_id, self._now, self._revision)
                for id, event_id in zip(members["id"], members["event_id"], strict=True)
            ],
        )
        if changed.rowcount > 0:
            self._note_change("detections")

    def _note_change(self, table_name: str) -> None:
        query = "UPDATE gpkg_contents SET last_change = ? WHERE table_name = ?"
        self._database.execute(query, (self._now, table_name))
        query = f"INSERT OR IGNORE INTO {REVISIONS} VALUES (?, ?)"
        self._database.execute(query, (self._revision, uuid.uuid4().hex))


def _values(column: pd.Series) -> list[Any]:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        codes, times = pd.factorize(column)
        texts = [*(time_text(time) for time in times), None]  # a null's code is -1
        return [texts[code] for code in codes.tolist()]
    values = column.to_numpy(object, copy=True)
    values[column.isna().to_numpy()] = None
    return list(values.tolist())


def _points(rows: pd.DataFrame) -> tuple[list[Any], list[float]]:
    places = rows[["longitude", "latitude"]].to_numpy(np.float64)
    points = np.empty(len(rows), _POINT)
    points["head"], points["type"] = np.void(_HEADER), np.void(struct.pack("<BI", 1, 1))
    points["edges"], points["place"] = places.repeat(2, axis=1), places
    return points.view(f"V{_POINT.itemsize}").tolist(), [*places.min(0), *places.max(0)]


def _shapes(rows: pd.DataFrame) -> tuple[list[Any], list[float]]:
    """From WKB. An empty shape is stored as null."""
    contents = np.array(_values(rows["geometry"]), object)
    shapes = shapely.from_wkb(contents)
    edges = shapely.bounds(shapes)[:, [0, 2, 1, 3]]
    is_there = ~np.isnan(edges[:, 0])
    packed = np.ascontiguousarray(edges, "<f8").view("V32").ravel().tolist()
    geometries = [
        _HEADER + box + content if there else None
        for box, content, there in zip(packed, contents, is_there.tolist(), strict=True)
    ]
    return geometries, shapely.total_bounds(shapes).tolist()
