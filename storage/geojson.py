"""GeoJSON features, built a column at a time. That is several times as fast as GDAL."""

import json
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from firesift.core import schema

# Few enough that each block reuses the memory of the last.
_ROWS_PER_BLOCK = 2048


def feature_blocks(
    rows: pd.DataFrame, properties: pd.DataFrame, threads: int = 1
) -> Iterator[memoryview]:
    """One feature a line, in blocks that are to be separated by commas."""
    with ThreadPoolExecutor(threads) as pool:
        parts = _parts(rows, properties, pool)
        ahead: deque[Future[memoryview]] = deque()
        for start in range(0, len(rows), _ROWS_PER_BLOCK):
            ahead.append(pool.submit(_block, parts, start))
            if len(ahead) > threads:  # no more, which bounds memory
                yield ahead.popleft().result()
        yield from (block.result() for block in ahead)


def _parts(rows: pd.DataFrame, properties: pd.DataFrame, pool: ThreadPoolExecutor) -> list[Any]:
    """The pieces of a feature's text: each is one text, or an array with one for each row."""
    columns = {"id": rows["id"]} | {name: properties[name] for name in properties if name != "id"}
    encoded = pool.map(_json_values, columns.values())
    geometries, values = _geometries(rows), dict(zip(columns, encoded, strict=True))
    parts = ['{"type":"Feature","id":', values["id"], ',"geometry":', geometries, ',"properties":{']
    for position, name in enumerate(properties):
        separator = "," if position else ""
        parts += [f"{separator}{json.dumps(str(name))}:", values[name]]
    return _fewer([*parts, "}}"])


def _block(parts: list[Any], start: int) -> memoryview:
    block = [
        part if isinstance(part, str) else part.slice(start, _ROWS_PER_BLOCK).cast(pa.string())
        for part in parts
    ]
    features = _joined(*block)
    whole = pa.ListArray.from_arrays([0, len(features)], features)
    return memoryview(pc.binary_join(whole, ",\n")[0].as_buffer())


def _joined(*parts: Any) -> Any:
    return pc.binary_join_element_wise(*parts, "", null_handling="replace", null_replacement="null")


def _fewer(parts: list[Any]) -> list[Any]:
    """Join neighbours that have few distinct texts, since each part costs time in every row."""
    fewer = parts[:1]
    for part in parts[1:]:
        last = fewer[-1]
        if isinstance(last, str) and isinstance(part, str):
            fewer[-1] = last + part
        elif isinstance(last, str) and _has_few_texts(part):
            fewer[-1] = pa.DictionaryArray.from_arrays(part.indices, _joined(last, part.dictionary))
        elif _has_few_texts(last) and isinstance(part, str):
            fewer[-1] = pa.DictionaryArray.from_arrays(last.indices, _joined(last.dictionary, part))
        else:
            fewer.append(part)
    return fewer


def _has_few_texts(part: Any) -> bool:
    return isinstance(part, pa.DictionaryArray) and 4 * len(part.dictionary) < len(part)


def _json_values(column: pd.Series) -> Any:
    """Each value as JSON text. Each distinct value is written once."""
    if column.name == "id" and isinstance(column.dtype, pd.StringDtype):  # all are distinct
        return _quoted(column.array)
    codes, distinct = pd.factorize(column)
    if isinstance(distinct.dtype, pd.CategoricalDtype):
        distinct = distinct.astype(distinct.dtype.categories.dtype)
    if isinstance(distinct, pd.DatetimeIndex):
        distinct = distinct.strftime("%Y-%m-%dT%H:%M:%SZ")
    if isinstance(distinct.dtype, pd.StringDtype):
        texts = _quoted(distinct.array)
    elif isinstance(distinct.dtype, pd.Float64Dtype):  # users' own, which keep all their digits
        texts = pa.array(map(json.dumps, distinct.tolist()), pa.string())
    else:
        lines = pd.DataFrame({"v": distinct}).to_json(orient="records", lines=True).splitlines()
        texts = pa.array([line[len('{"v":') : -1] for line in lines if line], pa.string())
    with_null = pa.concat_arrays([pa.array(["null"]), texts])
    return pa.DictionaryArray.from_arrays(codes + 1, with_null)


def _quoted(values: Any) -> Any:
    texts = pa.chunked_array([pa.array(values)]).combine_chunks().cast(pa.string())
    content = np.frombuffer(texts.buffers()[2] or b"", np.uint8)
    if ((content < ord(" ")) | (content == ord('"')) | (content == ord("\\"))).any():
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
