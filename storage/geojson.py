"""GeoJSON features, built a column at a time. That is several times as fast as GDAL."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from firesift.core import schema

# Few enough that each block reuses the memory of the last.
_ROWS_PER_BLOCK = 8192
_NEEDS_ESCAPING = r'["\\\x00-\x1f]'


def feature_blocks(rows: pd.DataFrame, properties: pd.DataFrame) -> Iterator[memoryview]:
    """One feature a line, in blocks that are to be separated by commas."""
    parts: list[Any] = ['{"type":"Feature","id":', _json_values(rows["id"])]
    parts += [',"geometry":', _geometries(rows), ',"properties":{']
    for position, name in enumerate(properties):
        separator = "," if position else ""
        parts += [f"{separator}{json.dumps(str(name))}:", _json_values(properties[name])]
    parts.append("}}")
    for start in range(0, len(rows), _ROWS_PER_BLOCK):
        block = [
            part if isinstance(part, str) else part.slice(start, _ROWS_PER_BLOCK).cast(pa.string())
            for part in parts
        ]
        features = pc.binary_join_element_wise(
            *block, "", null_handling="replace", null_replacement="null"
        )
        whole = pa.ListArray.from_arrays([0, len(features)], features)
        yield memoryview(pc.binary_join(whole, ",\n")[0].as_buffer())


def _json_values(column: pd.Series) -> Any:
    """Each value as JSON text, or null. Each distinct value is written once."""
    codes, distinct = pd.factorize(column)
    if isinstance(distinct.dtype, pd.CategoricalDtype):
        distinct = distinct.astype(distinct.dtype.categories.dtype)
    if isinstance(distinct, pd.DatetimeIndex):
        distinct = distinct.strftime("%Y-%m-%dT%H:%M:%SZ")
    if isinstance(distinct.dtype, pd.StringDtype):
        texts = _quoted(
            pa.chunked_array([pa.array(distinct.array)]).combine_chunks().cast(pa.string())
        )
    else:
        lines = pd.DataFrame({"v": distinct}).to_json(orient="records", lines=True).splitlines()
        texts = pa.array([line[len('{"v":') : -1] for line in lines if line], pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), texts)


def _quoted(texts: Any) -> Any:
    if pc.any(pc.match_substring_regex(texts, _NEEDS_ESCAPING)).as_py():
        return pa.array(map(json.dumps, texts.to_pylist()), pa.string())
    return pc.binary_join_element_wise('"', texts, '"', "")


def _geometries(rows: pd.DataFrame) -> Any:
    if "geometry" in rows:
        return pa.array(shapely.to_geojson(rows["geometry"].to_numpy()), pa.string())
    east, north = (
        pa.array(degrees.round(7), from_pandas=True).cast(pa.string())
        for degrees in schema.coordinates(rows)
    )
    return pc.binary_join_element_wise(
        '{"type":"Point","coordinates":[', east, ",", north, "]}", ""
    )
