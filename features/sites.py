"""Places that have been hot through much of the past year."""

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.context import as_table
from firesift.features.grid import PlainCells
from firesift.features.linking import linked_groups

# Too long for a wildfire, and too often for the burning of a field.
_FEWEST_DAYS = 10
_FEWEST_MONTHS = 4
_LINK_KM = 1.2
SITE_COLUMNS = ["acquired_at", "latitude", "longitude", "frp"]
SITE_TYPES = {
    "id": "str",
    "name": "str",
    "first_seen": schema.DTYPES["acquired_at"],
    "last_seen": schema.DTYPES["acquired_at"],
    "hot_days": "int64",
    "usual_frp": "float64",
    "history": "str",
    "longitude": "float64",
    "latitude": "float64",
}


def persistent_sites(year: pd.DataFrame, now: pd.Timestamp) -> pd.DataFrame:
    """`history` gives the hot days of each of the last twelve months, the oldest first."""
    month = year["acquired_at"].to_numpy("datetime64[M]").astype(np.int64)
    age = (now.year - 1970) * 12 + now.month - 1 - month
    rows = year.assign(
        cell=PlainCells().cells(*schema.coordinates(year)), day=schema.days(year), age=age
    )
    hot = rows.groupby("cell")[["day", "age"]].transform("nunique")
    rows = rows[(hot["day"] >= _FEWEST_DAYS) & (hot["age"] >= _FEWEST_MONTHS)]
    rows["site"] = linked_groups(*schema.coordinates(rows), _LINK_KM)
    sites = rows.groupby("site").agg(
        first_seen=("acquired_at", "min"),
        last_seen=("acquired_at", "max"),
        hot_days=("day", "nunique"),
        usual_frp=("frp", "median"),
        longitude=("longitude", "median"),
        latitude=("latitude", "median"),
    )
    monthly = rows.groupby(["site", "age"])["day"].nunique().to_dict()
    sites["history"] = [
        ",".join(str(monthly.get((s, a), 0)) for a in range(11, -1, -1)) for s in sites.index
    ]
    sites["id"] = [f"site{y:+.3f}{x:+.3f}" for x, y in zip(*schema.coordinates(sites), strict=True)]
    return (
        as_table(sites, SITE_TYPES)
        .round({"usual_frp": 2, "longitude": 5, "latitude": 5})
        .reset_index(drop=True)
    )
