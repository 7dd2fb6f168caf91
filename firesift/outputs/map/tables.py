"""The layers' own tables, in the columns that the page's script reads."""

import base64
import json
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import shapely

from firesift.core.danger import DANGER_CLASSES
from firesift.core.fires import OVERPASS_TYPES
from firesift.core.scars import RANGE_COLUMNS
from firesift.core.tables import as_table
from firesift.features.fires.figures import as_at_overpasses
from firesift.fires.facts.places import place_names
from firesift.fires.facts.threat import near_perimeters
from firesift.outputs.layers.snapshot import Snapshot
from firesift.outputs.map.packing import Packer, lines_of
from firesift.storage.corrections import DecisionLog, not_undone
from firesift.storage.photos import PhotoStore
from firesift.storage.workspace import Workspace

_EPOCH = pd.Timestamp(0, tz="UTC")
_THUMBNAILS = 200
# Earlier perimeters are most of a page's bytes. The other fires show their pixels of that time.
_FIRES_WITH_EARLIER_PERIMETERS = 1000
# About 10 m, of a pixel's 375.
_PERIMETER_DECIMALS = 4
_SPECK_KM2 = 1
_MOST_USER_POINTS = 300_000
_FIRE_TEXTS = (
    *("id", "status", "severity", "place", "country", "time_zone", "land_cover", "fuel"),
    *("areas", "assets", "towns", "downwind", "downwind_then", "merged", "burnt_source"),
)
_FIRE_DECIMALS = {
    **dict.fromkeys(("longitude", "latitude"), 5),
    **dict.fromkeys(("area_km2", "growth_km2", *RANGE_COLUMNS), 2),
    **dict.fromkeys(("frp", "peak_frp", "speed_km_a_day"), 1),
    **dict.fromkeys(("detections", "direction", "review", "agricultural", "confirmed"), 0),
    "provisional": 0,
    **dict.fromkeys(("wind_from", "wind_kmh", "gust_kmh", "humidity", "shift_from"), 0),
    "p_fire": 3,
}


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    plain = table.drop(columns="geometry", errors="ignore")
    return list(json.loads(plain.to_json(orient="records", date_format="iso", date_unit="s")))


def _positions(ids: pd.Series, table: pd.DataFrame) -> np.ndarray:
    """The row of the table that each id names, or -1."""
    codes, distinct = pd.factorize(ids.astype("str"))
    found = pd.Index(table["id"].astype("str")).get_indexer(distinct)
    return np.asarray(np.append(found, -1)[codes])


def detections(
    packer: Packer, rows: pd.DataFrame, fires: pd.DataFrame, sites: pd.DataFrame
) -> dict[str, object]:
    """In order of time. The script makes each id from its satellite, minute and position."""
    rows = rows.sort_values("acquired_at", kind="stable")
    return {
        "minute": packer.minutes(rows["acquired_at"]),
        **{
            name: packer.numbers(rows[name], 5, as_steps=True) for name in ("longitude", "latitude")
        },
        **{name: packer.texts(rows[name]) for name in ("class", "reason", "satellite", "inputs")},
        "p_fire": packer.numbers(rows["p_fire"], 2),
        "frp": packer.numbers(rows["frp"], 1),
        "review": packer.numbers(rows["review"]),
        "fire": packer.numbers(_positions(rows["event_id"], fires)),
        "site": packer.numbers(_positions(rows["site_id"], sites)),
    }


def fires(
    packer: Packer, rows: pd.DataFrame, scars: pd.DataFrame, centre: float
) -> dict[str, object]:
    outline_of = dict(zip(scars["id"], scars["geometry"], strict=True))
    outlines = np.array(list(map(outline_of.get, rows["id"].tolist())), object)
    perimeters = lines_of(rows["geometry"].to_numpy(object), centre)
    return {
        **{name: packer.texts(rows[name]) for name in _FIRE_TEXTS},
        **{name: packer.numbers(rows[name], places) for name, places in _FIRE_DECIMALS.items()},
        **{name: packer.minutes(rows[name]) for name in ("first_seen", "last_seen")},
        "shift_at": packer.numbers((rows["shift_at"] - _EPOCH).dt.total_seconds() / 60),
        "perimeters": packer.lines(perimeters, _PERIMETER_DECIMALS),
        "scars": packer.lines(lines_of(outlines, centre), _PERIMETER_DECIMALS),
    }


def overpasses(
    packer: Packer, snapshot: Snapshot, fires: pd.DataFrame, centre: float
) -> dict[str, object]:
    """By fire and in order of time. A fire that was seen in one minute needs none."""
    rows = as_table([], OVERPASS_TYPES)
    seen_again = fires[fires["last_seen"] > fires["first_seen"]]
    if len(seen_again):
        rows = snapshot.record.overpasses(seen_again["id"].tolist(), fronts=False)
    rows = rows.assign(fire=_positions(rows["event_id"], fires))
    rows = rows[rows["fire"] >= 0].sort_values(["fire", "acquired_at"], kind="stable")
    largest = seen_again.nlargest(_FIRES_WITH_EARLIER_PERIMETERS, "area_km2")
    shapes = rows["geometry"].where(rows["event_id"].isin(largest["id"]), None)
    then = as_at_overpasses(rows)
    # A speck has stayed where it is, and keeps its name and what it is near.
    has_grown = rows["event_id"].isin(largest["id"][largest["area_km2"] >= _SPECK_KM2])
    texts = near_perimeters(snapshot.record, rows[has_grown])
    texts["place"] = place_names(snapshot.workspace, then[has_grown])["place"].array
    return {
        **{name: packer.numbers(then[name], _FIRE_DECIMALS[name]) for name in map(str, then)},
        **{name: packer.texts(texts[name].reindex(rows.index)) for name in map(str, texts)},
        "fire": packer.numbers(rows["fire"], as_steps=True),
        "minute": packer.minutes(rows["acquired_at"]),
        "area_km2": packer.numbers(rows["area_km2"], 2),
        "frp": packer.numbers(rows["frp"], 1),
        "detections": packer.numbers(rows["detections"]),
        "perimeters": packer.lines(lines_of(shapes.to_numpy(object), centre), _PERIMETER_DECIMALS),
    }


def scans(packer: Packer, snapshot: Snapshot, fires: pd.DataFrame) -> dict[str, object]:
    """Each fire's strongest geostationary scan of each hour, in order of time."""
    rows = snapshot.record.scanned(snapshot.now).power
    rows = rows.assign(fire=_positions(rows["event_id"], fires))
    hourly = rows[rows["fire"] >= 0].groupby([rows["acquired_at"].dt.floor("h"), "fire"])
    rows = hourly["frp"].max().dropna().reset_index()
    return {
        "fire": packer.numbers(rows["fire"]),
        "minute": packer.minutes(rows["acquired_at"]),
        "frp": packer.numbers(rows["frp"]),
    }


def sites(workspace: Workspace, rows: pd.DataFrame) -> list[dict[str, Any]]:
    places = place_names(workspace, rows).set_axis(rows.index)
    return records(rows.join(places[["place", "country"]]))


def decided(workspace: Workspace) -> dict[str, object]:
    """The last decision that stands on each id."""
    return {
        each.id: {
            "class": each.new_class,
            "by": each.by,
            "at": each.decided_at.isoformat(),
            "note": each.note,
        }
        for each in not_undone(DecisionLog(workspace).read())
    }


def user_shapes(packer: Packer, rows: pd.DataFrame, centre: float) -> dict[str, object]:
    """The user's areas or assets. Those with very many points are drawn more coarsely."""
    shapes = rows["geometry"].to_numpy(object)
    for degrees in (0.0002, 0.001, 0.005):
        if shapely.get_num_coordinates(shapes).sum() > _MOST_USER_POINTS:
            shapes = shapely.simplify(shapes, degrees)
    anchors = shapely.point_on_surface(shapes)
    return {
        "name": packer.texts(rows["name"]),
        "kind": packer.texts(rows.reindex(columns=["kind"])["kind"]),
        "longitude": packer.numbers(shapely.get_x(anchors), 4),
        "latitude": packer.numbers(shapely.get_y(anchors), 4),
        "outlines": packer.lines(lines_of(shapes, centre), _PERIMETER_DECIMALS),
    }


def danger(packer: Packer, grid: pd.DataFrame | None) -> dict[str, object]:
    columns = ["date", "longitude", "latitude", "danger_class"]
    cells = pd.DataFrame(columns=columns) if grid is None else grid[columns].dropna()
    return {
        "date": packer.texts(cells["date"]),
        **{name: packer.numbers(cells[name], 4) for name in ("longitude", "latitude")},
        "level": packer.numbers(pd.Categorical(cells["danger_class"], DANGER_CLASSES).codes),
    }


def photos(snapshot: Snapshot) -> list[dict[str, Any]]:
    """The newest first. Of a video's frames, one for each class and stretch of about 100 m."""
    rows = snapshot.photos.sort_values("p_fire", ascending=False)
    spots = rows[["path", "class", "longitude", "latitude"]].round(3)
    rows = rows[~spots.duplicated()].sort_values("acquired_at", ascending=False, kind="stable")
    shown, store = records(rows), PhotoStore(snapshot.workspace)
    for photo in shown:
        photo["path"] = PurePath(photo["path"] or "").name  # a page is passed around
    for photo in [each for each in shown if each["class"] == "fire"][:_THUMBNAILS]:
        if jpeg := store.thumbnail(photo["id"]):
            photo["thumbnail"] = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return shown
