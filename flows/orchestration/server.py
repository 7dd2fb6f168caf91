"""Set Prefect up for a command. This runs before Prefect is imported, which reads it all once."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests

from firesift.core.errors import ServiceError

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


def bypass_proxy() -> None:
    # A proxy can't reach a server on this machine.
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        direct = ",".join(filter(None, (direct, "127.0.0.1", "localhost")))
        os.environ.update(no_proxy=direct, NO_PROXY=direct)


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
    bypass_proxy()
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


@contextmanager
def lasting_server(home: Path, port: int) -> Iterator[str]:
    """Yield `PREFECT_API_URL`, or else run a server on loopback that keeps its data in `home`."""
    os.environ.update(NO_TELEMETRY | dict(os.environ))
    bypass_proxy()
    if address := os.environ.get("PREFECT_API_URL"):
        if not _accepts_connections(address):
            raise ServiceError("The server at PREFECT_API_URL doesn't answer.")
        yield address
        return
    if _accepts_connections(address := f"http://127.0.0.1:{port}/api"):
        raise ServiceError(f"Port {port} is in use. Give --port, or set PREFECT_API_URL.")
    home.mkdir(parents=True, exist_ok=True)
    os.environ.update(PREFECT_API_URL=address, PREFECT_HOME=str(home))
    words = ["-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with (
        (home / "server.log").open("wb") as log,
        subprocess.Popen([sys.executable, *words], stdout=log, stderr=log) as server,
    ):
        try:
            while not _accepts_connections(address):
                if server.poll() is not None:
                    raise ServiceError(f"Prefect's server stopped. See {log.name}")
                time.sleep(0.5)
            yield address
        finally:
            server.terminate()
