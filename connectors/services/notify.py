"""Send messages through Apprise, post GeoJSON, call the heartbeat. Addresses hold secrets."""

import json
import logging
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from mimetypes import guess_type
from typing import Any

from firesift.connectors.services.background import in_background
from firesift.connectors.services.http import Http, Reply
from firesift.core.alerts import Severity
from firesift.core.errors import FiresiftError, ServiceError
from firesift.core.settings import Settings

logging.getLogger("apprise").disabled = True
_PATIENCE_SECONDS = 30
# Apprise loads its services on first use, which two threads must not do at once.
_loading = threading.Lock()
_APPRISE_TYPES = {"info": "info", "warning": "warning", "critical": "failure"}
# These show text as it is, or Apprise escapes it for them.
_LITERAL_SCHEMES = ("mailto", "json", "xml", "form")
# Chat services read mentions, links and markup even in plain text, and share no way to escape
# them. So the signs give way to ones that look alike.
_LOOK_ALIKES = str.maketrans("@<>[]*`~|", "＠‹›［］∗'∼¦")  # noqa: RUF001


def patience_seconds(settings: Settings) -> float:
    """How long a run waits for an alert address, or the heartbeat, that doesn't finish."""
    return min(_PATIENCE_SECONDS, settings.timeout_seconds)


def is_address(address: str) -> bool:
    """Whether Apprise can make a service of it. Nothing is sent."""
    import apprise  # slow to load

    return bool(apprise.Apprise().add(address))


def inert(text: str) -> str:
    """Text in which no chat service finds a mention, a disguised link or markup."""
    return text.translate(_LOOK_ALIKES)


def send(
    address: str,
    title: str,
    body: str,
    files: Mapping[str, bytes] = {},
    seconds: float = _PATIENCE_SECONDS,
    severity: Severity = "info",
) -> bool:
    """Whether the address took the message within `seconds`."""
    if not address.lower().startswith(_LITERAL_SCHEMES):
        title, body = inert(title), inert(body)
    if "overflow=" not in address:  # some services refuse a message as long as a full digest
        separator = "&" if "?" in address else "?"
        address += f"{separator}overflow=split"
    with _loading:
        import apprise  # slow to load
        from apprise.attachment.memory import AttachMemory

        # With either of these it sends from a pool of threads, which holds up the process's exit.
        asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
        service = apprise.Apprise(asset=asset)
        if not service.add(address):
            return False
    attached: Any = [AttachMemory(data, name, guess_type(name)[0]) for name, data in files.items()]
    sending = in_background(
        partial(
            service.notify,
            body,
            title,
            notify_type=apprise.NotifyType(_APPRISE_TYPES[severity]),
            body_format=apprise.NotifyFormat.TEXT,
            attach=attached or None,
        )
    )
    try:
        return bool(sending.result(seconds))
    except TimeoutError:
        return False


def post_geojson(settings: Settings, address: str, geojson: str, seconds: float) -> bool:
    """Whether the address took the post within `seconds`."""
    posting = in_background(
        partial(
            Http(settings).send,
            "The GeoJSON post",
            address,
            json=json.loads(geojson),
            headers={"Content-Type": "application/geo+json"},
            allow_redirects=False,  # a redirect would turn it into a GET, and seem to succeed
        )
    )
    try:
        return 200 <= posting.result(seconds).status < 300
    except (TimeoutError, FiresiftError):
        return False


def call_heartbeat(settings: Settings) -> None:
    def check(reply: Reply) -> None:
        if reply.status >= 300:
            raise replace(reply, content=b"").error()  # the page may quote part of the address

    if not settings.heartbeat:
        return
    address = settings.heartbeat.get_secret_value()
    calling = in_background(partial(Http(settings).fetch, "The heartbeat", address, check))
    try:
        calling.result(patience_seconds(settings))
    except TimeoutError:
        raise ServiceError("The heartbeat: no answer in time") from None
