"""Unusual heat at known sites that makes no fire, and so would otherwise go untold."""

from collections.abc import Mapping
from datetime import datetime, timedelta

import pandas as pd

from firesift.alerts.news import Change, FireState, News
from firesift.core import schema
from firesift.core.sensors import pass_numbers
from firesift.storage.alert_history import LastAlert

_TIMES_USUAL = 4
_LEAST_MEGAWATTS = 50
_FEWEST_EARLIER_OVERPASSES = 3
_BETWEEN_LINES = timedelta(days=7)


def unusual_sites(scored: pd.DataFrame, since: datetime) -> pd.DataFrame:
    """Sites with an overpass after `since` of several times the power of any earlier one."""
    at_sites = scored[scored["site_id"].notna() & (scored["class"] != schema.CLASSES[schema.FIRE])]
    if at_sites.empty:
        return pd.DataFrame()
    overpass = pass_numbers(at_sites, place="site_id").rename("overpass")
    passes = at_sites.groupby(["site_id", overpass]).agg(
        last_seen=("acquired_at", "max"),
        frp=("frp", "sum"),
        longitude=("longitude", "first"),
        latitude=("latitude", "first"),
    )
    passes = passes.reset_index().rename(columns={"site_id": "id"})
    is_recent = passes["last_seen"] > since
    earlier = passes[~is_recent].groupby("id")["frp"].agg(usual_frp="max", overpasses="size")
    strongest = passes[is_recent].sort_values("frp").drop_duplicates("id", keep="last")
    sites = strongest.join(earlier, on="id", how="inner")
    return sites[
        (sites["overpasses"] >= _FEWEST_EARLIER_OVERPASSES)
        & (sites["frp"] >= (_TIMES_USUAL * sites["usual_frp"]).clip(lower=_LEAST_MEGAWATTS))
    ]


def site_news(site: FireState, told: Mapping[str, LastAlert], now: datetime) -> News | None:
    """A site is told of again after a week, or when its power has doubled."""
    before = told.get(site.id)
    if before and now - before.at < _BETWEEN_LINES and site.frp < 2 * before.frp:
        return None
    after = LastAlert(now, site.last_seen, 0, site.frp, site.frp, areas=site.areas)
    return News(site, [Change.UNUSUAL_HEAT], before, after)
