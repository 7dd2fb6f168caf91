"""Find the user's Prefect server and greet it. Prefect is slow to load, and is loaded late."""

import logging
import os
import re
import sys
import warnings
from contextlib import suppress
from pathlib import Path

from firesift.core.errors import ServiceError

_log = logging.getLogger(__name__)
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
# A command has its own progress and messages.
_QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
}
_GREETING_SECONDS = 10


def bypass_proxy() -> None:
    """A proxy can't reach a server on this machine."""
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        direct = ",".join(filter(None, (direct, "127.0.0.1", "localhost")))
        os.environ.update(no_proxy=direct, NO_PROXY=direct)


def _set_defaults(variables: dict[str, str]) -> None:
    """Prefect reads its variables once, when it is imported."""
    for name, value in variables.items():
        os.environ.setdefault(name, value)
    bypass_proxy()


def _has_settings() -> bool:
    """Whether there is any place in which Prefect would find an address."""
    home = os.path.expanduser(os.environ.get("PREFECT_HOME", "~/.prefect"))  # noqa: PTH111
    for file in (Path(home, "profiles.toml"), *map(Path, ("pyproject.toml", ".env"))):
        with suppress(OSError):
            if re.search(rb"(?i)tool\W+prefect|prefect_(api_url|profile|home)", file.read_bytes()):
                return True
    has_variable = {name.upper() for name in os.environ} & {
        "PREFECT_API_URL",
        "PREFECT_PROFILES_PATH",
    }
    return bool(has_variable) or "prefect" in sys.modules or Path("prefect.toml").exists()


def configured_address() -> str | None:
    """The server that the user's variables, profile or `prefect.toml` name."""
    _set_defaults(NO_TELEMETRY)
    if not _has_settings():  # loading them is a fifth of an hourly run
        return None
    with warnings.catch_warnings(action="ignore"):  # of a home folder that can't be written
        from prefect.settings import get_current_settings

    return get_current_settings().api.url


def greet_server(seconds: float = _GREETING_SECONDS) -> str:
    """Raise unless the configured server answers, and takes the user's key or password."""
    import httpx
    from prefect import get_client
    from prefect.settings import temporary_settings

    try:
        with temporary_settings({"client.max_retries": 0}):
            client = get_client(sync_client=True, httpx_settings={"timeout": seconds})
            with client:
                reply = client.hello()  # unlike `health`, this needs the password
    except httpx.HTTPStatusError as error:
        raise ServiceError(f"Prefect's server answers HTTP {error.response.status_code}") from None
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, ValueError):
        raise ServiceError("Prefect's server doesn't answer") from None
    if reply.content.lstrip().startswith(b"<"):  # its web page, at any path outside the API
        raise ServiceError("Prefect's server answers with a page, and not from its API")
    return "the server answers"


def prepare_for_command() -> None:
    """Call it before anything imports Prefect."""
    _set_defaults(NO_TELEMETRY | _QUIET)


def configured_server_answers() -> bool:
    if not configured_address():
        return False
    try:
        greet_server()
    except ServiceError as error:
        _log.warning("%s, so this run goes without it.", error)
        return False
    return True
