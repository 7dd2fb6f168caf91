"""What version 0.1.0 told people, which it noted for each region's detections."""

from datetime import datetime, timedelta

import pandas as pd

from firesift.core.fires import ACTIVE_HOURS
from firesift.fires.record import FireRecord
from firesift.storage.alert_history import KEPT_FOR, LastAlert
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace


def told_by_regions(
    workspace: Workspace, record: FireRecord, now: datetime
) -> dict[str, LastAlert]:
    """Each fire that was in a digest or had its own message, at the size that it then had."""
    tables = [state.table("events") for state in RegionState.all(workspace)]
    tables = [table for table in tables if table is not None and len(table)]
    if not tables:
        return {}
    members = pd.concat(tables, ignore_index=True)
    members = members.assign(alerted=members["alerted"].fillna(False).astype(bool))
    was_told = members["listed"].fillna(False).astype(bool) | members["alerted"]
    members = members[was_told & (members["acquired_at"] > now - KEPT_FOR)]
    if members.empty:
        return {}
    # The record may have split an event, and then each of its parts was told.
    fires = members.groupby(record.event_ids(members).fillna(members["event"])).agg(
        last_seen=("acquired_at", "max"), alerted=("alerted", "any")
    )
    passes = record.overpasses(list(fires.index), fronts=False).sort_values("acquired_at")
    passes = passes.join(fires["last_seen"], on="event_id")
    sizes = passes[passes["acquired_at"] <= passes["last_seen"]].groupby("event_id")
    figures = sizes.agg({"area_km2": "max", "frp": "max", "longitude": "last", "latitude": "last"})
    fires = fires.join(figures, how="inner")
    return {
        str(name): LastAlert(
            at=fire["last_seen"],
            last_seen=fire["last_seen"],
            area_km2=fire["area_km2"],
            peak_frp=fire["frp"],
            frp=fire["frp"],
            # The end of a fire that was over before the upgrade is no news.
            state="ended" if _was_over(fire["last_seen"], fire["alerted"], now) else "burning",
            severity="warning" if fire["alerted"] else "info",
            is_large=fire["alerted"],
            longitude=fire["longitude"],
            latitude=fire["latitude"],
        )
        for name, fire in fires.to_dict("index").items()
    }


def _was_over(last_seen: datetime, alerted: bool, now: datetime) -> bool:
    return alerted and now - last_seen > timedelta(hours=ACTIVE_HOURS)
