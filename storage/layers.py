"""Layers for GIS tools: GeoJSON (RFC 7946), GeoPackage and GeoParquet."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
import xxhash

from firesift.core import schema
from firesift.core.credits import credit
from firesift.core.errors import InputError, WorkspaceError
from firesift.storage.exports import write_table
from firesift.storage.files import replacing, write_bytes
from firesift.storage.geojson import feature_blocks

if TYPE_CHECKING:
    import geopandas as gpd

PROPERTIES = {
    "id": "str",
    "acquired_at": schema.DTYPES["acquired_at"],
    "class": "str",
    "p_fire": "float64",
    "review": "bool",
    **dict.fromkeys(("reason", "model", "inputs", "satellite", "instrument"), "str"),
    "frp": "float64",
    **dict.fromkeys(("confidence", "daynight", "land_cover", "event_id", "site_id"), "str"),
}
_SUFFIXES = (".geojson", ".json", ".gpkg", ".parquet", ".geoparquet")


@dataclass(frozen=True)
class LayerFormat:
    name: str
    # In QGIS's QML.
    style: str
    # The columns to write, with their types. By default, all but `geometry`.
    properties: Mapping[str, Any] | None = None


def check_layer_path(path: Path, *others: str) -> None:
    if path.suffix.lower() not in (*others, *_SUFFIXES) or path.is_dir():
        endings = ", ".join([*others, ".geojson", ".gpkg"])
        raise InputError(f"--out {path}: give a file name that ends in {endings} or .parquet")


def write_layer(
    path: Path,
    rows: pd.DataFrame,
    layer: LayerFormat,
    run_at: datetime | None = None,
    threads: int = 1,
) -> None:
    """In the format of the extension, and with a QGIS style where the format can have one.

    GeoJSON carries its credit and `run_at`, which is the present by default.
    """
    if path.suffix.lower() == ".csv":
        points = {"longitude": rows["longitude"], "latitude": rows["latitude"]}
        write_table(path, _properties(rows, layer).assign(**points))
        return
    if path.suffix.lower() == ".gpkg":
        write_geopackage(path, [(layer, rows)])
        return
    if path.suffix.lower().endswith("parquet"):
        with replacing(path) as file:
            _with_geometry(rows, layer).to_parquet(file, index=False, compression="zstd")
        return
    members = {
        "type": "FeatureCollection",
        "run_at": f"{(run_at or datetime.now(UTC)).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "credit": credit(layer.name, rows),
    }
    opening = json.dumps(members, separators=(",", ":")).removesuffix("}")
    with replacing(path) as file:
        file.write(f'{opening},"features":['.encode())
        for number, block in enumerate(feature_blocks(rows, _properties(rows, layer), threads)):
            file.write(b",\n" if number else b"\n")
            file.write(block)
        file.write(b"\n]}\n")
    if not (style := path.with_suffix(".qml")).exists():  # a user may have saved their own
        write_bytes(style, layer.style.encode())


def _properties(rows: pd.DataFrame, layer: LayerFormat) -> pd.DataFrame:
    if layer.properties:
        return rows[list(layer.properties)]
    return rows.drop(columns="geometry", errors="ignore")


def content_fingerprint(rows: pd.DataFrame, layer: LayerFormat) -> str:
    """Text that differs whenever the layer's features or credit would, and is quick to make."""
    table = _properties(rows, layer).assign(longitude=rows["longitude"], latitude=rows["latitude"])
    batches = pa.Table.from_pandas(table, preserve_index=False).combine_chunks().to_batches()
    checksum = xxhash.xxh3_64(credit(layer.name, rows).encode())
    if "geometry" in rows:
        checksum.update(shapely.get_coordinates(rows["geometry"].to_numpy()).tobytes())
    for batch in batches:
        checksum.update(batch.serialize())
    return checksum.hexdigest()


def _with_geometry(rows: pd.DataFrame, layer: LayerFormat) -> "gpd.GeoDataFrame":
    import geopandas as gpd  # GeoJSON, the usual format, doesn't need it

    shapes = rows["geometry"] if "geometry" in rows else shapely.points(*schema.coordinates(rows))
    shapes = np.where(rows["longitude"].isna(), np.array(None), np.asarray(shapes))
    properties = _properties(rows, layer).astype(layer.properties or {})
    return gpd.GeoDataFrame(properties, geometry=shapes, crs=4326)


def write_geopackage(
    path: Path,
    layers: Sequence[tuple[LayerFormat, pd.DataFrame]],
    changed_at: datetime | None = None,
) -> None:
    import pyogrio

    # A night gives its own time, so that repeating it gives the same bytes.
    moment = (changed_at or datetime.now(UTC)).astimezone(UTC)
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": f"{moment:%Y-%m-%dT%H:%M:%S}.000Z"})
    styles = pd.DataFrame(
        {"f_table_name": [layer.name for layer, _ in layers], "styleName": "firesift"}
    ).assign(
        styleQML=[layer.style for layer, _ in layers],
        f_geometry_column="geom",
        useAsDefault=True,
        **dict.fromkeys(
            ("f_table_catalog", "f_table_schema", "styleSLD", "description", "update_time"), ""
        ),
    )
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / "layers.gpkg"
        try:
            for layer, rows in layers:
                shape = "MultiPolygon" if "geometry" in rows else "Point"
                # Version 1.2, since the GDAL in many a GIS warns of later ones.
                pyogrio.write_dataframe(
                    _with_geometry(rows, layer),
                    draft,
                    layer.name,
                    geometry_type=shape,
                    use_arrow=True,
                    dataset_options={"VERSION": "1.2"},
                )
            pyogrio.write_dataframe(styles, draft, "layer_styles")
        except RuntimeError as error:
            raise WorkspaceError(f"{path} can't be written: {error}") from None
        write_bytes(path, draft.read_bytes())
