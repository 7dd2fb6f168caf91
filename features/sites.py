"""Places that have been hot through much of the past year."""

import pandas as pd

from firesift.core import schema
from firesift.core.context import as_table
from firesift.core.persistence import LISTED_SITE
from firesift.features.linking import linked_groups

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
    """The sites of a year of detections.

    `history` gives the hot days of each of the last twelve months, the oldest first.
    """
    rows = year[LISTED_SITE.holds(year)]
    when = rows["acquired_at"].dt
    months_ago = (now.year - when.year) * 12 + (now.month - when.month)
    rows = rows.assign(day=schema.days(rows), months_ago=months_ago)
    rows["site"] = linked_groups(*schema.coordinates(rows), _LINK_KM)
    sites = rows.groupby("site").agg(
        first_seen=("acquired_at", "min"),
        last_seen=("acquired_at", "max"),
        hot_days=("day", "nunique"),
        usual_frp=("frp", "median"),
        longitude=("longitude", "median"),
        latitude=("latitude", "median"),
    )
    hot_days = rows.groupby(["site", "months_ago"])["day"].nunique().to_dict()
    sites["history"] = [
        ",".join(str(hot_days.get((site, ago), 0)) for ago in reversed(range(12)))
        for site in sites.index
    ]
    sites["id"] = [f"site{y:+.3f}{x:+.3f}" for x, y in zip(*schema.coordinates(sites), strict=True)]
    sites = as_table(sites, SITE_TYPES).round({"usual_frp": 2, "longitude": 5, "latitude": 5})
    return sites.reset_index(drop=True)
