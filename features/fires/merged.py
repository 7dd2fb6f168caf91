"""Remember the ids of the fires that have merged into others."""

import pandas as pd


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
