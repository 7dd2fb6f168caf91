"""Planetary Computer's anonymous tokens, which its files need and which last about 45 minutes."""

import json
import threading
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from firesift.connectors.services.http import Http, Reply
from firesift.core.errors import ServiceError
from firesift.core.settings import Settings

_RENEW_BEFORE = timedelta(minutes=10)
# Kept for the process, since the service limits how often it is asked.
_tokens: dict[str, tuple[str, datetime]] = {}
_asking = threading.Lock()


def signed(settings: Settings, url: str, container: str | None = None) -> str:
    """Add a token, for `container` (`account/name`) or else for the one in an Azure address."""
    parts = urlsplit(url)
    if container is None:
        if not (parts.hostname or "").endswith(".blob.core.windows.net") or parts.query:
            return url
        container = f"{parts.netloc.partition('.')[0]}/{parts.path.split('/')[1]}"
    address = f"{settings.planetary_token_url}/{container}"
    with _asking:
        if address not in _tokens or _tokens[address][1] < datetime.now(UTC) + _RENEW_BEFORE:
            _tokens[address] = Http(settings).fetch("Planetary Computer token", address, _token)
        return f"{url}?{_tokens[address][0]}"


def _token(reply: Reply) -> tuple[str, datetime]:
    try:
        answer = json.loads(reply.body())
        return answer["token"], datetime.fromisoformat(answer["msft:expiry"]).astimezone(UTC)
    except (ValueError, LookupError, TypeError):
        raise ServiceError(f"{reply.what}: the reply holds no token") from None
