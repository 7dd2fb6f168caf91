"""Which of the user's assets lie near fires."""

from datetime import timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.core.ids import among
from firesift.features.distances import shapes_within
from firesift.fires.record import FireRecord
from firesift.fires.user_places import user_areas, user_assets
from firesift.storage.workspace import Workspace

# Yesterday's overpass at this hour can be up to two hours later in the day than today's.
_ABOUT_A_DAY = timedelta(hours=22)
# The edge of a fire that stands still wavers by half a pixel.
_CLOSING_KM = 0.2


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
    may_have_moved = fires["active"] & (fires["first_seen"] < fires["last_seen"])
    may_have_moved &= fires["area_km2"] > 0
    ids = fires.loc[may_have_moved & among(fires["id"], near["event_id"]), "id"].tolist()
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
