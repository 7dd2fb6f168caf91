"""What format 1 held as told of each fire. That was once for all addresses, and on queueing."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import pandas as pd

from firesift.alerts.current import RegionView, current_fires
from firesift.core.fires import ACTIVE_HOURS, Status
from firesift.fires.record import FireRecord
from firesift.storage.publication import RegionState
from firesift.storage.received import FireState, Ledger
from firesift.storage.workspace import Workspace

_KEPT_FOR = timedelta(days=14)
_STATUSES = {
    "burning": Status.BURNING,
    "ended": Status.NO_LONGER_SEEN,
    "withdrawn": Status.DISMISSED,
}


def told_fires(
    workspace: Workspace, record: FireRecord, members: pd.DataFrame
) -> dict[str, FireState]:
    """`members` are the detections of the regions' events, on which 0.1.0 noted its alerts."""
    told: dict[str, FireState] = {}
    times = [at for state in RegionState.all(workspace) if (at := state.published_at())]
    # If 0.2.0 has decided on any alert, it has taken those over already.
    if times and not (workspace.root / "alerts" / "pace.json").exists():
        told = _last_alerts(record, members, max(times))
    with suppress(OSError, ValueError, LookupError, TypeError):  # then current fires are repeated
        with (workspace.root / "alerts" / "fires.parquet").open("rb") as file:
            rows = pd.read_parquet(file)
        for row in rows.to_dict("records"):
            name, status = row.pop("id"), _STATUSES[row.pop("state")]
            row |= {key: frozenset(json.loads(row[key])) for key in ("areas", "asset_areas")}
            row |= {"assets": json.loads(row["assets"]), "status": status}
            told[name] = FireState(**{str(key): value for key, value in row.items()})
    return told


def as_last_run_left_them(workspace: Workspace, record: FireRecord) -> dict[str, FireState]:
    """The recent fires. 0.2.0 kept less of each, and forgot them at a dismissal in a replay."""
    states: dict[str, FireState] = {}
    for region in RegionState.all(workspace):
        if at := region.published_at():
            fires = current_fires(
                RegionView(region.region(), record, at, at), [Ledger(workspace, None)]
            )
            states |= {fire.id: replace(fire.state, status=Status.BURNING) for fire in fires}
    return states


def _last_alerts(record: FireRecord, members: pd.DataFrame, now: datetime) -> dict[str, FireState]:
    """Each fire that was in a digest or had its own message, at the size that it then had."""
    members = members.assign(alerted=members["alerted"].fillna(False).astype(bool))
    was_told = members["listed"].fillna(False).astype(bool) | members["alerted"]
    members = members[was_told & (members["acquired_at"] > now - _KEPT_FOR)]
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
        str(name): FireState(
            at=fire["last_seen"],
            last_seen=fire["last_seen"],
            area_km2=fire["area_km2"],
            peak_frp=fire["frp"],
            frp=fire["frp"],
            # The end of a fire that was over before the upgrade is no news.
            status=Status.NO_LONGER_SEEN
            if _was_over(fire["last_seen"], fire["alerted"], now)
            else Status.BURNING,
            severity="warning" if fire["alerted"] else "info",
            is_large=fire["alerted"],
            longitude=fire["longitude"],
            latitude=fire["latitude"],
        )
        for name, fire in fires.to_dict("index").items()
    }


def _was_over(last_seen: datetime, alerted: bool, now: datetime) -> bool:
    return alerted and now - last_seen > timedelta(hours=ACTIVE_HOURS)
