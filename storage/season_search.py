"""Find rows of the season by place, time and value."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import shapely

from firesift.core.season import SeasonTable
from firesift.storage.season import quoted, wkb_of
from firesift.storage.season_schema import time_text


@dataclass(frozen=True)
class Search:
    table: SeasonTable
    equal: Mapping[str, object] = field(default_factory=dict)
    # West, south, east and north. Across the antimeridian, west is the greater.
    box: tuple[float, float, float, float] | None = None
    # A row is found if its own time overlaps this span.
    start: datetime | None = None
    end: datetime | None = None
    # The columns to sort by.
    descending: Mapping[str, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := {*self.equal, *self.descending} - self.table.columns.keys():
            raise ValueError(f"{self.table.name} has no column {min(unknown)}")


def count_rows(database: sqlite3.Connection, search: Search) -> int:
    source, values = _source(database, search)
    return int(database.execute(f"SELECT count(*) FROM {source}", values).fetchone()[0])


def find_rows(
    database: sqlite3.Connection, search: Search, limit: int, offset: int
) -> list[dict[str, Any]]:
    """Each has the table's columns, and its `geometry` as WKB."""
    columns = search.table.columns
    source, values = _source(database, search)
    order = [f'"{name}" {"DESC" if down else "ASC"}' for name, down in search.descending.items()]
    query = f"SELECT geom, {quoted(columns)} FROM {source} ORDER BY {', '.join([*order, 'fid'])}"
    rows = []
    for geometry, *cells in database.execute(f"{query} LIMIT ? OFFSET ?", [*values, limit, offset]):
        row = {
            name: bool(cell) if kind == "boolean" and cell is not None else cell
            for (name, kind), cell in zip(columns.items(), cells, strict=True)
        }
        rows.append(row | {"geometry": wkb_of(geometry)})
    return rows


def bounds_of(database: sqlite3.Connection, table: SeasonTable) -> tuple[float, ...] | None:
    """West, south, east and north of all the rows that the table has ever had."""
    query = "SELECT min_x, min_y, max_x, max_y FROM gpkg_contents WHERE table_name = ?"
    bounds = database.execute(query, (table.name,)).fetchone()
    return None if None in bounds else tuple(bounds)


def time_span_of(
    database: sqlite3.Connection, table: SeasonTable
) -> tuple[datetime | None, datetime | None]:
    # Apart, each can use an index.
    first, last = (
        database.execute(f"SELECT {edge} FROM {table.name}").fetchone()[0]
        for edge in (f"min({table.start})", f"max({table.end or table.start})")
    )
    return first and datetime.fromisoformat(first), last and datetime.fromisoformat(last)


def _source(database: sqlite3.Connection, search: Search) -> tuple[str, list[object]]:
    table = search.table
    conditions = [f'"{name}" = ?' for name in search.equal]
    values = list(search.equal.values())
    if search.start:
        last = table.end or table.start
        conditions.append(f"({last} >= ? OR {last} IS NULL)" if table.end else f"{last} >= ?")
        values.append(search.start)
    if search.end:
        conditions.append(f"{table.start} <= ?")
        values.append(search.end)
    if search.box:
        west, south, east, north = search.box
        sides = [(west, east)] if west <= east else [(west, 180), (-180, east)]
        area = shapely.union_all([shapely.box(left, south, right, north) for left, right in sides])
        shapely.prepare(area)
        database.create_function(
            "is_in_box", 1, lambda blob: bool(area.intersects(shapely.from_wkb(wkb_of(blob))))
        )
        near = (
            f"SELECT id FROM rtree_{table.name}_geom "
            "WHERE maxx >= ? AND minx <= ? AND maxy >= ? AND miny <= ?"
        )
        conditions.append(f"fid IN ({' UNION '.join([near] * len(sides))}) AND is_in_box(geom)")
        values += [edge for left, right in sides for edge in (left, right, south, north)]
    texts = [time_text(value) if isinstance(value, datetime) else value for value in values]
    return f"{table.name} WHERE {' AND '.join(conditions) or 'true'}", texts
