"""Queue messages, and deliver them to the alert addresses."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from firesift.connectors.services import notify
from firesift.core.settings import Settings
from firesift.storage.outbox import Message, Outbox, digest
from firesift.storage.workspace import Workspace

_FAILURES_PER_RUN = 5
PLACE_LINK = "https://www.openstreetmap.org/?mlat={latitude}&mlon={longitude}"


def message(key: str, title: str, body: str, now: datetime | None = None) -> Message:
    return Message(
        key, " ".join(title.split()), body, (now or datetime.now(UTC)).isoformat(timespec="seconds")
    )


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
                    each = replace(each, delivered=[*each.delivered, name])
                    outbox.update(each)
                else:
                    failed[name] += 1
            if urls.keys() <= set(each.delivered):
                outbox.close(each)
    return [
        f"Address {number} of alert_urls failed. Its alerts are kept for the next run."
        for number, name in enumerate(urls, start=1)
        if name in failed
    ]
