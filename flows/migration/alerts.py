"""What version 0.1.0 told people, which it noted for each region's detections."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta

import pandas as pd

from firesift.core.fires import ACTIVE_HOURS
from firesift.fires.record import FireRecord
from firesift.storage.alert_history import KEPT_FOR, AlertHistory, LastAlert
from firesift.storage.files import DamagedError, read_shaped, write_json
from firesift.storage.outbox import EVERYTHING, Audience, Subscription
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace


def keep_alerts(workspace: Workspace, record: FireRecord, members: pd.DataFrame) -> None:
    """`members` are the detections of the regions' events."""
    with suppress(FileNotFoundError, DamagedError):
        addresses = read_shaped(workspace.root / "alerts" / "recipients.json", list[str])
        audiences = [Audience(EVERYTHING, [Subscription()], addresses)] if addresses else []
        write_json(workspace.root / "alerts" / "recipients.json", [asdict(a) for a in audiences])

    times = [at for state in RegionState.all(workspace) if (at := state.published_at())]
    # If 0.2.0 has decided on any alert, it has done this already.
    if times and not (workspace.root / "alerts" / "pace.json").exists():
        history, earlier = AlertHistory(workspace), _last_alerts(record, members, max(times))
        known = history.of(earlier.keys())
        history.update({n: alert for n, alert in earlier.items() if n not in known}, max(times))


def _last_alerts(record: FireRecord, members: pd.DataFrame, now: datetime) -> dict[str, LastAlert]:
    """Each fire that was in a digest or had its own message, at the size that it then had."""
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
