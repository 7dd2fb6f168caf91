"""Send messages through Apprise, and call the heartbeat. Their addresses hold secrets."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from mimetypes import guess_type
from typing import Any

from firesift.connectors.services.http import Http, Reply
from firesift.core.settings import Settings

logging.getLogger("apprise").disabled = True


def is_address(address: str) -> bool:
    """Whether Apprise can make a service of it. Nothing is sent."""
    import apprise  # slow to load

    return bool(apprise.Apprise().add(address))


def send(address: str, title: str, body: str, files: Mapping[str, bytes] = {}) -> bool:
    import apprise  # slow to load
    from apprise.attachment.memory import AttachMemory

    if "overflow=" not in address:  # some services refuse a message as long as a full digest
        separator = "&" if "?" in address else "?"
        address += f"{separator}overflow=split"
    service = apprise.Apprise()
    attached: Any = [AttachMemory(data, name, guess_type(name)[0]) for name, data in files.items()]
    if not service.add(address):
        return False
    delivered = service.notify(
        body, title, body_format=apprise.NotifyFormat.TEXT, attach=attached or None
    )
    return bool(delivered)


def call_heartbeat(settings: Settings) -> None:
    def check(reply: Reply) -> None:
        if reply.status >= 300:
            raise replace(reply, content=b"").error()  # the page may quote part of the address

    if settings.heartbeat:
        Http(settings).fetch("The heartbeat", settings.heartbeat.get_secret_value(), check)
