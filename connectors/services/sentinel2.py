"""Sentinel-2 Level-2A scenes from a STAC catalogue. New ones arrive within about 12 hours."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import shapely.geometry
from pystac_client import ItemSearch
from pystac_client.stac_api_io import StacApiIO
from shapely.geometry.base import BaseGeometry

from firesift.connectors.services.http import Http, Reply
from firesift.connectors.services.planetary import signed
from firesift.connectors.services.rasters import RasterSource, RemoteRaster
from firesift.core.errors import ServiceError, TransientError
from firesift.core.region import Box
from firesift.core.settings import Settings

_ASSETS = {"red": ("red", "B04"), "nir": ("nir", "B08"), "scl": ("scl", "SCL")}
BURN_ASSETS = {"nir08": ("nir08", "B8A"), "swir22": ("swir22", "B12")}
# From this processing baseline on, ESA adds 1000 to every value.
_OFFSET_BASELINE = 4.0
_OFFSET = 1000
_OFFSET_LEFT_IN_UNTIL = date(2022, 2, 27)


@dataclass(frozen=True)
class Scene:
    """One Sentinel-2 image, with the bands `red`, `nir` and `scl`, and any of `BURN_ASSETS`.

    `offset` is the reflectance offset that, by the metadata, is still to be subtracted.
    """

    id: str
    acquired_at: datetime
    footprint: BaseGeometry
    epsg: int
    baseline: float
    offset: int
    offset_is_certain: bool
    bands: Mapping[str, RasterSource]


Catalogue = Callable[[Box, datetime, datetime], list[Scene]]


class _Pages(StacApiIO):
    """Fetches result pages for pystac-client, whose own requests would ignore `Retry-After`."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._http = Http(settings)

    def request(
        self,
        href: str,
        method: str | None = None,
        headers: dict[str, str] | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> str:
        query: dict[str, Any] = {"json" if method == "POST" else "params": parameters}
        return self._http.fetch("STAC search", href, _page, headers=headers, **query)


def _page(reply: Reply) -> str:
    """The text of a result page, if it lists features."""
    # pystac-client would take any JSON, such as an error sent with status 200, for "no scenes".
    with suppress(ValueError, LookupError, TypeError):
        text = reply.body().decode()
        if isinstance(json.loads(text)["features"], list):
            return text
    raise TransientError(f"{reply.error()} is not a list of scenes")


def safe_id(name: str) -> str:
    """A scene's id with only the characters that are safe in a folder's name and a CSV cell."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)[:120]


def stac_scenes(settings: Settings, box: Box, start: datetime, end: datetime) -> list[Scene]:
    found = ItemSearch(
        f"{settings.stac_url}/search",
        stac_io=_Pages(settings),
        collections=[settings.stac_collection],
        bbox=(box.west, box.south, box.east, box.north),
        datetime=(start, end),
        limit=100,  # Earth Search fails on a page over 6 MB, which is about 260 items
    )
    try:
        items = [item for item in found.items_as_dicts() if not _is_out_of_reach(item)]
        scenes = [scene_of_item(settings, item) for item in items]
    except (ValueError, LookupError, TypeError):
        raise ServiceError("STAC search: an item or a link is malformed") from None
    if scenes and not any(scenes):
        raise ServiceError("STAC search: its scenes lack the red, near-infrared or SCL band")
    return [scene for scene in scenes if scene]


def _band_addresses(item: Mapping[str, Any]) -> dict[str, str]:
    assets, bands = item["assets"], _ASSETS | BURN_ASSETS
    return {band: assets[n]["href"] for band, names in bands.items() for n in names if n in assets}


def _is_out_of_reach(item: Mapping[str, Any]) -> bool:
    """Earth Search lists some passes a second time, as JPEG 2000 files behind `s3://` links."""
    addresses = [urlsplit(href) for href in _band_addresses(item).values()]
    return any(each.scheme == "s3" or each.path.lower().endswith(".jp2") for each in addresses)


def scene_of_item(settings: Settings, item: Mapping[str, Any]) -> Scene | None:
    """The scene that a STAC item describes, or None if it lacks a band or a footprint."""
    properties, hrefs = item["properties"], _band_addresses(item)
    if _ASSETS.keys() - hrefs.keys() or not item["geometry"]:
        return None
    acquired_at = datetime.fromisoformat(properties["datetime"]).astimezone(UTC)
    baseline = float(properties.get("s2:processing_baseline") or 0)
    offset = _OFFSET if baseline >= _OFFSET_BASELINE else 0
    certain = baseline > 0
    # Earth Search's `sentinel-2-l2a` takes the offset out, though its `raster:bands` says it is
    # in. Where this flag is false the pixels must decide.
    applied = properties.get("earthsearch:boa_offset_applied")
    if applied is not None and offset:
        certain = bool(applied)
        if applied or acquired_at.date() > _OFFSET_LEFT_IN_UNTIL:
            offset = 0
    code = properties.get("proj:epsg") or properties.get("proj:code") or 0
    return Scene(
        safe_id(item["id"]),
        acquired_at,
        shapely.make_valid(shapely.geometry.shape(item["geometry"])),
        int(str(code).removeprefix("EPSG:")),
        baseline,
        offset,
        certain,
        {band: RemoteRaster(h, settings, partial(signed, settings)) for band, h in hrefs.items()},
    )
