"""Find the user's Prefect server, or run one on the workspace's own database."""

import logging
import os
import socket
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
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
}
_GREETING_SECONDS = 10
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


def _has_settings() -> bool:
    """Whether there is any place in which Prefect would find an address."""
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect"))
    files = os.path.expanduser(home / "profiles.toml"), "prefect.toml", "pyproject.toml", ".env"  # noqa: PTH111
    names = {name.upper() for name in os.environ}
    has_variable = bool(names & {"PREFECT_API_URL", "PREFECT_PROFILES_PATH"})
    return has_variable or "prefect" in sys.modules or any(map(os.path.exists, files))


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


@contextmanager
def _pointed_at(address: str) -> Iterator[None]:
    from prefect.settings import temporary_settings

    # A key that is meant for another server is not sent to this one.
    with temporary_settings({"api.url": address, "api.key": None}):
        yield


def prepare_for_command() -> None:
    """Call it before anything imports Prefect."""
    _set_defaults(NO_TELEMETRY | _QUIET)


@contextmanager
def prefect_session(workspace: Workspace, use_configured: bool = True) -> Iterator[None]:
    """Send this block's flows to the user's server, or else to the workspace's own database."""
    prepare_for_command()
    if use_configured and _configured_server_answers():
        yield
        return
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with _own_server(workspace, port, "--no-ui"):
        from firesift.flows.orchestration.prefect_tasks import wait_until_recorded

        try:
            yield
        finally:
            for handler in logging.getLogger("prefect.flow_runs").handlers:
                handler.flush()
            wait_until_recorded(_STOP_SECONDS)


def _configured_server_answers() -> bool:
    if not configured_address():
        return False
    try:
        greet_server()
    except ServiceError as error:
        _log.warning("%s, so this run is kept in the workspace.", error)
        return False
    return True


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
    with _own_server(workspace, port) as address:
        yield address


@contextmanager
def _own_server(workspace: Workspace, port: int, *options: str) -> Iterator[str]:
    home, address = workspace.local_folder("prefect"), f"http://127.0.0.1:{port}/api"
    days = workspace.settings.keep_runs_days
    variables = {
        "PREFECT_API_URL": address,
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{home / 'prefect.db'}",
        # firesift uses no blocks, and registering them is most of a new database's cost.
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        # Prefect rounds it down, and with 0 it never rests.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": f"P{days}D",
    }
    command = [sys.executable, "-P", "-m", f"{__package__}.child_server"]
    command += ["server", "start", "--host", "127.0.0.1", "--port", str(port), *options]
    with ExitStack() as stack:
        try:
            home.mkdir(parents=True, exist_ok=True)
            with FileLock(home / "start.lock"):  # one migration of the database at a time
                log = stack.enter_context((home / "server.log").open("wb"))
                server = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    env=os.environ | variables,
                )
                stack.enter_context(server)
                import_module("prefect.flows")  # slow, and so it is loaded meanwhile
                while not _is_listening(port) and server.poll() is None:
                    time.sleep(0.1)
        except OSError as error:
            raise ServiceError(f"Prefect can't start in {home}: {error.strerror}") from None
        if server.poll() is not None:
            raise ServiceError(
                f"Prefect's server stopped. See {log.name}. If the disk has room, remove "
                f"{home / 'prefect.db'}, which holds only the history of runs."
            )
        with _pointed_at(address):
            yield address
