"""KML and GPX files. GDAL splits each into layers, but to its author it is one drawing."""

import logging
import re
from collections import Counter
from pathlib import Path
from xml.parsers import expat

import geopandas as gpd
import pandas as pd
import pyogrio
import shapely

from firesift.core.errors import InputError

_log = logging.getLogger(__name__)
# By its tag, what a user may take for a shape, and GDAL doesn't.
_NOT_SHAPES = {
    "networklink": "a NetworkLink, which only points to another file. Give that file itself",
    "linearring": "a LinearRing outside a Polygon, which is no area. Put it inside "
    "<Polygon><outerBoundaryIs>, or draw it again as a polygon",
}


def count_tags(text: str) -> Counter[str]:
    """The elements of an XML text, in lower case, but for those inside a polygon."""
    tags = Counter[str]()
    open_tags: list[str] = []

    def start(tag: str, _: object) -> None:
        name = tag.rpartition(":")[2].lower()
        if "polygon" not in open_tags[-3:]:
            tags[name] += 1
        open_tags.append(name)

    # Unlike ElementTree, this takes an undeclared prefix such as `gx:`, as GDAL does.
    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_tags.pop()
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise ValueError(f"its XML is broken or cut short ({error})") from None
    return tags


def read_kml(name: str, text: str, tags: Counter[str], copy: Path) -> pd.DataFrame:
    """The placemarks of all folders. `copy` is a path at which to put the text for GDAL."""
    # GDAL would give an overlay's frame as a polygon. It passes over a tag that it doesn't know.
    copy.write_text(re.sub(r"(</?(\w+:)?(Ground|Photo))Overlay\b", r"\1Image", text), "utf-8")
    layers = [layer for layer, _ in pyogrio.list_layers(copy)] if tags["placemark"] else []
    table = _joined(name, [_layer(copy, layer) for layer in layers], tags["placemark"])
    if overlays := tags["groundoverlay"] + tags["photooverlay"]:
        _log.warning("%s: skipped %d image overlay(s), since a picture is no shape", name, overlays)
    causes = [cause for tag, cause in _NOT_SHAPES.items() if tags[tag]]
    if causes and table.geometry.isna().all():
        raise InputError(f"{name} holds only {causes[-1]}.")
    for cause in causes:
        _log.warning("%s: skipped %s", name, cause)
    return table


def read_gpx(
    name: str, text: str, tags: Counter[str], copy: Path, layer: str | None
) -> pd.DataFrame:
    """The layer named, or else the waypoints, routes and tracks. The last two have a `kind`."""
    # GDAL would cut a coordinate off at a decimal comma.
    copy.write_text(re.sub(r"""(\b(?:lat|lon)=["']-?\d+),""", r"\1.", text), "utf-8")
    if layer:
        return _layer(copy, layer)
    parts = [_layer(copy, "waypoints"), _lines(copy, "route"), _lines(copy, "track")]
    return _joined(name, parts, tags["wpt"] + tags["rte"] + tags["trk"])


def _lines(path: Path, kind: str) -> gpd.GeoDataFrame:
    lines = _layer(path, f"{kind}s").assign(kind=kind)
    # A receiver often leaves a segment of one point, which makes the whole line invalid.
    shapes = lines.geometry.to_numpy().copy()
    if lines.geometry.isna().any():
        points = _layer(path, f"{kind}_points")
        for number in lines.index[lines.geometry.isna()]:
            own = points[points[f"{kind}_fid"] == number]
            segments = own.geometry.groupby(own.get("track_seg_id", own[f"{kind}_fid"]))
            # With its last point twice, a single point is a line too.
            parts = [[*segment, segment.iloc[-1]] for _, segment in segments]
            shapes[number] = shapely.MultiLineString(parts)
    return lines.set_geometry(shapes, crs=4326)


def _layer(path: Path, layer: str) -> gpd.GeoDataFrame:
    return gpd.read_file(path, layer=layer, on_invalid="fix")


def _joined(name: str, parts: list[gpd.GeoDataFrame], written: int) -> gpd.GeoDataFrame:
    parts = [part for part in parts if len(part)] or [gpd.GeoDataFrame(geometry=[], crs=4326)]
    table = pd.concat(parts, ignore_index=True)
    if len(table) < written:
        _log.warning(
            "%s: only %d of its %d features can be read. Look for a misspelt tag or a missing "
            "coordinate",
            name,
            len(table),
            written,
        )
    return table
