"""Which fires are worth a message, and what it says."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from typing import Any

import pandas as pd

from firesift.core.settings import Settings
from firesift.flows.alerting.delivery import PLACE_LINK, message, queue
from firesift.flows.danger.layer import with_danger
from firesift.flows.detections.selection import Selection
from firesift.flows.detections.tracking import track
from firesift.storage.outbox import Message
from firesift.storage.publication import Publication

_log = logging.getLogger(__name__)
_DIGEST_LINES = 20
# After a long stop, fires that ended before this go in the layers and raise nothing.
_OLD_NEWS = timedelta(days=3)


def track_and_queue(
    publication: Publication, night: Selection, scored: pd.DataFrame, danger: pd.DataFrame | None
) -> tuple[pd.DataFrame, int]:
    """Track the events and queue their messages. The result is the events, and how many are new."""
    workspace, now, state = night.workspace, night.now, publication.state
    start = datetime.combine(night.days.first, time(), UTC)
    earlier = None if publication.is_replay else state.table("events")
    outlines = None if publication.is_replay else state.table("outlines")
    tracked = track(earlier, scored, start, now, outlines)
    tracked = replace(tracked, events=with_danger(tracked.events, danger, workspace.settings))
    latest = timedelta(hours=workspace.settings.latest_hours)
    since = max((publication.previous or now) - latest, now - _OLD_NEWS)
    new = tracked.untold("listed", since)
    _log.info("Fires tracked: %d. New: %d", len(tracked.events), len(new))
    if not publication.is_replay:
        large = tracked.untold("alerted", since)
        large = large[is_large(large, workspace.settings)]
        # Queued first: a run that is stopped between the two may repeat an alert, but loses none.
        queue(workspace, event_messages(state.name, new, large, now))
        state.keep_table("events", tracked.told(listed=new, alerted=large))
        state.keep_table("outlines", tracked.outlines)
    return tracked.events, len(new)


def is_large(events: pd.DataFrame, settings: Settings) -> pd.Series:
    return (
        (events["area_km2"] >= settings.alert_area_km2)
        | (events["peak_frp"] >= settings.alert_megawatts)
        | (events["growth_km2"] >= settings.alert_growth_km2)
    )


def event_messages(
    region: str, new: pd.DataFrame, large: pd.DataFrame, now: datetime
) -> Iterator[Message]:
    if len(new):
        strongest = new.nlargest(_DIGEST_LINES, "peak_frp")
        lines = [_line(event) for event in strongest.to_dict("records")]
        if len(new) > len(strongest):
            lines.append(f"and {len(new) - len(strongest)} weaker ones.")
        title = f"{region}: {len(new)} new {'fire' if len(new) == 1 else 'fires'}"
        key = f"digest {region} {' '.join(sorted(new['id']))} to {new['last_seen'].max()}"
        yield message(key, title, "\n".join(lines), now)
    for event in large.to_dict("records"):
        place = PLACE_LINK.format_map(event)
        body = f"{_line(event)}\nIt grew by {event['growth_km2']:.1f} km² in the last day.\n{place}"
        key = f"event {region} {event['id']} to {event['last_seen']}"
        yield message(key, f"{region}: large fire {event['id']}", body, now)


def _line(event: Mapping[Any, Any]) -> str:
    line = (
        "{peak_frp:,.0f} MW, {area_km2:.1f} km² at {latitude:.3f}, {longitude:.3f}, "
        "first seen {first_seen:%d %b %H:%M} UTC ({id})"
    ).format_map(event)
    if pd.notna(event["danger_class"]):
        line += f", {event['danger_class'].replace('_', ' ')} danger"
    return line
