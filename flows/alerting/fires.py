"""Which fires are worth a message, and what it says."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import pandas as pd

from firesift.core.settings import Settings
from firesift.flows.alerting.delivery import PLACE_LINK, message
from firesift.storage.outbox import Message

_DIGEST_LINES = 20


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
        key = f"digest {region} {' '.join(sorted(new['id']))}"
        yield message(key, title, "\n".join(lines), now)
    for event in large.to_dict("records"):
        place = PLACE_LINK.format_map(event)
        body = f"{_line(event)}\nIt grew by {event['growth_km2']:.1f} km² in the last day.\n{place}"
        key = f"event {region} {event['id']}"
        yield message(key, f"{region}: large fire {event['id']}", body, now)


def _line(event: Mapping[Any, Any]) -> str:
    line = (
        "{peak_frp:,.0f} MW, {area_km2:.1f} km² at {latitude:.3f}, {longitude:.3f}, "
        "first seen {first_seen:%d %b %H:%M} UTC ({id})"
    ).format_map(event)
    if pd.notna(event["danger_class"]):
        line += f", {event['danger_class'].replace('_', ' ')} danger"
    return line
