"""Say where fires are: by which town, in which of the user's areas, and near which assets."""

from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely

from firesift.connectors.files import gazetteer
from firesift.features.distances import shapes_within
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.record import FireRecord
from firesift.fires.user_places import places_fingerprint, user_areas, user_assets
from firesift.fires.wording import COMPASS_POINTS, distance_text
from firesift.storage.stamps import stamp_of
from firesift.storage.user_cache import cache_root, cached_table
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.features.places import Gazetteer


_COLUMNS = {
    "place": FactColumn("Place", "Its distance and direction from the nearest town, in words"),
    "town": FactColumn("Nearest town", "By GeoNames, from about 1,000 people"),
    "town_km": FactColumn("Distance from town", "Of the fire's centre", "km", "float64"),
    "town_bearing": FactColumn(
        "Bearing from town", "Of the fire's centre, clockwise from north", "°", "float64"
    ),
    "province": FactColumn("Province", "That of the nearest town in the fire's country"),
    "country": FactColumn("Country", "That of the fire's centre"),
    "time_zone": FactColumn("Time zone", "That of the fire's centre"),
    "areas": FactColumn("Your areas", "Those that the perimeter touches, separated by semicolons"),
    "assets": FactColumn("Your assets", "The three nearest to the perimeter, with their distances"),
}
# Yesterday's overpass at this hour can be up to two hours later in the day than today's.
_ABOUT_A_DAY = timedelta(hours=22)
# The edge of a fire that stands still wavers by half a pixel.
_CLOSING_KM = 0.2
_ASSETS_NAMED = 3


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


def _look_up(record: FireRecord, fires: pd.DataFrame, now: datetime) -> pd.DataFrame:
    workspace = record.workspace
    places = place_names(workspace, fires).set_axis(fires.index)
    areas = areas_touched(workspace, fires)
    return places.assign(
        town_km=places["town_km"].round(1),
        town_bearing=places["town_bearing"].round() % 360,
        areas=fires["id"].map(_listed(areas["event_id"], areas["area"])),
        assets=fires["id"].map(_asset_texts(assets_near(workspace, fires, record))),
    )


def _stamp(workspace: Workspace, now: datetime) -> str:
    return stamp_of(places_fingerprint(workspace), workspace.settings.asset_km)


PLACES = Fact(_COLUMNS, _look_up, _stamp)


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
    workspace: Workspace, fires: pd.DataFrame, record: FireRecord | None = None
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
    overpasses = record.overpasses(ids, fronts=False)
    earlier = _perimeters_a_day_before(overpasses)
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
