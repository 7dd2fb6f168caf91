"""Which fires' scars are still to be mapped, and which other fires lie beside them."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from firesift.core.coverage import DayRange
from firesift.core.fires import Status
from firesift.core.region import Region
from firesift.core.scars import MOST_HIDDEN, REACH_METRES, SCENES_WITHIN
from firesift.features.distances import shapes_within
from firesift.fires.record import FireRecord
from firesift.fires.whole_fires import around
from firesift.storage.scars import ScarStore

_CLEAR_ENOUGH = 0.02
# Each place is seen every few days, and a scene takes up to two to reach the catalogue.
_TRIED_EVERY = timedelta(days=2)


def due_fires(
    record: FireRecord, region: Region | None, days: DayRange, now: datetime, is_backfill: bool
) -> pd.DataFrame:
    """With their `hidden_share` so far. Those never tried come first, and then the largest."""
    least_km2 = record.workspace.settings.scar_area_km2
    fires = record.without_status(now, region, days, least_km2=least_km2)
    fires = fires[~fires["active"] & ~fires["agricultural"] & (fires["status"] != Status.DISMISSED)]
    known = ScarStore(record.workspace).of(fires)
    fires = fires.assign(
        hidden_share=known["hidden_share"].fillna(1), is_new=known["tried_at"].isna()
    )
    may_clear = known["tried_at"] < fires["last_seen"] + SCENES_WITHIN + _TRIED_EVERY
    is_due = (
        may_clear
        & (known["tried_at"] <= now - _TRIED_EVERY)
        & (fires["hidden_share"] > _CLEAR_ENOUGH)
    )
    if is_backfill:  # the catalogue may have filled a gap
        is_due |= fires["hidden_share"] > MOST_HIDDEN
    return fires[is_due | fires["is_new"]].sort_values(["is_new", "area_km2"], ascending=False)


def fires_around(
    record: FireRecord, region: Region | None, due: pd.DataFrame, now: datetime
) -> pd.DataFrame:
    """All that may show in the scenes of these."""
    days = DayRange(due["first_seen"].min().date(), due["last_seen"].max().date())
    fires = record.without_status(now, around(region), days.widened(SCENES_WITHIN.days))
    return fires[fires["status"] != Status.DISMISSED]


def neighbours_of(fire: pd.Series, fires: pd.DataFrame) -> pd.DataFrame:
    own, shapes = np.array([fire["geometry"]]), fires["geometry"].to_numpy(object)
    near = fires.take(shapes_within(2 * REACH_METRES / 1000, own, shapes)["target"].to_numpy())
    return pd.DataFrame(
        near[near["id"] != fire["id"]], columns=["first_seen", "last_seen", "geometry"]
    )
