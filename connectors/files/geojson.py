"""Prepare a JSON file of shapes for GDAL, which leaves out without a word what it doesn't know."""

import json
import re
from typing import Any

from firesift.core.errors import InputError

RAW_OSM = (
    "is raw OpenStreetMap data, which firesift doesn't read. Export it as GeoJSON, "
    "with overpass turbo's Export or with `osmium export`."
)


def checked_json(name: str, text: str) -> str:
    """The text, with every entry of a collection as a feature that GDAL counts."""
    try:
        content = json.loads(text, strict=False)
    except (
        ValueError,
        RecursionError,
    ) as error:  # GDAL also reads a feature a line, and stray commas
        if text.count('"FeatureCollection"') > 1:
            raise InputError(
                f"{name} holds several JSON documents. Give each as a file of its own."
            ) from None
        if text.count('"geometry"') > len(re.findall(r':\s*"Feature"', text)):
            raise InputError(f"{name} is broken JSON, or cut short: {error}") from None
        return text
    match content:
        case {"elements": list()}:
            raise InputError(f"{name} {RAW_OSM}")
        case {"features": [{"attributes": _}, *_]} | {"geometryType": _}:  # Esri's JSON
            return text
        case {"features": list(entries)} if not all(map(_is_feature, entries)):
            features = list(map(_as_feature, entries))
            return json.dumps(content | {"type": "FeatureCollection", "features": features})
    return text


def _is_feature(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("type") == "Feature"


def _as_feature(entry: Any) -> dict[str, Any]:
    """A feature whose `type` is misspelt, or a bare shape. All else gets no shape, and is named."""
    if not isinstance(entry, dict):
        return {"type": "Feature", "geometry": None}
    return {"geometry": entry, **entry, "type": "Feature"}
