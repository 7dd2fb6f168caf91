"""Ids of fires that users may hold, and that the record may lack: from 0.1.0, or from layers."""

import json
from pathlib import Path

import pandas as pd
import shapely

from firesift.core.context import as_table
from firesift.core.coverage import DayRange
from firesift.core.fires import FIRE_TYPES, MEMBER_TYPES
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace

_PUBLISHED_TYPES = {
    name: FIRE_TYPES[name] for name in ("id", "first_seen", "last_seen", "merged", "geometry")
}


def regions_members(workspace: Workspace) -> pd.DataFrame:
    """The members of the events that 0.1.0 kept for each region, with their first id, `born_as`.

    A detection comes once for each region that has it.
    """
    types = MEMBER_TYPES | {"born_as": "str"}
    parts = [as_table([], types)]
    for state in RegionState.all(workspace):
        rows = state.table("events")
        if rows is not None:
            rows = rows[~rows["usual"].astype(bool)].rename(columns={"event": "event_id"})
            parts.append(as_table(rows.assign(review=False, dismissed=False), types))
    return pd.concat(parts, ignore_index=True)


def has_dated_layers(workspace: Workspace) -> bool:
    return any(workspace.root.glob("layers/*/events/*.geojson"))


def published_fires(workspace: Workspace, nights: DayRange) -> pd.DataFrame:
    """Each fire in these nights' dated layers of events, as it was last published."""
    fires = []
    for path in sorted(workspace.root.glob("layers/*/events/*.geojson"), key=lambda p: p.stem):
        if str(nights.first) <= path.stem <= str(nights.last):
            try:
                fires.append(_read_layer(path))
            except (OSError, ValueError, LookupError, TypeError, shapely.errors.ShapelyError):
                continue  # a layer is the users' to change
    if not fires:
        return as_table([], _PUBLISHED_TYPES)
    return pd.concat(fires).drop_duplicates("id", keep="last").reset_index(drop=True)


def _read_layer(path: Path) -> pd.DataFrame:
    fires = [
        feature["properties"] | {"geometry": shapely.from_geojson(json.dumps(feature["geometry"]))}
        for feature in json.loads(path.read_bytes())["features"]
    ]
    return as_table(fires, _PUBLISHED_TYPES).dropna(subset=["id", "first_seen", "last_seen"])
