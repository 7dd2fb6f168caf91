"""Run a Prefect server on the workspace's own database."""

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from filelock import FileLock

from firesift.connectors.services.prefect_server import (
    configured_address,
    greet_server,
    prepare_for_command,
)
from firesift.core.errors import ServiceError
from firesift.storage.workspace import Workspace

_STOP_SECONDS = 10


@contextmanager
def _pointed_at(address: str) -> Iterator[None]:
    from prefect.settings import temporary_settings

    # A key that is meant for another server is not sent to this one.
    with temporary_settings({"api.url": address, "api.key": None}):
        yield


@contextmanager
def temporary_server(workspace: Workspace) -> Iterator[None]:
    """Send this block's flows to the workspace's own database."""
    prepare_for_command()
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
