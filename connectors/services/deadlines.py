"""Downloads that end by a deadline, as `time.time()` gives it, whatever the service does."""

import math
import time
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from firesift.core.settings import Settings

T = TypeVar("T")
# Requests time out just after the deadline, so that one which is cut short is no failure.
_GRACE_SECONDS = 1


def seconds_left(deadline: float) -> float:
    return max(deadline - time.time(), 0)


def with_time_left(settings: Settings, deadline: float) -> Settings:
    """The settings, with no longer a time-out and no more attempts than the deadline allows."""
    seconds = seconds_left(deadline) + _GRACE_SECONDS
    if seconds >= settings.attempts * settings.timeout_seconds:
        return settings
    timeout = min(settings.timeout_seconds, seconds)
    attempts = math.ceil(seconds / timeout)
    return settings.model_copy(update={"timeout_seconds": timeout, "attempts": attempts})


def finished_by(deadline: float, jobs: Sequence[Callable[[], T]], threads: int = 1) -> list[T]:
    """The results of the jobs that finish in time, in order. The others are left behind."""
    if not jobs or not seconds_left(deadline):
        return []
    if len(jobs) == 1 and not math.isfinite(deadline):  # on this thread, its logs reach Prefect
        return [jobs[0]()]
    # Unlike an executor's, this pool's threads hold up neither its block nor the process's exit.
    with ThreadPool(min(threads, len(jobs))) as pool:
        started = [pool.apply_async(job) for job in jobs]
        results = []
        for each in started:
            each.wait(seconds_left(deadline) if math.isfinite(deadline) else None)
            if each.ready():
                results.append(each.get())
        return results
