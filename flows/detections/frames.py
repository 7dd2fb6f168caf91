"""A Python caller's table or file, row for row, and the same rows with firesift's answers."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from firesift.connectors.files.tables import column_name, table_of_records
from firesift.connectors.firms.records import table_parts
from firesift.core import schema
from firesift.flows.detections.own_columns import free_name, own_cells, typed
from firesift.flows.ingest import Files, files_of, read_files
from firesift.storage.layers import PROPERTIES

_FROM_FIRMS = ("satellite", "instrument", "frp", "confidence", "daynight")
_ANSWER_TYPES = {name: kind for name, kind in PROPERTIES.items() if name not in _FROM_FIRMS}
_ANSWER_TYPES["review"] = "boolean"  # a bad row has none


@dataclass(frozen=True)
class Given:
    table: pd.DataFrame
    # The detection id of each row of the table, or null where the row is bad.
    ids: pd.Series
    files: Files


def given_table(table: pd.DataFrame) -> Given:
    shapes = [name for name, kind in table.dtypes.items() if str(kind) == "geometry"]
    records = pd.DataFrame(table.drop(columns=shapes))
    has_position = {"latitude", "lat"} & {column_name(str(name)) for name in records}
    if isinstance(table, gpd.GeoDataFrame) and shapes and not has_position:
        points = table.geometry.to_crs(4326) if table.crs else table.geometry
        points = points.where(points.geom_type == "Point")
        # FIRMS gives five decimals, and a change of projection leaves noise beyond them.
        records["longitude"] = points.x.round(7).to_numpy()
        records["latitude"] = points.y.round(7).to_numpy()
    (part,) = table_parts(lambda: [table_of_records("the table", records)])
    ids = part.detections["id"].reindex(pd.RangeIndex(1, len(table) + 1))
    return Given(table, ids, files_of([[part]]))


def given_file(path: Path, encoding: str) -> Given:
    """The FIRMS columns are in firesift's spelling, and null in a bad row."""
    files, blocks = read_files([path], encoding), []
    for part in files.parts:
        bad = pd.Index([int(row.place.split()[-1]) for row in part.bad_rows], dtype="int64")
        numbers = part.detections.index.union(bad).sort_values()
        own = own_cells(part, [*schema.DTYPES, *_ANSWER_TYPES, "geometry"])
        blocks.append(part.detections.reindex(numbers).join(own))
    rows = pd.concat(blocks, ignore_index=True)
    known = rows[list(schema.DTYPES)]
    own = typed(rows.drop(columns=known.columns))
    return Given(known.drop(columns=["id", "acquired_at"]).join(own), known["id"], files)


def with_answers(given: Given, scored: pd.DataFrame) -> gpd.GeoDataFrame:
    """A column of the caller's that has the name of an answer gets `_own` added to its name."""
    table = given.table
    found = scored.set_axis(pd.Index(scored["id"])).reindex(given.ids.to_numpy())
    has_shapes = isinstance(table, gpd.GeoDataFrame) and table.active_geometry_name is not None
    added = list(_ANSWER_TYPES) if has_shapes else [*_ANSWER_TYPES, "geometry"]
    taken = [*added, *map(str, table.columns)]
    table = table.rename(columns={name: free_name(name, taken) for name in added})
    answers = found[list(_ANSWER_TYPES)].astype(_ANSWER_TYPES)
    table = table.assign(**{name: answers[name].array for name in _ANSWER_TYPES})
    if isinstance(table, gpd.GeoDataFrame) and has_shapes:
        return table
    points = np.asarray(shapely.points(*schema.coordinates(found)))
    points[found["id"].isna().to_numpy()] = None
    return gpd.GeoDataFrame(table, geometry=points, crs=4326)
