"""Run a command's job in a Prefect flow if it has work and a server, and else plainly."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any, TypeVar

from firesift.connectors.services.prefect_server import (
    configured_server_answers,
    prepare_for_command,
)
from firesift.flows.orchestration.server import temporary_server
from firesift.flows.tasks import P, Tasks
from firesift.storage.workspace import Workspace

T = TypeVar("T")


class _FlowWanted(BaseException):
    """It is no `Exception`, so that no job takes it for the failure of a step."""


class _PlainUnlessServed(Tasks):
    """A job shows that it has work by its first step. Until then, Prefect is not even loaded."""

    def __init__(self, needs_server: bool) -> None:
        self._needs_server = needs_server

    @cached_property
    def has_server(self) -> bool:
        return configured_server_answers()

    def run(self, name: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        if self.has_server or self._needs_server:
            raise _FlowWanted
        return step(*args, **kwargs)


def run_job(
    workspace: Workspace,
    plainly: Callable[[Tasks], T],
    as_flow: Callable[[Any], T],
    needs_server: bool = False,
) -> T:
    """`as_flow` is given the module of flows, and starts the job afresh.

    A job that `needs_server`, as one on Dask does, gets a temporary one if there is no other.
    """
    prepare_for_command()
    tasks = _PlainUnlessServed(needs_server)
    with suppress(_FlowWanted):
        return plainly(tasks)
    with nullcontext() if tasks.has_server else temporary_server(workspace):
        from firesift.flows.orchestration import prefect_flows

        return as_flow(prefect_flows)
