"""Send messages through Apprise, post GeoJSON, call the heartbeat. Addresses hold secrets."""

import logging
import re
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from http.client import responses
from mimetypes import guess_type
from typing import Any

from firesift.connectors.services.background import in_background
from firesift.connectors.services.http import Http, Reply
from firesift.core.alerts import Severity
from firesift.core.errors import ServiceError
from firesift.core.settings import Settings

# Its log can quote an address. Each call's own result still gets the lines.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)
_PATIENCE_SECONDS = 30
# Apprise loads its services on first use, which two threads must not do at once.
_loading = threading.Lock()
_APPRISE_TYPES = {"info": "info", "warning": "warning", "critical": "failure"}
# What Apprise's services call their lists of targets.
_TARGET_LISTS = (
    *("targets", "topics", "channels", "rooms", "users", "groups", "devices", "phone"),
    *("target_phones", "target_groups", "target_contacts"),
)
_SMS_LENGTH = 160
# These also go to phone numbers, but not as SMS.
_MESSENGERS = re.compile("(?i)wha|waha|evolution|signal|viber|threema|gupshup|callme")
# In bytes. Apprise gives ntfy more than its server takes, and nobody reads more than the second.
_NTFY_LENGTH, _LONGEST = 4096, 12_000
# Apprise's types set no priority on these.
_PRIORITIES: dict[str, Mapping[Severity, object]] = {
    "NotifyNtfy": {"info": "default", "warning": "high", "critical": "max"},
    "NotifyPushover": {"info": 0, "warning": 0, "critical": 1},
    "NotifyGotify": {"info": 5, "warning": 8, "critical": 10},
}
# These show text as it is, or Apprise escapes it for them.
_LITERAL_SCHEMES = ("mailto", "json", "xml", "form")
# Chat services read mentions, links and markup even in plain text, and share no way to escape
# them. So the signs give way to ones that look alike.
_LOOK_ALIKES = str.maketrans("@<>[]*`~|", "＠‹›［］∗'∼¦")  # noqa: RUF001
# In an SMS, these count twice or shorten the whole message to 70 characters.
_SMS_SIGNS = str.maketrans("[]{}|~^\\`", "()()/-'/'")
# What Apprise's log says, and our own words for it.
_CAUSES = {
    "Connection refused": "the connection was refused",
    "not known|name resolution|getaddrinfo": "its host name is unknown",
    "CERTIFICATE_VERIFY_FAILED": "its certificate could not be verified",
    "SSL|STARTTLS": "the encrypted connection failed",
    "timed out": "no answer in time",
    "[Cc]onnection": "the connection failed",
}


class UnconfirmedError(ServiceError):
    """A message got no answer, and may have arrived all the same."""


class RefusedError(ServiceError):
    """A service refused this message, and may take a smaller one."""


def patience_seconds(settings: Settings) -> float:
    """How long a run waits for an alert address, or the heartbeat, that doesn't finish."""
    return min(_PATIENCE_SECONDS, settings.timeout_seconds)


class Channel:
    """One mailbox, phone, topic or chat. A message reaches it whole or not at all."""

    def __init__(self, address: str, service: Any, target: object = None) -> None:
        self._service = service
        self._is_literal = address.lower().startswith(_LITERAL_SCHEMES)
        kind = type(service).__name__
        self._priorities = {} if "priority=" in address else _PRIORITIES.get(kind, {})
        # A target stays itself when its address gains other targets or options.
        self.identity = f"{service.url_id() or address} {target}" if target else address
        # Enough to tell it from the address's other targets.
        self.hint = _hint(target)
        has_phones = "target_phone" in service.template_tokens and not _MESSENGERS.search(kind)
        self.is_sms = has_phones or service.body_maxlen <= _SMS_LENGTH
        limit = _NTFY_LENGTH if kind == "NotifyNtfy" else _LONGEST
        # For the title and the body together, in bytes.
        self.length: int = min(service.body_maxlen, _SMS_LENGTH if self.is_sms else limit)
        self.takes_files = bool(service.attachment_support) and not self.is_sms

    def spelt(self, text: str) -> str:
        """The text as it is sent, in which no service finds a mention, a hidden link or markup."""
        if self.is_sms:
            from anyascii import anyascii

            return anyascii(text).translate(_SMS_SIGNS)
        return text if self._is_literal else text.translate(_LOOK_ALIKES)

    def send(
        self, title: str, body: str, severity: Severity, files: Mapping[str, bytes], seconds: float
    ) -> None:
        """It raises a `ServiceError` with the cause, unless the service takes the message."""
        import apprise
        from apprise.attachment.memory import AttachMemory

        if self._priorities:
            self._service.priority = self._priorities[severity]
        # Our own limit comes first, since Apprise's would pass for a refusal.
        self._service.socket_read_timeout = seconds + 1
        attached: Any = [
            AttachMemory(data, name, guess_type(name)[0]) for name, data in files.items()
        ]
        sending = in_background(
            partial(
                apprise.Apprise(self._service, asset=_asset()).notify,
                self.spelt(body),
                self.spelt(title),
                notify_type=apprise.NotifyType(_APPRISE_TYPES[severity]),
                body_format=apprise.NotifyFormat.TEXT,
                attach=attached or None,
                log_level=logging.DEBUG,
            )
        )
        try:
            result = sending.result(seconds)
        except TimeoutError:
            raise UnconfirmedError("no answer in time") from None
        with result:
            if not result:
                raise _error(entry.message for entry in result.logs())


def channels(address: str) -> list[Channel]:
    """Each target of an address, or none if Apprise can't use it. Nothing is sent."""
    whole = _service(address)
    if whole is None:
        return []
    lists = {name: getattr(whole, name, None) for name in _TARGET_LISTS}
    targets = {name: each for name, each in lists.items() if isinstance(each, list) and each}
    if is_mail := type(whole).__name__ == "NotifyEmail":  # a copy can fail on its own too
        copies = [(False, mailbox) for mailbox in sorted(whole.cc | whole.bcc)]
        targets = {"targets": list(dict.fromkeys([*whole.targets, *copies]))}
    found = []
    for name, listed in targets.items():
        for target in listed:
            service = _service(address)
            for other in targets:
                setattr(service, other, [target] if other == name else [])
            if is_mail:
                service.cc, service.bcc = set(), set()
            found.append(Channel(address, service, target))
    return found or [Channel(address, whole)]


def _asset() -> Any:
    import apprise

    # With either of these it sends from a pool of threads, which holds up the process's exit.
    return apprise.AppriseAsset(async_mode=False, service_timeout=0)


def _service(address: str) -> Any:
    with _loading:
        import apprise  # slow to load

        return apprise.Apprise.instantiate(address, asset=_asset())


def _hint(target: object) -> str:
    parts = target if isinstance(target, tuple) else [target]
    text = max((str(part) for part in parts if part), key=len, default="")
    name, at, host = text.rpartition("@")
    if name:
        return f"{name[:3]}…{at}{host}"
    return f"…{text[-3:]}" if text[-3:].isdigit() else f"{text[:3]}…"


def _error(log: Iterable[str]) -> ServiceError:
    """Only a status, or words of our own, are taken from the log."""
    text = "\n".join(line for line in log if re.match("Fail|Socket|SMTP|.*[Ee]rror", line))
    if found := re.search(r"\(([45]\d\d), b['\"]", text):
        if f": ({found[1]}" in text.replace("Exception: (", ""):
            return ServiceError(f"the mail server refused the mailbox, with code {found[1]}")
        return RefusedError(f"the mail server answered with code {found[1]}")
    if found := re.search(r"error=([1-5]\d\d)", text):
        return _status_error(int(found[1]))
    if re.search("aborted|reset by peer|unexpectedly closed", text):
        return UnconfirmedError("the connection was cut")
    causes = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, text))
    return next(map(ServiceError, causes), RefusedError("the service refused it"))


def _status_error(status: int) -> ServiceError:
    kind = RefusedError if status in (400, 403, 409, 413, 422, 500) else ServiceError
    return kind(f"it answered HTTP {status} {responses.get(status, '')}".strip())


def post_geojson(settings: Settings, address: str, geojson: object, seconds: float) -> None:
    """It raises a `ServiceError` with the cause, unless the address takes the post."""
    posting = in_background(
        partial(
            Http(settings).send,
            "the post",
            address,
            json=geojson,
            headers={"Content-Type": "application/geo+json"},
            allow_redirects=False,  # a redirect would turn it into a GET, and seem to succeed
        )
    )
    try:
        status = posting.result(seconds).status
    except TimeoutError:
        raise UnconfirmedError("no answer in time") from None
    except ServiceError as error:
        raise UnconfirmedError(str(error).removeprefix("the post: ")) from None
    if not 200 <= status < 300:
        raise _status_error(status)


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
