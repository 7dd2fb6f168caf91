"""What the layer says of each persistent site."""

from datetime import timedelta

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.tables import as_table
from firesift.features.sea import is_open_sea

YEAR = timedelta(days=365)
SITE_COLUMNS = ["acquired_at", "latitude", "longitude", "frp"]
SITE_TYPES = {
    "id": "str",
    "kind": "str",
    "name": "str",
    "first_seen": schema.DTYPES["acquired_at"],
    "last_seen": schema.DTYPES["acquired_at"],
    "hot_days": "int64",
    "usual_frp": "float64",
    "history": "str",
    "longitude": "float64",
    "latitude": "float64",
}


def describe_sites(rows: pd.DataFrame, record: pd.DataFrame, now: pd.Timestamp) -> pd.DataFrame:
    """A row for each `site_id` of these detections. `record` has the kinds and names by `id`.

    `history` gives the hot days of each of the last twelve months, the oldest first.
    """
    when = rows["acquired_at"].dt
    months_ago = (now.year - when.year) * 12 + (now.month - when.month)
    day = schema.days(rows)
    is_of_the_year = day >= schema.day_number((now - YEAR).date())
    rows = rows.assign(day=np.where(is_of_the_year, day, np.nan), months_ago=months_ago)
    sites = rows.groupby("site_id").agg(
        first_seen=("acquired_at", "min"),
        last_seen=("acquired_at", "max"),
        hot_days=("day", "nunique"),
        usual_frp=("frp", "median"),
        longitude=("longitude", "median"),
        latitude=("latitude", "median"),
    )
    hot_days = rows.groupby(["site_id", "months_ago"])["day"].nunique().to_dict()
    sites["history"] = [
        ",".join(str(hot_days.get((site, ago), 0)) for ago in reversed(range(12)))
        for site in sites.index
    ]
    sites = sites.join(record.groupby("id")[["kind", "name"]].first())
    sites = as_table(sites.assign(id=sites.index), SITE_TYPES).reset_index(drop=True)
    by_place = np.where(is_open_sea(*schema.coordinates(sites)), "offshore", "industry")
    sites["kind"] = sites["kind"].fillna(pd.Series(by_place, dtype="str"))
    return sites.round({"usual_frp": 2, "longitude": 5, "latitude": 5})


def with_kinds(record: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """The record, in which a site has the commonest `site_kind` and `site_name` of its members."""
    changes = {}
    for column in ("kind", "name"):
        said = members.reindex(columns=["site_id", f"site_{column}"]).dropna().astype("str")
        commonest = said.value_counts().index.to_frame(index=False).drop_duplicates("site_id")
        latest = commonest.set_index("site_id")[f"site_{column}"].reindex(record["id"])
        changes[column] = latest.astype("str").set_axis(record.index).fillna(record[column])
    return record.assign(**changes)
