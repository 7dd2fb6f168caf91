"""Which fires' scars are still to be mapped, and which other fires lie beside them."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from firesift.core.coverage import DayRange
from firesift.core.fires import Status
from firesift.core.region import Region
from firesift.core.scars import REACH_METRES, SCENES_WITHIN
from firesift.features.distances import shapes_within
from firesift.fires.record import FireRecord
from firesift.fires.whole_fires import around
from firesift.storage.scars import ScarStore

_CLEAR_ENOUGH = 0.02
# Each place is seen every few days, and a scene takes up to two to reach the catalogue.
_TRIED_EVERY = timedelta(days=2)


def due_fires(
    record: FireRecord, region: Region | None, days: DayRange, now: datetime
) -> pd.DataFrame:
    """Of these days, and earlier ones that cloud has hidden. The largest come first."""
    store = ScarStore(record.workspace)
    tried = store.ended_in(DayRange(days.first - SCENES_WITHIN - _TRIED_EVERY, days.first))
    hidden = record.without_status(now, region, ids=tried["id"][_may_clear(tried)].tolist())
    fires = pd.concat([record.without_status(now, region, days), hidden], ignore_index=True)
    fires = fires[fires["area_km2"] >= record.workspace.settings.scar_area_km2].drop_duplicates(
        "id"
    )
    fires = fires[~fires["active"] & ~fires["agricultural"] & (fires["status"] != Status.DISMISSED)]
    known = store.of(fires)
    is_due = _may_clear(known) & (known["tried_at"] <= now - _TRIED_EVERY)
    return fires[is_due | known["tried_at"].isna()].sort_values("area_km2", ascending=False)


def _may_clear(scars: pd.DataFrame) -> pd.Series:
    may_come = scars["tried_at"] < scars["last_seen"] + SCENES_WITHIN + _TRIED_EVERY
    return pd.Series(may_come & (scars["hidden_share"] > _CLEAR_ENOUGH))


def fires_around(
    record: FireRecord, region: Region | None, due: pd.DataFrame, now: datetime
) -> pd.DataFrame:
    """All that may show in the scenes of these."""
    days = DayRange(due["first_seen"].min().date(), due["last_seen"].max().date())
    fires = record.without_status(now, around(region), days.widened(SCENES_WITHIN.days))
    return fires[fires["status"] != Status.DISMISSED]


def neighbours_of(fire: pd.Series, fires: pd.DataFrame) -> pd.DataFrame:
    own, shapes = np.array([fire["geometry"]]), fires["geometry"].to_numpy(object)
    near = fires.take(shapes_within(2 * REACH_METRES / 1000, own, shapes)["target"])
    return near.loc[near["id"] != fire["id"], ["first_seen", "last_seen", "geometry"]]
