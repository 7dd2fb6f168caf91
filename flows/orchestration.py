"""The Prefect flows. Their parameters name a workspace and hold no secret."""

from collections.abc import Callable
from datetime import datetime

from prefect import Task, flow
from prefect.cache_policies import NO_CACHE

from firesift.flows.night import Night, run_night
from firesift.flows.tasks import P, T, Tasks
from firesift.storage.workspace import Workspace


class PrefectTasks(Tasks):
    """Runs each step as a Prefect task. Steps retry their own requests, so tasks don't."""

    def run(self, name: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        # Closed over, so that Prefect neither walks nor records tables and clients.
        def call() -> T:
            return step(*args, **kwargs)

        task = Task(call, name=name.split()[0], task_run_name=name, cache_policy=NO_CACHE)
        return task.with_options(persist_result=False)()


@flow(name="firesift-nightly", persist_result=False)
def nightly(workspace: str, region: str | None = None, as_of: datetime | None = None) -> Night:
    return run_night(Workspace(workspace), region, as_of, PrefectTasks())
