"""A stand-in for a STAC catalogue, the object stores behind it, and their tokens."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import shapely
import shapely.geometry
from affine import Affine
from numpy.typing import NDArray
from rasterio.io import MemoryFile
from rasterio.warp import transform_geom

from firesift.demo.server import Request, Response, StandIn

TOKEN = "sig=c3RhbmQtaW4tc2lnbmF0dXJl"
Item = dict[str, Any]


def geotiff(pixels: NDArray[Any], crs: object, transform: Affine, **options: object) -> bytes:
    height, width = pixels.shape
    profile = {"driver": "COG", "compress": "deflate", "level": 1, "overviews": "NONE"} | options
    with MemoryFile() as memory:
        with memory.open(
            count=1,
            height=height,
            width=width,
            dtype=pixels.dtype,
            crs=crs,
            transform=transform,
            **profile,
        ) as file:
            file.write(pixels, 1)
        return bytes(memory.read())


def footprint(crs: object, transform: Affine, shape: tuple[int, ...]) -> Any:
    corners = shapely.box(*(transform @ (0, shape[0])), *(transform @ (shape[1], 0)))
    return transform_geom(crs, "EPSG:4326", shapely.geometry.mapping(corners))


class RasterStandIn(StandIn):
    """`files` gives the bytes at a path, or None. NASADEM's need a token, as the real ones do."""

    def __init__(self, files: Callable[[str], bytes | None] = lambda _: None) -> None:
        super().__init__()
        self.files = files
        self._items: list[tuple[datetime, Any, Item]] = []

    def settings(self) -> dict[str, str]:
        parts = {"stac": "stac", "nasadem": "nasadem", "glo30": "glo30", "planetary_token": "token"}
        parts["worldcover"] = "worldcover"
        return {f"{name}_url": f"{self.url}/{path}" for name, path in parts.items()}

    def add_scene(
        self, name: str, when: datetime, geometry: Any, paths: dict[str, str], **properties: object
    ) -> None:
        """List a scene in Earth Search's form. `paths` has `red`, `nir` and `scl`."""
        usual = {"s2:processing_baseline": "05.11", "earthsearch:boa_offset_applied": True}
        item = {
            "type": "Feature",
            "id": name,
            "collection": "sentinel-2-l2a",
            "geometry": geometry,
            "properties": {"datetime": f"{when:%Y-%m-%dT%H:%M:%S.%fZ}"} | usual | properties,
            "assets": {band: {"href": f"{self.url}{path}"} for band, path in paths.items()},
        }
        self._items.append((when, shapely.geometry.shape(geometry), item))

    def respond(self, request: Request) -> Response:
        if request.path == "/stac/search":
            return Response(json.dumps(self._search(json.loads(request.body))).encode())
        if request.path.startswith("/token/"):
            expiry = f"{datetime.now(UTC) + timedelta(minutes=45):%Y-%m-%dT%H:%M:%SZ}"
            return Response(json.dumps({"msft:expiry": expiry, "token": TOKEN}).encode())
        if request.path.startswith("/nasadem/") and f"sig={request.query.get('sig')}" != TOKEN:
            return Response(b"<Error><Code>AuthenticationFailed</Code></Error>", 403)
        content = self.files(request.path)
        if content is None:
            return Response(b"<Error><Code>NoSuchKey</Code></Error>", 404)
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("range", ""))
        if not asked:
            return Response(content, headers={"Accept-Ranges": "bytes"})
        first, last = int(asked[1]), min(int(asked[2]), len(content) - 1)
        headers = {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
        return Response(content[first : last + 1], 206, headers)

    def _search(self, query: dict[str, Any]) -> dict[str, Any]:
        start, end = map(datetime.fromisoformat, query["datetime"].split("/"))
        box = shapely.box(*query["bbox"])
        found = [
            item
            for when, area, item in self._items
            if start <= when <= end
            and item["collection"] in query["collections"]
            and area.intersects(box)
        ]
        skip = int(query.get("next", 0))
        page = found[skip : skip + query.get("limit", 10)]
        # Like Earth Search, it offers a next page even after the last item.
        following = {
            "rel": "next",
            "method": "POST",
            "href": f"{self.url}/stac/search",
            "merge": False,
        }
        links = []
        if page:
            links.append(following | {"body": query | {"next": str(skip + len(page))}})
        return {
            "type": "FeatureCollection",
            "features": page,
            "links": links,
            "numberMatched": len(found),
        }
