"""Users' own vector files, in any format and projection that GDAL reads."""

import codecs
import io
import logging
import re
import tempfile
import warnings
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from shapely.geometry.base import BaseGeometry

from firesift.connectors.files.antimeridian import EDGE, within_180
from firesift.connectors.files.geojson import RAW_OSM, checked_json
from firesift.connectors.files.kml_gpx import count_tags, read_gpx, read_kml
from firesift.connectors.files.own_files import MAX_BYTES
from firesift.connectors.files.paging import refuse_one_page
from firesift.connectors.files.shapefiles import part_of, read_shapefile
from firesift.connectors.files.tables import NOT_TEXT, check_file
from firesift.connectors.files.zips import unpacked
from firesift.core.errors import InputError
from firesift.core.region import Region, folder_name
from firesift.core.text import DEFAULT_ENCODING, decoded, decoded_as_declared

_log = logging.getLogger(__name__)
# A detailed outline of Canada has a few million.
MAX_VERTICES = 10_000_000
# A web map goes on counting as it is panned round the world.
_MOST_LONGITUDE = 1260
ZIPS = (".zip", ".kmz", ".shz")
_JSON = (".geojson", ".json")
_XML = (".kml", ".gml", ".gpx")
_PARQUET = (".parquet", ".geoparquet")
FORMATS = (*_JSON, *_XML, *_PARQUET, ".gpkg", ".shp", ".fgb", ".tab")
_XML_ENCODING = rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)"""


def read_vector(
    path: Path,
    may_be_empty: bool = False,
    layer: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    shapes_only: bool = False,
) -> gpd.GeoDataFrame:
    """Read a vector file, or a zip of one, as valid shapes in WGS 84."""
    check_file(path, MAX_BYTES)
    try:
        read = _read_zip if path.suffix.lower() in ZIPS else _read_file
        with warnings.catch_warnings():
            # GDAL's remarks on what it mends, such as an open ring, are for its own users.
            warnings.simplefilter("ignore", RuntimeWarning)
            table = read(path, layer, encoding, shapes_only)
        if may_be_empty and table.empty:
            return gpd.GeoDataFrame(geometry=[], crs=4326)
        return in_degrees(path, table)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror or 'it is damaged'}") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path} has text that is not in the encoding that it names. Save it as UTF-8."
        ) from None
    except (RuntimeError, ValueError, shapely.errors.GEOSException) as error:
        # GDAL names a temporary copy, and goes on with advice for its own tools.
        cause = re.sub(r"'?/\S*/[^\s/]*'? |;.*", "", re.sub(NOT_TEXT, "", str(error)))
        raise InputError(f"{path} can't be read as a vector file: {cause}") from None


def _only(choices: list[str], kind: str) -> str:
    if not choices:
        raise ValueError(f"it holds no {kind} with shapes")
    if len(choices) > 1:
        raise ValueError(
            f"it holds {len(choices)} {kind}s ({', '.join(choices[:10])}). "
            "Save the one that you mean as a file of its own."
        )
    return choices[0]


def _read_zip(path: Path, layer: str | None, encoding: str, shapes_only: bool) -> pd.DataFrame:
    with unpacked(path, MAX_BYTES) as files:
        found = {name: file for name, file in files.items() if name.lower().endswith(FORMATS)}
        # Esri's geodatabase is a folder.
        found |= {f.parent.name: f.parent for f in files.values() if f.parent.suffix == ".gdb"}
        return _read_file(found[_only(list(found), "file")], layer, encoding, shapes_only)


def _read_file(path: Path, layer: str | None, encoding: str, shapes_only: bool) -> pd.DataFrame:
    suffix = path.suffix.lower()
    # A server's reply is saved under any name, and GDAL would read it without our checks.
    start = b"" if suffix in FORMATS else _first_character(path)
    if suffix in _JSON or start == b"{":  # GDAL reads only UTF-8
        text = decoded(path.name, path.read_bytes(), encoding)
        refuse_one_page(path.name, text)
        return gpd.read_file(io.BytesIO(checked_json(path.name, text).encode()), on_invalid="fix")
    if suffix in _XML or start == b"<":
        return _read_xml(path.name, _xml_text(path, encoding), layer)
    if suffix == ".pbf":
        raise InputError(f"{path.name} {RAW_OSM}")
    if suffix in _PARQUET:
        return gpd.read_parquet(path)
    if suffix in (".shp", ".dbf", ".shx"):
        for part in path.parent.iterdir():
            if part.stem == path.stem and part.suffix.lower() in (".shp", ".dbf", ".shx"):
                check_file(part, MAX_BYTES)
        if not shapes_only:
            return read_shapefile(path, path.name, encoding, on_invalid="fix")
        if not part_of(path, ".dbf"):
            _log.warning("%s lacks its .dbf file, so only its shapes are read", path.name)
        return gpd.read_file(path, columns=[], encoding="ISO-8859-1", on_invalid="fix")
    return _read_layers(path, layer)


def _first_character(path: Path) -> bytes:
    if path.is_dir():
        return b""
    with path.open("rb") as file:
        return file.read(1000).removeprefix(codecs.BOM_UTF8).lstrip()[:1]


def _read_xml(name: str, text: str, layer: str | None) -> pd.DataFrame:
    tags = count_tags(text)
    if tags["osm"]:
        raise InputError(f"{name} {RAW_OSM}")
    with tempfile.TemporaryDirectory() as folder:
        if tags["gpx"]:
            return read_gpx(name, text, tags, Path(folder, "copy.gpx"), layer)
        if tags["kml"] or tags["placemark"] or tags["groundoverlay"]:
            return read_kml(name, text, tags, Path(folder, "copy.kml"))
        refuse_one_page(name, text)
        (copy := Path(folder, name)).write_text(text, "utf-8")
        return _read_layers(copy, layer)


def _xml_text(path: Path, encoding: str) -> str:
    """The text of an XML file, in the encoding that it names or else in `encoding`."""
    content = path.read_bytes()
    if declared := re.match(_XML_ENCODING, content):
        text = decoded_as_declared(path.name, content, declared[1].decode())
    else:
        text = decoded(path.name, content, encoding)
    return re.sub(r"^\s*<\?xml\s[^>]*>", '<?xml version="1.0" encoding="UTF-8"?>', text)


def _read_layers(path: Path, layer: str | None) -> pd.DataFrame:
    layers = [layer] if layer else [name for name, shape in pyogrio.list_layers(path) if shape]
    if len(layers) > 1:
        with_features = [
            name
            for name in layers
            if pyogrio.read_info(path, name, force_feature_count=True)["features"]
        ]
        layers = with_features or layers[:1]
    return gpd.read_file(path, layer=_only(layers, "layer"), on_invalid="fix")


def in_degrees(path: Path | str, table: pd.DataFrame) -> gpd.GeoDataFrame:
    if not isinstance(table, gpd.GeoDataFrame):
        raise InputError(f"{path} holds no shapes")
    absent = table.geometry.isna() | table.geometry.is_empty
    if absent.all():
        raise InputError(f"{path} holds no shapes")
    if absent.any():
        more = f", nor have {absent.sum() - 1} more" if absent.sum() > 1 else ""
        first = absent.argmax() + 1
        _log.warning("skipped %s, feature %d: it has no readable shape%s", path, first, more)
    if table.geometry.count_coordinates().sum() > MAX_VERTICES:
        raise InputError(f"{path} has over {MAX_VERTICES:,} vertices, the limit. Simplify it.")
    shapes = table[~absent].to_crs(4326) if table.crs else table[~absent].set_crs(4326)
    points, owner = shapely.get_coordinates(shapes.geometry, return_index=True)
    if not (abs(points) <= (_MOST_LONGITUDE, 90)).all():
        raise InputError(
            f"{path} is not in degrees, and doesn't name its projection. "
            "Set its projection in a GIS, and export it in WGS 84 (EPSG:4326)."
        )
    flat = shapes.geometry.force_2d().to_numpy().copy()
    jumps = (abs(np.diff(points[:, 0])) > 180) & (np.diff(owner) == 0)
    for number in np.union1d(owner[1:][jumps], owner[abs(points[:, 0]) > EDGE]):
        flat[number] = within_180(flat[number])
    geometry = gpd.GeoSeries(flat, shapes.index, crs=4326, name=shapes.geometry.name)
    return shapes.set_geometry(geometry.make_valid())


def file_region(path: Path, encoding: str = DEFAULT_ENCODING) -> Region:
    shapes = read_vector(path, encoding=encoding, shapes_only=True)
    return Region(folder_name(path.stem) or "region", area_of(path, shapes))


def area_of(path: Path | str, shapes: gpd.GeoDataFrame) -> BaseGeometry:
    """The union of the polygons among shapes that `in_degrees` gave."""
    parts = shapely.get_parts(shapely.get_parts(shapes.geometry.to_numpy()))
    polygons = parts[shapely.area(parts) > 0]
    if not len(polygons):
        raise InputError(f"{path} holds no polygon, so it is no region")
    for ring in shapely.get_exterior_ring(polygons):
        longitude = shapely.get_coordinates(ring)[:, 0]
        if ((abs(np.diff(longitude)) > 180) & (abs(longitude[1:]) < 180)).any():
            raise InputError(f"{path} has a polygon across the antimeridian. Cut it in two there.")
    return shapely.union_all(polygons)
