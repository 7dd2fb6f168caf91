"""Set Prefect up for a command. This runs before Prefect is imported, which reads it all once."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import requests

_log = logging.getLogger(__name__)
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
_QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "firesift",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
}
_TEMPORARY_SERVER = {
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    # On two busy cores it can take a minute to start, and Prefect waits for 20 seconds.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
}


def _accepts_connections(address: str) -> bool:
    try:
        requests.get(f"{address.rstrip('/')}/health", timeout=20)
    except requests.RequestException as error:
        return isinstance(error, requests.exceptions.SSLError)  # Prefect has its own trust settings
    return True


@contextmanager
def prefect_session() -> Iterator[None]:
    """Use the server at `PREFECT_API_URL`, or else a temporary one that leaves nothing behind."""
    os.environ.update(NO_TELEMETRY | _QUIET | dict(os.environ))
    # A proxy can't reach a server on this machine.
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        direct = ",".join(filter(None, (direct, "127.0.0.1", "localhost")))
        os.environ.update(no_proxy=direct, NO_PROXY=direct)
    if (address := os.environ.pop("PREFECT_API_URL", "")) and _accepts_connections(address):
        os.environ["PREFECT_API_URL"] = address
        yield
        return
    if address:
        _log.warning("The server at PREFECT_API_URL doesn't answer, so this run uses its own.")
    with tempfile.TemporaryDirectory(
        prefix="firesift-prefect-", ignore_cleanup_errors=True
    ) as home:
        os.environ.update(_TEMPORARY_SERVER, PREFECT_HOME=home)
        yield
