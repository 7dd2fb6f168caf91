"""What is worth a message, and its delivery."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from firesift.connectors.services import notify
from firesift.core.settings import Settings
from firesift.storage.outbox import Message, Outbox, digest
from firesift.storage.workspace import Workspace

_DIGEST_LINES = 20
_FAILURES_PER_RUN = 5
PLACE_LINK = "https://www.openstreetmap.org/?mlat={latitude}&mlon={longitude}"


def message(key: str, title: str, body: str, now: datetime | None = None) -> Message:
    return Message(
        key, " ".join(title.split()), body, (now or datetime.now(UTC)).isoformat(timespec="seconds")
    )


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
        lines = list(map(_line, new.nlargest(_DIGEST_LINES, "peak_frp").to_dict("records")))
        lines += [f"and {len(new) - len(lines)} weaker ones."] * (len(new) > len(lines))
        title = f"{region}: {len(new)} new fire{'s' * (len(new) > 1)}"
        yield message(
            f"digest {region} {' '.join(sorted(new['id']))}", title, "\n".join(lines), now
        )
    for event in large.to_dict("records"):
        place = PLACE_LINK.format_map(event)
        body = f"{_line(event)}\nIt grew by {event['growth_km2']:.1f} km² in the last day.\n{place}"
        yield message(
            f"event {region} {event['id']}", f"{region}: large fire {event['id']}", body, now
        )


def _line(event: Mapping[Any, Any]) -> str:
    danger = event["danger_class"]
    return (
        "{peak_frp:,.0f} MW, {area_km2:.1f} km² at {latitude:.3f}, {longitude:.3f}, "
        "first seen {first_seen:%d %b %H:%M} UTC ({id})"
    ).format_map(event) + ("" if pd.isna(danger) else f", {danger.replace('_', ' ')} danger")


def queue(workspace: Workspace, messages: Iterable[Message]) -> None:
    with workspace.lock("alerts"):
        for each in messages:
            Outbox(workspace).add(each)


def addresses(settings: Settings) -> list[str]:
    return settings.alert_urls.get_secret_value().split() if settings.alert_urls else []


def deliver(workspace: Workspace) -> list[str]:
    """Send what is pending, the newest first, and give a warning for each address that failed."""
    urls = {digest(url): url for url in addresses(workspace.settings)}
    outbox, failed = Outbox(workspace), Counter[str]()
    with workspace.lock("alerts"):
        for each in reversed(outbox.pending()):
            for name in sorted(urls.keys() - set(each.delivered)):
                # One refused message must not hold up the rest, nor a dead address the run.
                if failed[name] < _FAILURES_PER_RUN and notify.send(
                    urls[name], each.title, each.body, outbox.attachments(each)
                ):
                    outbox.update(each := replace(each, delivered=[*each.delivered, name]))
                else:
                    failed[name] += 1
            if urls.keys() <= set(each.delivered):
                outbox.close(each)
    return [
        f"Address {number} of alert_urls failed. Its alerts are kept for the next run."
        for number, name in enumerate(urls, start=1)
        if name in failed
    ]
