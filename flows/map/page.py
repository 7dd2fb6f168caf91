"""Put a snapshot, Leaflet and our own script into one page."""

import base64
import io
import json
from datetime import timedelta
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import shapely
from PIL import Image

from firesift.core import schema
from firesift.features.sea import is_open_sea
from firesift.flows.publish.detections import DETECTIONS
from firesift.flows.publish.events import EVENTS
from firesift.flows.publish.sites import SITES
from firesift.flows.publish.snapshot import Snapshot
from firesift.storage.photos import PhotoStore
from firesift.storage.styles import DANGER_COLOURS, LOOKS, PHOTO_LOOKS
from firesift.storage.workspace import Workspace

_DANGER = ["date", "longitude", "latitude", "danger_class"]
_LAND_PIXELS = 700
_MERCATOR_EDGE = 85
_THUMBNAILS = 200


def _coded(column: pd.Series) -> dict[str, list[Any]]:
    codes, words = pd.factorize(column.astype("str").fillna(""))
    return {"codes": codes.tolist(), "words": list(words)}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    plain = table.drop(columns="geometry", errors="ignore")
    return list(json.loads(plain.to_json(orient="records", date_format="iso", date_unit="s")))


def _inline(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _land(west: float, south: float, east: float, north: float) -> dict[str, object]:
    """Land and sea around the data, to steer by when there is no base map."""
    margin = max(east - west, north - south, 1) * 0.4
    west, east = west - margin, east + margin
    south, north = max(south - margin, -_MERCATOR_EDGE), min(north + margin, _MERCATOR_EDGE)
    top, bottom = np.arcsinh(np.tan(np.radians([north, south])))
    rows = np.linspace(top, bottom, _LAND_PIXELS)
    longitude = (np.linspace(west, east, _LAND_PIXELS) + 180) % 360 - 180
    sea = is_open_sea(longitude[np.newaxis, :], np.degrees(np.arctan(np.sinh(rows)))[:, np.newaxis])
    image = Image.fromarray(sea.astype(np.uint8))
    image.putpalette((247, 245, 239, 213, 227, 236))
    image.save(png := io.BytesIO(), "png")
    return {"image": _inline(png.getvalue(), "png"), "bounds": [[south, west], [north, east]]}


def _photos(workspace: Workspace, photos: pd.DataFrame) -> list[dict[str, Any]]:
    """The newest first. Of a video's frames, one for each class and stretch of about 100 m."""
    photos = photos.sort_values("p_fire", ascending=False)
    spots = photos[["path", "class", "longitude", "latitude"]].round(3)
    photos = photos[~spots.duplicated()].sort_values("acquired_at", ascending=False, kind="stable")
    records, store = _records(photos), PhotoStore(workspace)
    for record in records:
        record["path"] = PurePath(record["path"]).name  # a page is passed around
    for record in [each for each in records if each["class"] == "fire"][:_THUMBNAILS]:
        if jpeg := store.thumbnail(record["id"]):
            record["thumbnail"] = _inline(jpeg, "jpeg")
    return records


def map_page(snapshot: Snapshot) -> bytes:
    workspace, settings = snapshot.workspace, snapshot.workspace.settings
    rows, events, sites = DETECTIONS.table(snapshot), EVENTS.table(snapshot), SITES.table(snapshot)
    shown = [rows, snapshot.photos]
    if rows.empty and snapshot.photos.empty:  # a quiet week opens on what else there is
        shown += [events, sites, rows if snapshot.danger is None else snapshot.danger]
    places = [table[["longitude", "latitude"]] for table in shown]
    longitude, latitude = schema.coordinates(pd.concat(places))
    # A region across the antimeridian is drawn in one piece, past 180°.
    wraps = bool(len(longitude) and np.ptp(longitude % 360) + 90 < np.ptp(longitude))
    east = longitude % 360 if wraps else longitude
    box = (
        (east.min(), latitude.min(), east.max(), latitude.max())
        if len(east)
        else (-170, -60, 170, 70)
    )
    is_new = events["first_seen"] > snapshot.now - timedelta(hours=settings.latest_hours)
    shapes = shapely.to_geojson(events["geometry"].to_numpy())
    data = {
        "now": snapshot.now.isoformat(),
        "wraps": wraps,
        "box": box,
        "land": _land(*box),
        "looks": LOOKS,
        "points": {
            "x": east[: len(rows)].round(5).tolist(),
            "y": latitude[: len(rows)].round(5).tolist(),
            "minute": schema.minutes(rows).tolist(),
            "review": rows["review"].astype(int).tolist(),
            **{
                name: json.loads(rows[name].to_json(orient="records")) for name in ("p_fire", "frp")
            },
            **{name: _coded(rows[name]) for name in ("class", "reason", "satellite")},
        },
        # As text, which spares making Python objects of tens of thousands of outlines.
        "events": events.assign(new=is_new, geometry=shapes).to_json(
            orient="records", date_format="iso", date_unit="s"
        ),
        "photos": _photos(workspace, snapshot.photos),
        "photo_looks": PHOTO_LOOKS,
        "sites": _records(sites),
        "danger": {
            "degrees": settings.danger_degrees,
            "colours": list(DANGER_COLOURS.items()),
            "cells": [] if snapshot.danger is None else _records(snapshot.danger[_DANGER].dropna()),
        },
    }
    ours, leaflet = files("firesift.flows.map"), files("xstatic.pkg.leaflet") / "data"
    template: jinja2.Template = jinja2.Template(
        (ours / "map.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        title=snapshot.title,
        simulated=workspace.simulated,
        models=", ".join(pd.concat([rows["model"], snapshot.photos["model"]]).unique()),
        data=data,
        leaflet_css=(leaflet / "leaflet.css").read_text("utf-8"),
        leaflet_js=(leaflet / "leaflet.js").read_text("utf-8").partition("//# sourceMappingURL")[0],
        script=(ours / "map.js").read_text("utf-8"),
    ).encode()
