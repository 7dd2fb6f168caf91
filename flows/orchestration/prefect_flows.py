"""The Prefect flows. Their parameters name a workspace and hold no secret."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from prefect import Flow, Task, flow
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, as_completed

from firesift.core.settings import Settings
from firesift.flows.backfill import PARTS, Backfilled, choose, run_backfill
from firesift.flows.night import Night, run_night
from firesift.flows.orchestration.tasks import P, T, Tasks
from firesift.models.card import Recipe
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.flows.train import Trained

# Enough to keep a cluster busy, without holding every partition's rows at once.
_SUBMITTED_AT_ONCE = 64


def _task(name: str, step: Callable[[], T]) -> Task[[], T]:
    # Closed over, so that Prefect neither walks nor records tables and clients.
    def call() -> T:
        return step()

    kind = name.split()[0]
    return Task(call, name=kind, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)


class PrefectTasks(Tasks):
    """Runs each step as a Prefect task. Steps retry their own requests, so tasks don't."""

    def __init__(self, settings: Settings) -> None:
        self._has_cluster = bool(settings.dask)

    def run(self, name: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return _task(name, lambda: step(*args, **kwargs))()

    def spread(self, steps: Iterable[tuple[str, Callable[[], T]]]) -> Iterator[T]:
        if not self._has_cluster:
            yield from super().spread(steps)
            return
        running: list[PrefectFuture[T]] = []
        for name, step in steps:
            running.append(_task(name, step).submit())
            if len(running) == _SUBMITTED_AT_ONCE:
                running.remove(first := next(as_completed(running)))
                yield first.result()
        yield from (future.result() for future in as_completed(running))


def on_cluster(chosen: Flow[P, T], settings: Settings) -> Flow[P, T]:
    """The same flow, with its raster tasks on Dask if the settings name a cluster."""
    if not settings.dask:
        return chosen
    from prefect_dask.task_runners import DaskTaskRunner  # slow to load

    local: dict[str, Any] = {"cluster_kwargs": {"dashboard_address": None, "silence_logs": 50}}
    runner: Any = DaskTaskRunner(
        **(local if settings.dask == "local" else {"address": settings.dask})
    )
    return chosen.with_options(task_runner=runner)


@flow(name="firesift-nightly", persist_result=False)
def nightly(workspace: str, region: str | None = None, as_of: datetime | None = None) -> Night:
    opened = Workspace(workspace)
    return run_night(opened, region, as_of, PrefectTasks(opened.settings))


@flow(name="firesift-backfill", persist_result=False)
def backfill(
    workspace: str,
    region: str | None = None,
    first: date | None = None,
    last: date | None = None,
    parts: tuple[str, ...] = PARTS,
    wait: bool = False,
) -> Backfilled:
    opened = Workspace(workspace)
    selection = choose(opened, region, first, last, parts)
    return run_backfill(selection, parts, wait, PrefectTasks(opened.settings))


@flow(name="firesift-train", persist_result=False)
def training(workspace: str, recipe: Recipe) -> "Trained":
    from firesift.flows.train import train  # a night shouldn't load the training libraries

    opened = Workspace(workspace)
    return train(opened, recipe, PrefectTasks(opened.settings))
