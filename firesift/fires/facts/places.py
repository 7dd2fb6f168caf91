"""Say where fires are: by which town, in which of the user's areas, and near which assets."""

from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd
import shapely

from firesift.connectors.files import gazetteer
from firesift.features.distances import shapes_within
from firesift.fires.user_places import user_areas, user_assets
from firesift.fires.wording import COMPASS_POINTS, distance_text
from firesift.storage.user_cache import cache_root, cached_table
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.features.places import Gazetteer

__all__ = [
    "PLACE_TYPES",
    "areas_of_assets_near",
    "areas_touched",
    "assets_near",
    "place_names",
    "towns_in",
    "user_areas",
    "user_assets",
    "with_places",
]

PLACE_TYPES = {
    "place": "str",
    "town": "str",
    "town_km": "float64",
    "town_bearing": "float64",
    "province": "str",
    "country": "str",
    "time_zone": "str",
    "areas": "str",
    "assets": "str",
}
# Yesterday's overpass at this hour can be up to two hours later in the day than today's.
_ABOUT_A_DAY = timedelta(hours=22)
# The edge of a fire that stands still wavers by half a pixel.
_CLOSING_KM = 0.2
_ASSETS_NAMED = 3


class HasOverpasses(Protocol):
    def overpasses(self, ids: list[str], /) -> pd.DataFrame: ...


@cache
def _gazetteer(cache_folder: Path) -> "Gazetteer":
    from firesift.features.places import Gazetteer  # SciPy is slow to load

    towns = cached_table(cache_folder / "towns", gazetteer.towns_file(), gazetteer.read_towns)
    return Gazetteer(towns, gazetteer.zone_countries())


def towns_in(
    workspace: Workspace, box: shapely.Geometry | tuple[float, float, float, float]
) -> pd.DataFrame:
    """The `name`, `province`, `population`, `longitude` and `latitude` of towns, largest first.

    The box is west, south, east and north, or the bounds of a shape.
    """
    return _gazetteer(cache_root(workspace.settings)).towns_in(box)


def place_names(workspace: Workspace, points: pd.DataFrame) -> pd.DataFrame:
    """The `place`, `province` and `country` of each point, in the points' order."""
    places = _gazetteer(cache_root(workspace.settings)).locate(
        points["longitude"].to_numpy(np.float64), points["latitude"].to_numpy(np.float64)
    )
    places["country"] = places["country_code"].map(gazetteer.country_names()).astype("str")
    return places.assign(place=_place_texts(places))


def with_places(
    workspace: Workspace, fires: pd.DataFrame, record: HasOverpasses | pd.DataFrame | None = None
) -> pd.DataFrame:
    """Add `PLACE_TYPES`. With the record or its overpasses, `assets` says what is closing in."""
    if fires.empty:
        return fires.assign(**{name: pd.Series(dtype=kind) for name, kind in PLACE_TYPES.items()})
    places = place_names(workspace, fires)
    places["town_km"] = places["town_km"].round(1)
    places["town_bearing"] = places["town_bearing"].round() % 360
    places = places.set_axis(fires.index)
    areas = areas_touched(workspace, fires)
    places["areas"] = fires["id"].map(_listed(areas["event_id"], areas["area"]))
    places["assets"] = fires["id"].map(_asset_texts(assets_near(workspace, fires, record)))
    places = places.astype(PLACE_TYPES)
    return fires.assign(**{name: places[name] for name in PLACE_TYPES})


def _place_texts(places: pd.DataFrame) -> pd.Series:
    km = places["town_km"].round().astype(int)
    point = ((places["town_bearing"] / 45).round() % 8).map(dict(enumerate(COMPASS_POINTS)))
    way = (km.astype("str") + " km " + point + " of ").mask(km == 0, "at ")
    town_country = places["town_country_code"].map(gazetteer.country_names()).astype("str")
    at_home = ", " + places["town_province"].fillna(town_country)
    abroad = " (" + town_country + "), in " + places["country"]
    is_abroad = places["country"].notna() & (places["country"] != town_country)
    return way + places["town"] + at_home.mask(is_abroad, abroad).fillna("")


def _listed(event_ids: pd.Series, texts: pd.Series) -> dict[str, str]:
    by_fire: dict[str, list[str]] = {}
    for event_id, text in zip(event_ids.tolist(), texts.tolist(), strict=True):
        by_fire.setdefault(event_id, []).append(text)
    return {event_id: "; ".join(listed) for event_id, listed in by_fire.items()}


def _asset_texts(near: pd.DataFrame) -> dict[str, str]:
    named = near.groupby("event_id").head(_ASSETS_NAMED)
    texts = []
    for asset, km, closing_in in zip(named["asset"], named["km"], named["closing_in"], strict=True):
        if km == 0:
            texts.append(f"{asset} (reached)")
        elif closing_in:
            texts.append(f"{asset} ({distance_text(km)}, closing in)")
        else:
            texts.append(f"{asset} ({distance_text(km)})")
    listed = _listed(named["event_id"], pd.Series(texts))
    for event_id, count in near["event_id"].value_counts().items():
        if count > _ASSETS_NAMED:
            listed[str(event_id)] += f"; {count - _ASSETS_NAMED} more"
    return listed


def areas_touched(workspace: Workspace, fires: pd.DataFrame) -> pd.DataFrame:
    """`event_id` and `area`, one row for each of the user's areas that a perimeter touches."""
    areas = user_areas(workspace)
    tree = shapely.STRtree(fires["geometry"].to_numpy(object) if len(areas) else [])
    area, fire = tree.query(areas["geometry"].to_numpy(object), "intersects")
    touched = {"event_id": fires["id"].array[fire], "area": areas["name"].array[area]}
    return pd.DataFrame(touched, dtype="str").sort_values(["event_id", "area"], ignore_index=True)


def areas_of_assets_near(
    workspace: Workspace, fires: pd.DataFrame, near: pd.DataFrame
) -> pd.DataFrame:
    """`event_id` and `area`, where the part of an asset inside an area is within `asset_km`.

    `near` is from `assets_near`. So a long line counts only for the areas near the fire.
    """
    if near.empty or (areas := user_areas(workspace)).empty:
        return pd.DataFrame(columns=["event_id", "area"], dtype="str")
    assets = user_assets(workspace)
    shapes = assets.loc[assets["name"].isin(near["asset"]), "geometry"].to_numpy(object)
    outlines = areas["geometry"].to_numpy(object)
    area, asset = shapely.STRtree(shapes).query(outlines, "intersects")
    parts = shapely.intersection(
        shapely.make_valid(shapes[asset]), shapely.make_valid(outlines[area])
    )
    pairs = shapes_within(workspace.settings.asset_km, fires["geometry"].to_numpy(object), parts)
    found = {
        "event_id": fires["id"].array[pairs["shape"].to_numpy()],
        "area": areas["name"].array[area[pairs["target"].to_numpy()]],
    }
    return pd.DataFrame(found, dtype="str").drop_duplicates(ignore_index=True)


def assets_near(
    workspace: Workspace, fires: pd.DataFrame, record: HasOverpasses | pd.DataFrame | None = None
) -> pd.DataFrame:
    """`event_id`, `asset`, `kind`, `km` and `closing_in`, within `asset_km`, nearest first.

    An active fire is closing in if its perimeter came nearer in the day up to its last overpass.
    """
    assets = user_assets(workspace)
    if assets.empty:
        fires = fires.iloc[:0]
    shapes = assets["geometry"].to_numpy(object)
    reach = workspace.settings.asset_km
    pairs = shapes_within(reach, fires["geometry"].to_numpy(object), shapes)
    near = pd.DataFrame(
        {
            "event_id": fires["id"].astype("str").array[pairs["shape"].to_numpy()],
            "asset": assets["name"].array[pairs["target"].to_numpy()],
            "kind": assets["kind"].array[pairs["target"].to_numpy()],
            "km": pairs["km"],
            "closing_in": False,
        }
    )
    if record is None or near.empty:
        return near
    ids = fires.loc[fires["active"] & fires["id"].isin(near["event_id"]), "id"].tolist()
    overpasses = record if isinstance(record, pd.DataFrame) else record.overpasses(ids)
    earlier = _perimeters_a_day_before(overpasses[overpasses["event_id"].isin(ids)])
    # What was beyond this reach has come nearer by enough, however far it was.
    before = shapes_within(reach + _CLOSING_KM, earlier.to_numpy(object), shapes)
    before_km = before.set_index(["shape", "target"])["km"]
    position = earlier.index.get_indexer(pd.Index(near["event_id"]))
    was_km = before_km.reindex(pd.MultiIndex.from_arrays([position, pairs["target"]]))
    gain = was_km.fillna(np.inf).to_numpy() - near["km"].to_numpy()
    return near.assign(closing_in=(position >= 0) & (gain >= _CLOSING_KM))


def _perimeters_a_day_before(overpasses: pd.DataFrame) -> pd.Series:
    """By event id. For a fire that is younger than a day, its first perimeter."""
    overpasses = overpasses.sort_values("acquired_at")
    times = overpasses.groupby("event_id")["acquired_at"]
    is_old = overpasses["acquired_at"] <= times.transform("max") - _ABOUT_A_DAY
    is_first = overpasses["acquired_at"] == times.transform("min")
    chosen = overpasses[is_old | is_first].drop_duplicates("event_id", keep="last")
    return chosen.set_index("event_id")["geometry"]
