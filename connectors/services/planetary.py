"""Planetary Computer's anonymous tokens, which its files need and which last about 45 minutes."""

# The `planetary_computer` package is not used: its token request has no time-out, and it takes the
# address from a process-wide variable, not from a workspace's settings.

import json
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from firesift.connectors.services.http import Http, Reply
from firesift.core.errors import ServiceError
from firesift.core.settings import Settings

_RENEW_BEFORE = timedelta(minutes=10)


@dataclass(frozen=True)
class _Token:
    query: str
    expires_at: datetime


# Cached for the life of the process, since the service limits how often it is asked.
_tokens: dict[str, _Token] = {}
_tokens_lock = threading.Lock()


def signed(settings: Settings, url: str, container: str | None = None) -> str:
    """Add a token, for `container` (`account/name`) or else for the one in an Azure address."""
    parts = urlsplit(url)
    is_on_azure = (parts.hostname or "").endswith(".blob.core.windows.net")
    if not is_on_azure and settings.is_off_limits("planetary_token_url"):
        return url  # a mirror of the user's own needs no token
    if container is None:
        if not is_on_azure or parts.query:
            return url
        container = f"{parts.netloc.partition('.')[0]}/{parts.path.split('/')[1]}"
    address = f"{settings.planetary_token_url}/{container}"
    with _tokens_lock:
        token = _tokens.get(address)
        if token is None or token.expires_at < datetime.now(UTC) + _RENEW_BEFORE:
            token = Http(settings).fetch("Planetary Computer token", address, _read_token)
            _tokens[address] = token
    return f"{url}?{token.query}"


def _read_token(reply: Reply) -> _Token:
    try:
        answer = json.loads(reply.body())
        expires_at = datetime.fromisoformat(answer["msft:expiry"]).astimezone(UTC)
        return _Token(answer["token"], expires_at)
    except (ValueError, LookupError, TypeError):
        raise ServiceError(f"{reply.what}: the reply holds no token") from None
