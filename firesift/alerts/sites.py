"""Unusual heat at known sites that makes no fire, and so would otherwise go untold."""

from datetime import datetime

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.sensors import pass_numbers

_TIMES_USUAL = 4
_LEAST_MEGAWATTS = 50
_FEWEST_EARLIER_OVERPASSES = 3


def unusual_sites(rows: pd.DataFrame, since: datetime, fierce_megawatts: float) -> pd.DataFrame:
    """Sites with an overpass after `since` of several times the power of the days before it.

    `rows` are the recent detections that have a `site_id` and are in no fire. A fierce overpass
    needs no others to stand out from.
    """
    if rows.empty:
        return pd.DataFrame()
    overpass = pass_numbers(rows, place="site_id").rename("overpass")
    passes = rows.groupby(["site_id", overpass]).agg(
        last_seen=("acquired_at", "max"),
        frp=("frp", "sum"),
        longitude=("longitude", "first"),
        latitude=("latitude", "first"),
    )
    passes = passes.reset_index().rename(columns={"site_id": "id"})
    recent = passes[(passes["last_seen"] > since) & (passes["frp"] >= _LEAST_MEGAWATTS)]
    pairs = recent.merge(passes[["id", "last_seen", "frp"]], on="id", suffixes=("", "_then"))
    pairs = pairs[pairs["last_seen_then"] < pairs["last_seen"].dt.floor("D")]
    earlier = pairs.groupby("overpass")["frp_then"].agg(usual_frp="max", overpasses="size")
    sites = recent.join(earlier, on="overpass")
    has_yardstick = sites["overpasses"] >= _FEWEST_EARLIER_OVERPASSES
    stands_out = ~(sites["frp"] < _TIMES_USUAL * sites["usual_frp"])
    sites = sites[stands_out & (has_yardstick | (sites["frp"] >= fierce_megawatts))]
    sites = sites.sort_values("frp").drop_duplicates("id", keep="last")
    return sites.assign(geometry=np.asarray(shapely.points(*schema.coordinates(sites))))
