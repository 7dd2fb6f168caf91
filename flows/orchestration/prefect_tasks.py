"""Steps as Prefect tasks, on Dask where the settings name a cluster."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any

from prefect import Task, get_client, runtime
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import ObjectNotFound
from prefect.futures import PrefectFuture, as_completed

from firesift.core.settings import Settings
from firesift.flows.tasks import RETRIES, IncompleteError, P, T, Tasks, may_pass

# Enough to keep a cluster busy, without holding every partition's rows at once.
_SUBMITTED_AT_ONCE = 64
# Before Python 3.11.9, the stack sampling of Dask's profiler can freeze a worker for good.
WITHOUT_PROFILER = {"distributed.worker.profile.enabled": False}
_LAST_TASK_RUN: deque[Any] = deque(maxlen=1)


def _task(name: str, step: Callable[[], T], **options: Any) -> Task[[], T]:
    # Closed over, so that Prefect neither walks nor records tables and clients.
    def call() -> T:
        try:
            return step()
        finally:
            _LAST_TASK_RUN.append(runtime.task_run.id)

    kind = name.split()[0]
    return Task(
        call, name=kind, task_run_name=name, cache_policy=NO_CACHE, persist_result=False, **options
    )


def _run_whatever_prefect_does(name: str, step: Callable[[], T], **options: Any) -> T:
    """Give the step's own result or error. If Prefect fails to start it, it is called plainly."""
    attempts: list[Future[T]] = []

    def attempt() -> T:
        attempts.append(Future())
        try:
            attempts[-1].set_result(step())
        except Exception as error:
            attempts[-1].set_exception(error)
        return attempts[-1].result()

    with suppress(Exception):
        _task(name, attempt, **options)()
    return attempts[-1].result(timeout=0) if attempts else step()


class PrefectTasks(Tasks):
    """Runs each step as a Prefect task."""

    def __init__(self, settings: Settings) -> None:
        self._dask = settings.dask

    def run(self, name: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return _run_whatever_prefect_does(name, lambda: step(*args, **kwargs))

    def run_with_retries(self, name: str, step: Callable[[], None], pause_seconds: float) -> None:
        _run_whatever_prefect_does(
            name,
            step,
            retries=RETRIES,
            retry_delay_seconds=pause_seconds,
            retry_condition_fn=lambda task, run, state: may_pass(state.data),
        )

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


def _dask_runner(address: str) -> Any:
    import dask  # these are slow to load
    from prefect_dask.task_runners import DaskTaskRunner

    if address == "local":
        dask.config.set(WITHOUT_PROFILER)
        return DaskTaskRunner(cluster_kwargs={"dashboard_address": None, "silence_logs": 50})
    return DaskTaskRunner(address=address)


def _result(future: PrefectFuture[T]) -> T:
    try:
        return future.result()
    except IncompleteError as error:
        partial_result: T = error.result
        return partial_result
