"""A Python caller's table or files, row for row, and the same rows with firesift's answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from firesift.connectors.files.tables import column_name, table_of_records
from firesift.connectors.firms.forms import with_position
from firesift.connectors.firms.own_columns import free_name, own_columns, row_keys
from firesift.connectors.firms.records import Download, are_own, table_parts
from firesift.core import schema
from firesift.core.errors import InputError
from firesift.flows.detections.ingest import ParsedFiles, files_of, read_files
from firesift.storage.layers import PROPERTIES

_FROM_FIRMS = ("satellite", "instrument", "frp", "confidence", "daynight")
_ANSWER_TYPES = {name: kind for name, kind in PROPERTIES.items() if name not in _FROM_FIRMS}
_ANSWER_TYPES |= {"review": "boolean", "rule": "str"}  # a bad row has no `review`


@dataclass(frozen=True)
class CallerTable:
    table: pd.DataFrame
    # The detection id of each row of the table, or null where the row is bad.
    ids: pd.Series
    files: ParsedFiles


def given_table(table: pd.DataFrame) -> CallerTable:
    text = table_of_records("the table", _firms_columns(table))
    # Messages count the rows as `iloc` does.
    text = replace(text, cells=text.cells.reset_index(drop=True), unit="position")
    (part,) = table_parts(lambda: [text])
    return CallerTable(table, part.detections["id"].reindex(text.cells.index), files_of([[part]]))


def _firms_columns(table: pd.DataFrame) -> pd.DataFrame:
    """What FIRMS gave, from the columns, the index and the geometry. The rest can hold anything."""
    if table.columns.nlevels > 1:
        raise InputError("The table's columns have several levels. Flatten them to one.")
    is_shape = table.dtypes.astype(str).eq("geometry").to_numpy()
    records = pd.DataFrame(table).loc[:, ~is_shape].reset_index(drop=True)
    for level, name in enumerate(table.index.names):
        if name is not None and column_name(str(name)) not in _column_names(records):
            records[name] = table.index.get_level_values(level)
    names = set(_column_names(records))
    has_position = names & {"latitude", "lat"} and names & {"longitude", "lon", "long", "lng"}
    if is_shape.any() and not has_position:
        shapes = _shapes(table, is_shape)
        records = with_position("the table", records, shapes.to_numpy(), shapes.crs)
    return records.loc[:, [not is_own for is_own in are_own(_column_names(records))]]


def _column_names(table: pd.DataFrame) -> list[str]:
    return [column_name(str(heading)) for heading in table.columns]


def _shapes(table: pd.DataFrame, is_shape: np.ndarray) -> gpd.GeoSeries:
    shapes = gpd.GeoSeries(table[_active_geometry(table) or table.columns[is_shape][0]])
    if not shapes.crs and (abs(shapely.get_coordinates(shapes)) > 360).any():
        raise InputError("The table's geometry is not in degrees. Give its projection: set_crs.")
    return shapes


def _active_geometry(table: pd.DataFrame) -> str | None:
    return table.active_geometry_name if isinstance(table, gpd.GeoDataFrame) else None


def given_files(paths: Sequence[Path], encoding: str) -> CallerTable:
    """The FIRMS columns are in firesift's spelling, and null in a bad row."""
    files = read_files(paths, encoding)
    keys = row_keys([_row_numbers(part) for part in files.parts])
    rows = pd.concat(dict(enumerate(part.detections for part in files.parts))).reindex(keys)
    # With these two the result is a FIRMS table still, and can be given to `events`.
    rows = pd.concat([rows, schema.firms_times(rows)], axis=1)
    own = own_columns(files.parts, [*rows.columns, *_ANSWER_TYPES, "geometry"]).reindex(keys)
    table = pd.concat([rows.drop(columns=["id", "acquired_at"]), own], axis=1)
    return CallerTable(table.reset_index(drop=True), rows["id"], files)


def _row_numbers(part: Download) -> pd.Index:
    """The lines or records of a part, good and bad, in order."""
    bad = pd.Index([int(row.place.split()[-1]) for row in part.bad_rows], dtype="int64")
    return part.detections.index.union(bad).sort_values()


def answered_table(given: CallerTable, scored: pd.DataFrame) -> gpd.GeoDataFrame:
    """A column of the caller's that has the name of an answer gets `_own` added to its name."""
    found = scored.set_axis(pd.Index(scored["id"])).reindex(given.ids.to_numpy())
    geometry_name = _active_geometry(given.table)
    added = list(_ANSWER_TYPES) if geometry_name else [*_ANSWER_TYPES, "geometry"]
    taken = [*added, *map(str, given.table.columns)]
    new_names = {name: free_name(name, taken) for name in added}
    answers = found[list(_ANSWER_TYPES)].astype(_ANSWER_TYPES)
    table = pd.DataFrame(given.table).rename(columns=new_names)
    table = table.assign(**{name: answers[name].array for name in _ANSWER_TYPES})
    if geometry_name:
        return gpd.GeoDataFrame(table, geometry=new_names.get(geometry_name, geometry_name))
    points = np.asarray(shapely.points(*schema.coordinates(found)))
    points[found["id"].isna().to_numpy()] = None
    return gpd.GeoDataFrame(table, geometry=points, crs=4326)
