"""Steps as Prefect tasks, on Dask where the settings name a cluster."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from prefect import Task, get_client, get_run_logger, runtime
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import ObjectNotFound
from prefect.futures import PrefectFuture, as_completed

from firesift.core.settings import Settings
from firesift.flows.orchestration.journal import FinishedStep
from firesift.flows.tasks import IncompleteError, P, T, Tasks

# Enough to keep a cluster busy, without holding every partition's rows at once.
_SUBMITTED_AT_ONCE = 64
_LAST_TASK_RUN: deque[Any] = deque(maxlen=1)


def _task(name: str, step: Callable[[], T]) -> Task[[], T]:
    # Closed over, so that Prefect neither walks nor records tables and clients.
    def call() -> T:
        _LAST_TASK_RUN.append(runtime.task_run.id)
        return step()

    kind = name.split()[0]
    return Task(call, name=kind, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)


class PrefectTasks(Tasks):
    """Runs each step as a Prefect task. Steps retry their own requests, so tasks don't."""

    def __init__(self, settings: Settings) -> None:
        self._dask = settings.dask

    def run(self, name: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return _task(name, lambda: step(*args, **kwargs))()

    def distribute(self, steps: Iterable[tuple[str, Callable[[], T]]]) -> Iterator[T]:
        if not self._dask:
            yield from super().distribute(steps)
            return
        with ExitStack() as stack:
            runner = None
            running: list[PrefectFuture[T]] = []
            for name, step in steps:
                runner = runner or stack.enter_context(_dask_runner(self._dask))
                running.append(runner.submit(_task(name, step), parameters={}))
                if len(running) == _SUBMITTED_AT_ONCE:
                    finished = next(as_completed(running))
                    running.remove(finished)
                    yield _result(finished)
            for finished in as_completed(running):
                yield _result(finished)

    def replay(self, steps: Iterable[FinishedStep]) -> None:
        """Show steps that have already run as tasks that end as they did."""
        for step in steps:
            with suppress(Exception):  # the job has dealt with the error
                self.run(step.name, partial(_end_as, step))


def wait_until_recorded(seconds: float) -> None:
    """A server writes tasks down in order, a moment after they end, and not once it is stopped."""
    deadline = time.monotonic() + seconds
    with get_client(sync_client=True) as client:
        while _LAST_TASK_RUN and time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                state = client.read_task_run(_LAST_TASK_RUN[0]).state
                if state and state.is_final():
                    return
            time.sleep(0.05)


def _end_as(step: FinishedStep) -> None:
    get_run_logger().info("It ran before Prefect started, in %.1f s.", step.seconds)
    if step.error:
        raise step.error


def _dask_runner(address: str) -> Any:
    from prefect_dask.task_runners import DaskTaskRunner  # slow to load

    if address == "local":
        return DaskTaskRunner(cluster_kwargs={"dashboard_address": None, "silence_logs": 50})
    return DaskTaskRunner(address=address)


def _result(future: PrefectFuture[T]) -> T:
    try:
        return future.result()
    except IncompleteError as error:
        partial_result: T = error.result
        return partial_result
