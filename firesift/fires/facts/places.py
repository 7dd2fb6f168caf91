"""Say where fires are: by which town, and in which of the user's areas."""

from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely

from firesift.connectors.files import gazetteer
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.record import FireRecord
from firesift.fires.user_places import places_fingerprint, user_areas
from firesift.fires.wording import COMPASS_POINTS, listed_by_fire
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
}


@cache
def _towns(cache_folder: Path) -> pd.DataFrame:
    return cached_table(cache_folder / "towns", gazetteer.towns_file(), gazetteer.read_towns)


@cache
def _settlements(cache_folder: Path) -> pd.DataFrame:
    villages = gazetteer.read_villages()
    return pd.concat([_towns(cache_folder)[villages.columns], villages], ignore_index=True)


def settlements(workspace: Workspace) -> pd.DataFrame:
    """The `name`, `population`, `longitude` and `latitude` of every known town and village."""
    return _settlements(cache_root(workspace.settings))


@cache
def _gazetteer(cache_folder: Path) -> "Gazetteer":
    from firesift.features.places import Gazetteer  # SciPy is slow to load

    return Gazetteer(_towns(cache_folder), gazetteer.zone_countries())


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
        areas=fires["id"].map(listed_by_fire(areas["event_id"], areas["area"])),
    )


def _stamp(workspace: Workspace, now: datetime) -> str:
    return places_fingerprint(workspace)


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


def areas_touched(workspace: Workspace, fires: pd.DataFrame) -> pd.DataFrame:
    """`event_id` and `area`, one row for each of the user's areas that a perimeter touches."""
    areas = user_areas(workspace)
    tree = shapely.STRtree(fires["geometry"].to_numpy(object) if len(areas) else [])
    area, fire = tree.query(areas["geometry"].to_numpy(object), "intersects")
    touched = {"event_id": fires["id"].array[fire], "area": areas["name"].array[area]}
    return pd.DataFrame(touched, dtype="str").sort_values(["event_id", "area"], ignore_index=True)
