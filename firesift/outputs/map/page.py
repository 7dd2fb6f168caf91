"""Put a snapshot, Leaflet and our own script into one page."""

import base64
from dataclasses import astuple
from datetime import timedelta
from importlib.resources import files

import jinja2
import pandas as pd

from firesift.core.coverage import DayRange
from firesift.core.danger import DANGER_CLASSES
from firesift.core.fires import UNSEEN_HOURS
from firesift.core.sensors import OVERPASS_MINUTES
from firesift.fires.user_places import user_areas, user_assets
from firesift.outputs.layers.burnt_areas import BURNT_AREAS
from firesift.outputs.layers.detections import DETECTIONS
from firesift.outputs.layers.events import EVENTS
from firesift.outputs.layers.sites import SITES
from firesift.outputs.layers.snapshot import WEEK, Snapshot
from firesift.outputs.map import backdrop, tables
from firesift.outputs.map.packing import Packer
from firesift.outputs.reports.pages import days_not_fetched, days_text, region_title
from firesift.storage.detections import DetectionStore
from firesift.storage.styles import DANGER_COLOURS, LOOKS


def map_page(snapshot: Snapshot) -> bytes:
    ours, leaflet = files("firesift.outputs.map"), files("xstatic.pkg.leaflet") / "data"
    template: jinja2.Template = jinja2.Template(
        (ours / "map.html").read_text("utf-8"), autoescape=True
    )
    models = pd.concat([DETECTIONS.table(snapshot)["model"], snapshot.photos["model"]])
    return template.render(
        region=region_title(snapshot.region),
        simulated=snapshot.workspace.simulated,
        models=", ".join(models.dropna().unique()),
        not_fetched=_not_fetched(snapshot),
        data=_packed_data(snapshot),
        leaflet_css=(leaflet / "leaflet.css").read_text("utf-8"),
        leaflet_js=(leaflet / "leaflet.js").read_text("utf-8").partition("//# sourceMappingURL")[0],
        style=(ours / "map.css").read_text("utf-8"),
        import_map={"imports": _modules()},
    ).encode()


def _modules() -> dict[str, str]:
    """Each module as a data address. Those have no folder, so its imports are given a name."""
    addresses = {}
    for file in sorted((files("firesift.outputs.map") / "script").iterdir(), key=str):
        if file.name.endswith(".js"):
            source = file.read_text("utf-8").replace(' from "./', ' from "map/')
            encoded = base64.b64encode(f"{source}//# sourceURL={file.name}".encode()).decode()
            addresses[f"map/{file.name}"] = f"data:text/javascript;charset=utf-8;base64,{encoded}"
    return addresses


def _not_fetched(snapshot: Snapshot) -> str:
    """The days of the past week for which part of the region has no data, in words."""
    if snapshot.region is None or not snapshot.is_stored:
        return ""
    today = snapshot.now.date()
    week = DayRange(today - WEEK, today - timedelta(days=1))
    coverage = DetectionStore(snapshot.workspace).coverage.read(week)
    return days_text(days_not_fetched(coverage, week, snapshot.region.area))


def _packed_data(snapshot: Snapshot) -> str:
    workspace, settings = snapshot.workspace, snapshot.workspace.settings
    rows, fires, sites = DETECTIONS.table(snapshot), EVENTS.table(snapshot), SITES.table(snapshot)
    placed = [table[["longitude", "latitude"]] for table in (rows, fires, sites, snapshot.photos)]
    area = snapshot.region.area if snapshot.region else None
    box = backdrop.extent(area, pd.concat(placed))
    centre = (box.west + box.east) / 2
    tiles = None
    if settings.map_tiles and not settings.offline:
        tiles = {"address": settings.map_tiles, "credit": settings.map_tiles_credit}
    packer = Packer()
    data: dict[str, object] = {
        "title": snapshot.title,
        "now": int(snapshot.now.timestamp() // 60),
        "box": astuple(box),
        "limits": {
            "unseenHours": UNSEEN_HOURS,
            "overpassMinutes": OVERPASS_MINUTES,
            "staleHours": settings.stale_hours,
            "dangerDegrees": settings.danger_degrees,
        },
        "tiles": tiles,
        "looks": LOOKS,
        "dangerClasses": DANGER_CLASSES,
        "dangerColours": [DANGER_COLOURS[name] for name in DANGER_CLASSES],
        "coasts": backdrop.coasts(packer, box),
        "region": backdrop.region_outline(packer, area, box),
        "towns": backdrop.towns(packer, workspace, box),
        "detections": tables.detections(packer, rows, fires, sites),
        "fires": tables.fires(packer, fires, BURNT_AREAS.table(snapshot), centre),
        "overpasses": tables.overpasses(packer, snapshot, fires, centre),
        "scans": tables.scans(packer, snapshot, fires),
        "areas": tables.user_shapes(packer, user_areas(workspace), centre),
        "assets": tables.user_shapes(packer, user_assets(workspace), centre),
        "danger": tables.danger(packer, snapshot.danger),
        "sites": tables.sites(workspace, sites),
        "decided": tables.decided(workspace),
        "photos": tables.photos(snapshot),
    }
    return packer.finish(data)
