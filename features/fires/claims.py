"""Give fires the ids that people already know them by, and remember the ids of merged fires."""

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema

# A perimeter is simplified, so a pixel's centre can lie just outside it.
_MARGIN_DEGREES = 0.001


def merged_ids(fires: pd.DataFrame) -> pd.DataFrame:
    """A row for each id in the fires' `merged`: that `old` id, and the `id` of its fire."""
    merged = fires.loc[fires["merged"].notna(), ["id", "merged"]]
    pairs = merged.assign(old=merged["merged"].str.split(",")).explode("old")
    return pairs[["old", "id"]].astype("str").reset_index(drop=True)


def with_merged(fires: pd.DataFrame, meanings: pd.DataFrame) -> pd.DataFrame:
    """Fill `merged` from a table of `old` ids, each with the `id` that it now means."""
    gone = meanings[pd.Index(fires["id"]).get_indexer(pd.Index(meanings["old"])) < 0].dropna()
    lists: dict[str, list[str]] = {}
    for old, current in gone.drop_duplicates("old").sort_values("old")[["old", "id"]].to_numpy():
        lists.setdefault(current, []).append(old)
    merged = pd.Series({name: ",".join(olds) for name, olds in lists.items()}, dtype="str")
    return fires.assign(merged=merged.reindex(fires["id"]).array)


def published_as(members: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Each published id as `old`, with the `id` of the fire that has most of its detections.

    The oldest come first. `is_own` is false for an id that had already merged into another.
    """
    points = shapely.STRtree(np.asarray(shapely.points(*schema.coordinates(members))))
    fire, member = points.query(published["geometry"].to_numpy(), "dwithin", _MARGIN_DEGREES)
    pairs = published.iloc[fire].reset_index(drop=True).rename(columns={"id": "old"})
    pairs["id"] = members["event_id"].array[member]
    time = pd.Series(members["acquired_at"].array[member])
    pairs = pairs[time.between(pairs["first_seen"], pairs["last_seen"])]
    counts = pairs.groupby(["first_seen", "old", "id"]).size().sort_values(kind="stable")
    claims = counts.reset_index().drop_duplicates("old", keep="last")
    claims = claims.sort_values(["first_seen", "old"])[["old", "id"]]
    absorbed = merged_ids(published)
    absorbed["id"] = absorbed["id"].map(claims.set_index("old")["id"]).astype("str")
    claims["is_own"] = ~claims["old"].isin(absorbed["old"])
    return pd.concat([claims, absorbed.dropna().assign(is_own=False)], ignore_index=True)
