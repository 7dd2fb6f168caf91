"""Find the user's Prefect server, or run one on the workspace's own database."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from firesift.core.errors import ServiceError
from firesift.storage.workspace import Workspace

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
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
}
# A server that lives for one command runs no automations, and nobody watches its events.
_RECORDS_ONLY = {
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
}
_GREETING_SECONDS = 10
# Making the database can take a minute on two busy cores.
_START_SECONDS = 120
_STOP_SECONDS = 10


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


def configured_address() -> str | None:
    """The server that the user's variables, profile or `prefect.toml` name."""
    _set_defaults(NO_TELEMETRY)
    with warnings.catch_warnings(action="ignore"):  # of a home folder that can't be written
        from prefect.settings import get_current_settings

    return get_current_settings().api.url


def greet_server() -> str:
    """Raise unless the configured server answers, and takes the user's key or password."""
    import httpx
    from prefect import get_client
    from prefect.settings import temporary_settings

    try:
        with temporary_settings({"client.max_retries": 0}):
            client = get_client(sync_client=True, httpx_settings={"timeout": _GREETING_SECONDS})
            with client:
                reply = client.hello()  # unlike `health`, this needs the password
    except httpx.HTTPStatusError as error:
        raise ServiceError(f"Prefect's server answers HTTP {error.response.status_code}") from None
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, ValueError):
        raise ServiceError("Prefect's server doesn't answer") from None
    if reply.content.lstrip().startswith(b"<"):  # its web page, at any path outside the API
        raise ServiceError("Prefect's server answers with a page, and not from its API")
    return "the server answers"


def _database_variables(home: Path) -> dict[str, str]:
    return {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{home / 'prefect.db'}",
        # firesift uses no blocks, and registering them is most of a new database's cost.
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    }


@contextmanager
def _pointed_at(address: str) -> Iterator[None]:
    from prefect.settings import temporary_settings

    # A key that is meant for another server is not sent to this one.
    with temporary_settings({"api.url": address, "api.key": None}):
        yield


def prepare_for_command(workspace: Workspace) -> None:
    """Call it before anything imports Prefect."""
    _set_defaults(NO_TELEMETRY | _QUIET | _RECORDS_ONLY)
    os.environ.update(_database_variables(workspace.local_folder("prefect")))


@contextmanager
def prefect_session(workspace: Workspace, use_configured: bool = True) -> Iterator[bool]:
    """Send this block's flows to the user's server, or else to the workspace's own database.

    It yields True for the second.
    """
    home = workspace.local_folder("prefect")
    prepare_for_command(workspace)
    if use_configured and _configured_server_answers():
        yield False
    else:
        with _server_in_this_process(home):
            yield True


def _configured_server_answers() -> bool:
    if not configured_address():
        return False
    try:
        greet_server()
    except ServiceError as error:
        _log.warning("%s, so this run is kept in the workspace.", error)
        return False
    return True


@contextmanager
def _server_in_this_process(home: Path) -> Iterator[None]:
    """Prefect's own temporary server is a second process: slower, and left behind by a kill."""
    import uvicorn
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.server.api.server import create_app

    from firesift.flows.orchestration.prefect_tasks import wait_until_recorded

    logging.getLogger("uvicorn").disabled = logging.getLogger("uvicorn.error").disabled = True
    server = uvicorn.Server(uvicorn.Config(create_app(ephemeral=True), log_config=None))
    # asyncio sends small replies at once only on a socket that names TCP as its protocol.
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        try:
            home.mkdir(parents=True, exist_ok=True)
            with FileLock(home / "start.lock", timeout=_START_SECONDS):  # one migration at a time
                thread.start()
                deadline = time.monotonic() + _START_SECONDS
                while thread.is_alive() and not server.started and time.monotonic() < deadline:
                    time.sleep(0.02)
        except OSError as error:
            raise ServiceError(f"Prefect can't start in {home}: {error.strerror}") from None
        if not server.started:
            raise ServiceError(
                f"Prefect can't start on {home / 'prefect.db'}. If the disk has room, remove that "
                "file, which holds only the history of runs."
            )
        with _pointed_at(f"http://127.0.0.1:{listener.getsockname()[1]}/api"):
            try:
                yield
            finally:
                APILogWorker.drain_all(_STOP_SECONDS)
                EventsWorker.drain_all(_STOP_SECONDS)
                wait_until_recorded(_STOP_SECONDS)
                server.should_exit = True
                thread.join(_STOP_SECONDS)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def lasting_server(workspace: Workspace, port: int) -> Iterator[str]:
    """Yield the user's server, or else run one with a UI on the workspace's database."""
    configured = configured_address()
    if configured:
        greet_server()
        yield configured
        return
    if _is_listening(port):
        raise ServiceError(f"Port {port} is in use. Give --port, or set PREFECT_API_URL.")
    address = f"http://127.0.0.1:{port}/api"
    home = workspace.local_folder("prefect")
    home.mkdir(parents=True, exist_ok=True)
    variables = _database_variables(home) | {"PREFECT_API_URL": address, "PREFECT_HOME": str(home)}
    command = [sys.executable, "-m", "prefect", "server", "start"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with (
        (home / "server.log").open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | variables) as server,
    ):
        try:
            while not _is_listening(port):
                if server.poll() is not None:
                    raise ServiceError(f"Prefect's server stopped. See {log.name}")
                time.sleep(0.5)
            with _pointed_at(address):
                yield address
        finally:
            server.terminate()
