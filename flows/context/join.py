"""Stored weather, terrain and NDVI, joined to detections."""

import pandas as pd

from firesift.core import context, schema
from firesift.features.weather import cells_and_days
from firesift.storage.context import ContextStore
from firesift.storage.workspace import Workspace

_KEYS = ("id", "cell", "local_day", "fetched_day")
COLUMNS = {
    name: dtype
    for table in (context.WEATHER_TABLE, context.TERRAIN_TABLE, context.NDVI_TABLE)
    for name, dtype in table.items()
    if name not in _KEYS
}


def with_context(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with the columns of each source that the workspace has anything from."""
    store, joined = ContextStore(workspace), [rows]
    if store.weather.exists():
        keys = cells_and_days(rows)
        joined.append(store.weather.matching(keys, keys["local_day"].to_numpy()))
    for table in (store.terrain, store.ndvi):
        if table.exists():
            joined.append(table.matching(rows[["id"]], schema.days(rows)))
    return pd.concat(
        [rows, *(t[t.columns.intersection(list(COLUMNS))] for t in joined[1:])], axis=1
    )
