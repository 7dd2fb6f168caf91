"""Queue messages, and deliver them to the alert addresses."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from firesift.alerts.routing import Address, addresses, audiences, configured_audiences
from firesift.connectors.services import notify
from firesift.connectors.services.background import in_background
from firesift.core.alerts import Severity, severity_rank
from firesift.core.errors import WorkspaceError
from firesift.core.settings import Settings
from firesift.storage.outbox import MACHINES, Message, Outbox
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# Addresses that have used up their time in this process, by fingerprint.
_silent: set[str] = set()
# One refused message must not hold up the rest, nor a dead address the run.
_FAILURES_PER_ADDRESS = 5
_SECONDS_PER_DELIVERY = 180
_LOCK_WAIT_SECONDS = _SECONDS_PER_DELIVERY + 60
# How long a message waits for an address that is no longer configured.
_WAIT_FOR_REMOVED = timedelta(days=1)
PLACE_LINK = "https://www.openstreetmap.org/?mlat={latitude}&mlon={longitude}"


def message(
    key: str, title: str, body: str, now: datetime | None = None, severity: Severity = "info"
) -> Message:
    created = (now or datetime.now(UTC)).isoformat(timespec="seconds")
    return Message(key, " ".join(title.split()), body, created, severity=severity)


def queue(workspace: Workspace, messages: Iterable[Message]) -> None:
    """A message that names no recipients is for `alert_urls`, as it is or as it was last set."""
    outbox = Outbox(workspace)
    with workspace.lock("alerts", seconds=_LOCK_WAIT_SECONDS):
        everyone = audiences(workspace)[0].recipients
        for each in messages:
            outbox.add(replace(each, recipients=everyone) if each.recipients is None else each)


def deliver(workspace: Workspace, skip_silent: bool = False) -> list[str]:
    """Send what is pending, and give a warning for each address that failed.

    With `skip_silent`, an address that has just timed out does not hold up another region's alerts.
    """
    if not skip_silent:
        _silent.clear()
    outbox, configured = Outbox(workspace), addresses(workspace.settings)

    def record(each: Message) -> None:
        with suppress(WorkspaceError, OSError):  # on a full disk, the rest must still go out
            outbox.update(each)

    with workspace.lock("alerts", seconds=_LOCK_WAIT_SECONDS):
        tried = _send(workspace.settings, outbox.pending(), outbox.attachments, record)
        with suppress(WorkspaceError, OSError):
            for each in tried:
                _settle(outbox, each, configured)
            if configured:
                outbox.remember_audiences(configured_audiences(workspace.settings))
    if not configured and any(each.recipients != [] for each in tried):
        return ["Alerts are waiting for a run that has alert_urls."]
    return [
        f"{address.label} failed. Its alerts are kept for the next run."
        for name, address in configured.items()
        if any(name in _owed(each, configured) for each in tried)
    ]


def has_silent_address() -> bool:
    return bool(_silent)


def send_now(workspace: Workspace, messages: Iterable[Message]) -> list[str]:
    """Queue and deliver, or else send directly, as on a full disk. It gives warnings.

    It raises `WorkspaceError` if a message is neither queued nor with all of its recipients.
    """
    messages = list(messages)
    try:
        queue(workspace, messages)
        return deliver(workspace)
    except (WorkspaceError, OSError) as error:
        outbox, unsent = Outbox(workspace), messages
        with suppress(OSError):
            unsent = [each for each in messages if not outbox.was_sent(each)]
        if not send_directly(workspace.settings, unsent, outbox.attachments):
            raise WorkspaceError(f"Alerts could be neither queued nor sent: {error}") from None
        return [f"Alerts could not be queued, so the next run may repeat them: {error}"]


def send_directly(
    settings: Settings,
    messages: Sequence[Message],
    attachments: Callable[[Message], dict[str, bytes]] = lambda _: {},
) -> bool:
    """Send without the outbox, and say whether each configured recipient has each message."""
    tried = _send(settings, messages, attachments, record=lambda _: None)
    return not any(_owed(each, addresses(settings)) for each in tried)


def _audience(each: Message, configured: Mapping[str, Address]) -> set[str]:
    return {name for name, address in configured.items() if address.audience == each.audience}


def _owed(each: Message, configured: Mapping[str, Address]) -> set[str]:
    """The configured addresses that a message must still go to."""
    waiting = set(each.recipients or []) - set(each.delivered)
    if each.recipients is not None and waiting <= configured.keys():
        return waiting
    # It names no recipients, or one was removed and may have been replaced by any of its audience.
    return (waiting & configured.keys() | _audience(each, configured)) - set(each.delivered)


def _settle(outbox: Outbox, each: Message, configured: Mapping[str, Address]) -> None:
    """Close a message that is done."""
    recipients = set(_audience(each, configured) if each.recipients is None else each.recipients)
    if not configured:
        if each.recipients is not None and recipients <= set(each.delivered):
            outbox.close(each)
        return
    if _owed(each, configured):
        if each.stranded_since:
            outbox.update(replace(each, stranded_since=None))
        return
    now = datetime.now(UTC)
    if recipients <= set(each.delivered):
        outbox.close(each)
    elif each.stranded_since is None:
        outbox.update(replace(each, stranded_since=now.isoformat(timespec="seconds")))
    elif now - datetime.fromisoformat(each.stranded_since).astimezone(UTC) > _WAIT_FOR_REMOVED:
        _log.warning("%r is no longer kept for an address that was removed.", each.title)
        outbox.close(each)


def _send(
    settings: Settings,
    oldest_first: Sequence[Message],
    attachments: Callable[[Message], dict[str, bytes]],
    record: Callable[[Message], None],
) -> list[Message]:
    """Send to all addresses at once, fires first and then the newest. Gives what became of each."""
    configured = addresses(settings)
    newest_first = sorted(
        oldest_first,
        key=lambda each: (each.created, severity_rank(each.severity)),
        reverse=True,
    )
    in_order = sorted(newest_first, key=lambda each: each.is_for_operator)
    updated = {each.key: each for each in in_order}
    updating = threading.Lock()
    deadline = time.monotonic() + _SECONDS_PER_DELIVERY

    def send_one(address: Address, each: Message, seconds: float) -> bool:
        url = address.url.get_secret_value()
        if address.audience == MACHINES:
            return notify.post_geojson(settings, url, each.body, seconds)
        return notify.send(url, each.title, each.body, attachments(each), seconds, each.severity)

    def send_to(name: str) -> None:
        failures, patience = 0, notify.patience_seconds(settings)
        # A program keeps what it was sent last, which must therefore be the newest.
        for each in oldest_first if configured[name].audience == MACHINES else in_order:
            if name in _silent or name not in _owed(each, configured):
                continue
            started = time.monotonic()
            seconds = min(patience, deadline - started)
            if seconds <= 0 or failures == _FAILURES_PER_ADDRESS:
                return
            if send_one(configured[name], each, seconds):
                with updating:
                    delivered = [*updated[each.key].delivered, name]
                    updated[each.key] = replace(each, delivered=delivered)
                    record(updated[each.key])
            else:
                failures += 1
                patience -= time.monotonic() - started
                if patience <= 0:
                    _silent.add(name)

    for sender in [in_background(partial(send_to, name)) for name in configured]:
        sender.result()
    for each in in_order:
        reached = len(updated[each.key].delivered) - len(each.delivered)
        if reached:
            _log.info("Sent %r. Addresses reached: %d", each.title, reached)
    return list(updated.values())
