"""HTTP for every service: time-outs, one layer of retries, and no secret in any message."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import requests
from pydantic import SecretStr
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from firesift.connectors.files.tables import excerpt
from firesift.connectors.services.background import in_background
from firesift.core.errors import ServiceError, TransientError
from firesift.core.settings import Settings

# urllib3 logs whole addresses, and a key can be part of one.
for _logger in ("urllib3.connectionpool", "urllib3.connection", "urllib3.poolmanager"):
    logging.getLogger(_logger).setLevel(logging.ERROR)

_CONNECT_SECONDS = 20
# A whole reply may take this many times as long as a service may stay silent.
_TIMEOUTS_PER_REPLY = 5
_LONGEST_PAUSE_SECONDS = 120
_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
T = TypeVar("T")


@dataclass(frozen=True)
class Reply:
    """An HTTP response. `what` names the request in messages, in place of its address."""

    what: str
    status: int
    content: bytes
    retry_after: str
    headers: Mapping[str, str] = field(default_factory=dict)

    def error(self) -> ServiceError:
        start = excerpt(self.content[:400].decode(errors="replace"))
        message = f"{self.what}: HTTP {self.status}, {start}"
        if self.status in _TRANSIENT_STATUSES:
            pause_seconds = int(self.retry_after) if self.retry_after.isdigit() else 0
            return TransientError(message, pause_seconds)
        return ServiceError(message)

    def body(self) -> bytes:
        if self.status != 200:
            raise self.error()
        return self.content


class Http:
    def __init__(self, settings: Settings, secret: SecretStr | None = None) -> None:
        self._settings = settings
        self._secret = secret
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "firesift"

    def fetch(self, what: str, url: str, read: Callable[[Reply], T], **request: Any) -> T:
        """Send a request and `read` its reply, again if either raises a `TransientError`.

        `what` stands for the address in messages.
        """
        return self.retrying(lambda: read(self.send(what, url, **request)))

    def retrying(self, attempt: Callable[[], T]) -> T:
        return Retrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_attempt(self._settings.attempts),
            wait=self._pause,
            reraise=True,
        )(attempt)

    def _pause(self, state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        asked = error.pause_seconds if isinstance(error, TransientError) else 0
        doubled = self._settings.retry_seconds * 2.0 ** (state.attempt_number - 1)
        return min(max(asked, doubled), _LONGEST_PAUSE_SECONDS)

    def send(self, what: str, url: str, kilobytes: int | None = None, **request: Any) -> Reply:
        """Send one request, with no retry. With `kilobytes`, read only that much of the reply."""
        self._settings.refuse_if_offline(url)
        seconds = _TIMEOUTS_PER_REPLY * self._settings.timeout_seconds
        try:
            return in_background(partial(self._send, what, url, kilobytes, request)).result(seconds)
        except TimeoutError:
            # Not transient: a retry would hold the run for as long again.
            raise ServiceError(f"{what}: the reply was not whole after {seconds:g} s") from None

    def _send(self, what: str, url: str, kilobytes: int | None, request: dict[str, Any]) -> Reply:
        timeout = self._settings.timeout_seconds
        kind: type[ServiceError] = TransientError
        try:
            with self._session.request(
                "POST" if "json" in request else "GET",
                url,
                timeout=(min(_CONNECT_SECONDS, timeout), timeout),
                stream=kilobytes is not None,
                **request,
            ) as response:
                content = (
                    b"".join(islice(response.iter_content(1024), kilobytes))
                    if kilobytes
                    else response.content
                )
        except requests.Timeout:
            cause = "no answer in time"
        except requests.exceptions.SSLError:
            cause = "its certificate could not be verified"
        except ValueError:  # from requests, urllib3 or http.client, before anything is sent
            kind, cause = ServiceError, "its address or key is malformed"
        except requests.RequestException as error:
            cause = f"the connection failed or was cut ({type(error).__name__})"
        else:
            if self._secret:  # an error page may quote the address
                content = content.replace(self._secret.get_secret_value().encode(), b"[key]")
            return Reply(
                what,
                response.status_code,
                content,
                response.headers.get("Retry-After", ""),
                response.headers,
            )
        # Raised out here, so that the library's error, which holds the address, isn't chained.
        raise kind(f"{what}: {cause}")
