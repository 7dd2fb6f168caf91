"""Group fire detections into events, whose ids last across nights and merges."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from shapely.affinity import affine_transform, translate
from shapely.geometry.base import BaseGeometry

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, Floats
from firesift.core.context import as_table
from firesift.core.overpass import overpass_numbers
from firesift.features.land_cover import main_covers
from firesift.features.linking import linked_groups

LINK_KM = 2.0
# Cloud and smoke can hide a fire for days.
LINK_DAYS = 3
ACTIVE_HOURS = 36
MEMBER_COLUMNS = [
    "id",
    "acquired_at",
    "longitude",
    "latitude",
    "satellite",
    "instrument",
    "frp",
    "usual",
    "land_cover",
]
_PIXEL_KM = {"VIIRS": 0.375, "MODIS": 1.0}
# Holes and gaps under twice this are taken to have burnt between overpasses.
_CLOSING_KM = 0.3
_WORLD = shapely.box(-180, -90, 180, 90)
EVENT_TYPES = {
    "id": "str",
    "first_seen": schema.DTYPES["acquired_at"],
    "last_seen": schema.DTYPES["acquired_at"],
    "active": "bool",
    "detections": "int64",
    "area_km2": "float64",
    "growth_km2": "float64",
    "peak_frp": "float64",
    "land_cover": "str",
    "longitude": "float64",
    "latitude": "float64",
    "merged": "str",
    "geometry": "object",
}
_OUTLINE_TYPES = {
    "event": "str",
    # A hash of the pixels that it was drawn from.
    "pixels": "uint64",
    **dict.fromkeys(("area_km2", "growth_km2", "longitude", "latitude"), "float64"),
    "wkb": "object",
}


def assign_events(members: pd.DataFrame) -> pd.DataFrame:
    """Fill `event` for all rows. `event` comes in as each row's event of last night, or null.

    When events merge the older id lives on, and `born_as` keeps each row's first id. When one
    splits, its oldest part keeps the id.
    """
    members = members.sort_values(["acquired_at", "id"], ignore_index=True)
    group = linked_groups(*schema.coordinates(members), LINK_KM, schema.days(members), LINK_DAYS)
    earlier = members["event"].mask(members["event"].duplicated())
    inherited = earlier.groupby(group).transform("first")
    first = members[["id", "acquired_at"]].groupby(group).transform("first")
    first = first[inherited.isna()]
    digests = {name: hashlib.sha256(name.encode()).hexdigest()[:8] for name in first["id"].unique()}
    fresh = first["acquired_at"].dt.strftime("%Y%m%d-") + first["id"].map(digests).astype("str")
    event = inherited.fillna(fresh)
    return members.assign(event=event, born_as=members["born_as"].fillna(event))


def describe_events(
    members: pd.DataFrame, now: pd.Timestamp, known_outlines: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each event, and their outlines, which spare a later call most of its work.

    Heat that is usual for its site makes no event by itself.
    """
    only_usual_heat = members["usual"].groupby(members["event"]).transform("all").astype(bool)
    members = members[~only_usual_heat].reset_index(drop=True)
    by_event = members.groupby("event")
    overpass = overpass_numbers(members, place="event").rename("overpass")
    overpass_frp = members.groupby(["event", overpass])["frp"].sum()
    merged = members[members["born_as"] != members["event"]].groupby("event")["born_as"].unique()
    events = pd.DataFrame(
        {
            "first_seen": by_event["acquired_at"].min(),
            "last_seen": by_event["acquired_at"].max(),
            "detections": by_event.size(),
            "peak_frp": overpass_frp.groupby("event").max().round(1),
            "land_cover": main_covers(members, members["event"]),
            "merged": merged.map(lambda ids: ",".join(sorted(ids))),
        }
    )
    outlines = _outlines(members, now, known_outlines)
    shapes = outlines.assign(geometry=shapely.from_wkb(outlines["wkb"]))
    events = events.join(shapes.set_index("event")).rename_axis("id").reset_index()
    quiet_for = now - events["last_seen"].astype(EVENT_TYPES["last_seen"])
    events["active"] = quiet_for <= pd.Timedelta(hours=ACTIVE_HOURS)
    return as_table(events, EVENT_TYPES), outlines


def _outlines(members: pd.DataFrame, now: pd.Timestamp, known: pd.DataFrame | None) -> pd.DataFrame:
    """Each event's `_OUTLINE_TYPES`. One whose pixels are the same as in `known` is not redrawn."""
    old = (members["acquired_at"] <= now - pd.Timedelta(days=1)).to_numpy()
    pixels = members[["longitude", "latitude", "instrument"]].assign(old=old)
    hashes = pd.util.hash_pandas_object(pixels, index=False).groupby(members["event"]).sum()
    wanted = hashes.rename("pixels").reset_index()
    known = as_table([] if known is None else known, _OUTLINE_TYPES).merge(wanted)
    to_draw = wanted[pd.Index(known["event"]).get_indexer(pd.Index(wanted["event"])) < 0]
    if to_draw.empty:
        return known
    longitude, latitude = schema.coordinates(members)
    width = np.asarray(members["instrument"].astype("str").map(_PIXEL_KM), np.float64)
    positions = members.groupby("event").indices
    shapes = [
        _shape(longitude[at], latitude[at], width[at], old[at])
        for at in map(positions.get, to_draw["event"])
    ]
    drawn = to_draw.join(pd.DataFrame(shapes, to_draw.index))
    drawn["wkb"] = shapely.to_wkb(_on_the_map(drawn["geometry"].to_numpy(copy=True)))
    return pd.concat([known, as_table(drawn, _OUTLINE_TYPES)]).sort_values("event")


def _shape(
    longitude: Floats, latitude: Floats, width: Floats, old: NDArray[np.bool_]
) -> dict[str, object]:
    """One event's outline, centre, area, and growth since its `old` detections.

    It is worked out in kilometres around the first detection.
    """
    east_km = KM_PER_DEGREE * np.cos(np.radians(latitude[0]))
    x = ((longitude - longitude[0] + 180) % 360 - 180) * east_km
    y = (latitude - latitude[0]) * KM_PER_DEGREE
    pixels = shapely.box(x - width / 2, y - width / 2, x + width / 2, y + width / 2)
    burnt = _closed(pixels)
    if old.all():
        area_before = burnt.area
    elif old.any():
        area_before = _closed(pixels[old]).area
    else:
        area_before = 0
    placed = affine_transform(
        burnt, [1 / east_km, 0, 0, 1 / KM_PER_DEGREE, longitude[0], latitude[0]]
    )
    return {
        "area_km2": round(burnt.area, 2),
        "growth_km2": round(max(burnt.area - area_before, 0), 2),
        "longitude": round((longitude[0] + x.mean() / east_km + 180) % 360 - 180, 5),
        "latitude": round(latitude.mean(), 5),
        "geometry": placed,
    }


def _closed(pixels: NDArray[Any]) -> BaseGeometry:
    """The union of pixels' squares, with small holes and gaps filled."""
    if len(pixels) == 1:
        return shapely.Polygon(pixels[0])
    grown = shapely.union_all(shapely.buffer(pixels, _CLOSING_KM, join_style="mitre"))
    return grown.buffer(-_CLOSING_KM, join_style="mitre").simplify(0.03)


def _on_the_map(areas: NDArray[Any]) -> NDArray[Any]:
    """The areas as valid multipolygons, cut at the antimeridian, and wound as RFC 7946 asks."""
    for at in np.flatnonzero(~shapely.covers(_WORLD, areas)):
        turns = [translate(areas[at], turn) & _WORLD for turn in (-360, 0, 360)]
        areas[at] = shapely.union_all(turns)
    parts, event = shapely.get_parts(shapely.set_precision(areas, 1e-5), return_index=True)
    solid = shapely.area(parts) > 0
    whole = np.full(len(areas), shapely.MultiPolygon())
    shapely.multipolygons(parts[solid], indices=event[solid], out=whole)
    return np.asarray(shapely.orient_polygons(whole))
