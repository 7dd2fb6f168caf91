"""FIRMS rows as other tools save them: JSON, Parquet and vector files, as blocks of text cells."""

import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import shapely

from firesift.connectors.files.paging import refuse_one_page
from firesift.connectors.files.tables import TextTable, column_name, excerpt, table_of_records
from firesift.core.errors import InputError

_RECORDS = 200_000
_JSON_START = re.compile(r"\S")


def json_records(name: str, text: str) -> pd.DataFrame | None:
    """The records of plain JSON, GeoJSON or Esri's JSON, or None if it lists none."""
    refuse_one_page(name, text)
    try:
        content = _json_content(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}: the JSON is broken or cut short, "
            f"at {excerpt(error.doc[max(error.pos - 30, 0) :])}"
        ) from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{name} is not FIRMS data: {error}") from None
    features = content.get("features") if isinstance(content, dict) else content
    if not isinstance(features, list) or not all(isinstance(each, dict) for each in features):
        raise InputError(f"{name} is not FIRMS data: it isn't a list of detections")
    if not features:
        return None
    records = [each.get("properties", each.get("attributes", each)) for each in features]
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{name} is not FIRMS data: it isn't a list of detections")
    try:
        table = pd.DataFrame(records, dtype=object)
    except UnicodeEncodeError:  # JSON can spell half of a character
        raise InputError(f"{name} holds broken text") from None
    if _has_position(table) or not any(each.get("geometry") for each in features):
        return table
    points = [_json_shape(each.get("geometry")) for each in features]
    return with_position(
        name, table.drop(columns="geometry", errors="ignore"), points, _crs(content)
    )


def _json_content(text: str) -> Any:
    """What the text holds. Several values in a row, as in JSON Lines, are joined into a list."""
    decoder, values = json.JSONDecoder(), []
    position = 0
    while start := _JSON_START.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        values.append(value)
    if any(isinstance(value, dict) and "features" in value for value in values[1:]):
        raise ValueError("it holds several JSON documents. Give each as a file of its own")
    # pandas can write a table in each of the first three ways.
    match values:
        case [{"columns": list(columns), "data": list(rows)}]:
            return pd.DataFrame(rows, columns=columns, dtype=object).to_dict("records")
        case [{"data": list(records)}]:
            return records
        case [{"satellite": dict() | list()} as columns]:
            return pd.DataFrame(columns, dtype=object).to_dict("records")
        case [dict(record)] if {"satellite", "geometry"} & set(map(column_name, record)):
            return [record]
        case [content]:
            return content
    return values or None


def _json_shape(geometry: Any) -> shapely.Geometry | None:
    try:
        if "x" in geometry:
            return shapely.Point(geometry["x"], geometry["y"])
        if "rings" in geometry:
            return shapely.Polygon(geometry["rings"][0])
        return shapely.geometry.shape({"type": "Point"} | geometry)
    except (LookupError, TypeError, ValueError, AttributeError, shapely.errors.ShapelyError):
        return None


def _crs(content: Any) -> Any:
    match content:
        case {"spatialReference": {"latestWkid": code} | {"wkid": code}}:
            return 3857 if code == 102100 else code  # Esri's own number for Web Mercator
        case {"spatialReference": {"wkt": crs}} | {"crs": {"properties": {"name": crs}}}:
            return crs
    return None


def _has_position(table: pd.DataFrame) -> bool:
    return any(column_name(str(heading)) in ("latitude", "lat") for heading in table.columns)


def with_position(name: str, table: pd.DataFrame, shapes: Any, crs: Any) -> pd.DataFrame:
    import geopandas as gpd  # it is slow to load

    try:
        points = gpd.GeoSeries(shapes, index=table.index, crs=crs or 4326).to_crs(4326)
    except RuntimeError:
        raise InputError(f"{name} is in a projection that firesift doesn't know") from None
    centres = shapely.centroid(points.to_numpy())
    centres[shapely.is_empty(centres)] = None
    # FIRMS gives five decimals, and a projection adds noise beyond them.
    return table.assign(
        latitude=shapely.get_y(centres).round(5), longitude=shapely.get_x(centres).round(5)
    )


def record_blocks(name: str, records: pd.DataFrame) -> Iterator[TextTable]:
    for start in range(0, len(records), _RECORDS):
        yield table_of_records(name, records.iloc[start : start + _RECORDS], start)


def parquet_blocks(path: Path, name: str) -> Iterator[TextTable]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            geo = json.loads((file.schema_arrow.metadata or {}).get(b"geo", "{}"))
            batches = file.iter_batches(_RECORDS)
            if not file.metadata.num_rows:
                batches = [file.schema_arrow.empty_table()]
            for number, batch in enumerate(batches):
                table = batch.to_pandas(ignore_metadata=True)
                if geo and not _has_position(table):
                    column = geo["primary_column"]
                    shapes = _parquet_shapes(table.pop(column))
                    table = with_position(name, table, shapes, geo["columns"][column].get("crs"))
                binary = [field.name for field in batch.schema if "binary" in str(field.type)]
                yield table_of_records(
                    name, table.drop(columns=binary, errors="ignore"), number * _RECORDS
                )
    except (pa.ArrowException, ValueError, KeyError, TypeError, shapely.errors.GEOSException):
        raise InputError(f"{name} is a damaged or cut-short Parquet file") from None


def _parquet_shapes(column: pd.Series) -> Any:
    """GeoParquet keeps shapes as WKB, or points as GeoArrow's `x` and `y`."""
    if any(isinstance(cell, dict) for cell in column):
        return [_json_shape(cell) for cell in column]
    return shapely.from_wkb(column.to_numpy())


def vector_blocks(path: Path, name: str, encoding: str) -> Iterator[TextTable]:
    """The rows of a shapefile, or of each layer of a GeoPackage or a FlatGeobuf file."""
    import pyogrio  # GDAL is slow to load, and only these forms need it

    from firesift.connectors.files.shapefiles import read_shapefile

    is_shapefile = path.suffix.lower() in (".shp", ".dbf")

    def read(layer: str, **options: Any) -> Any:
        if is_shapefile:
            return read_shapefile(path, name, encoding, **options)
        # GDAL remarks on what it reads all the same, such as a time with an offset.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return pyogrio.read_dataframe(path, layer=layer, **options)

    try:
        layers = pyogrio.list_layers(path)
        with_shapes = [layer for layer, shape in layers if shape]
        for layer in with_shapes or [layers[0][0]]:
            first = read(layer, read_geometry=False, max_features=1)
            needs_shapes = bool(with_shapes) and not _has_position(first)
            count = pyogrio.read_info(path, layer, encoding="ISO-8859-1" if is_shapefile else None)
            for start in range(0, max(count["features"], 1), _RECORDS):
                table = read(
                    layer, read_geometry=needs_shapes, skip_features=start, max_features=_RECORDS
                )
                if needs_shapes:
                    fields = pd.DataFrame(table.drop(columns=table.geometry.name))
                    table = with_position(name, fields, table.geometry.to_numpy(), table.crs)
                yield table_of_records(name, table, start)
    except (RuntimeError, ValueError, IndexError):
        if is_shapefile:
            raise InputError(
                f"{name} is a damaged or cut-short shapefile, or lacks its .shx file"
            ) from None
        raise InputError(f"{name} is a damaged or cut-short vector file") from None
