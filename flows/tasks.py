"""How a job's steps are run. Steps are plain functions, so they work with or without Prefect."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ParamSpec, TypeVar

from firesift.core.errors import BusyError, ServiceError, TransientError, WorkspaceError

P = ParamSpec("P")
T = TypeVar("T")
RETRIES = 2


class IncompleteError(ServiceError):
    """A step or a job failed in part. `result` is what it did achieve."""

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message, result)  # both, so that it can be pickled
        self.message = message
        self.result = result

    def __str__(self) -> str:
        return self.message


def may_pass(error: BaseException | None) -> bool:
    """A fault of the disk or the object store. Requests to services have their own retries."""
    return isinstance(error, OSError | WorkspaceError) and not isinstance(error, BusyError)


class Tasks:
    """Runs each step at once, in this process."""

    def run(self, name: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return step(*args, **kwargs)

    def run_with_retries(self, name: str, step: Callable[[], None], pause_seconds: float) -> None:
        """For a step that is safe to repeat. It is tried again after a fault that may pass."""
        from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_fixed

        retrying = Retrying(
            retry=retry_if_exception(may_pass),
            stop=stop_after_attempt(1 + RETRIES),
            wait=wait_fixed(pause_seconds),
            reraise=True,
        )
        retrying(step)

    def distribute(self, steps: Iterable[tuple[str, Callable[[], T]]]) -> Iterator[T]:
        """Run named steps that may go to other machines, and yield their results as they come.

        A step that raises `IncompleteError` is a failed task, and still gives its result.
        """
        for name, step in steps:
            try:
                yield self.run(name, step)
            except IncompleteError as error:
                yield error.result


@dataclass
class Progress:
    """What became of one source's partitions, and when to stop asking it."""

    failures_in_a_row: int
    # As `time.time()` gives it.
    deadline: float = float("inf")
    wait_for_quota: bool = False
    new: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    resume_at: datetime | None = None
    # The parts of a service that have kept failing, and are not asked again.
    given_up: set[str] = field(default_factory=set)
    _failure_streak: int = 0

    def record(self, new: int, errors: Sequence[ServiceError] = ()) -> None:
        """Only an outage counts towards stopping: one bad file must not hold up other months."""
        self.new += new
        self.failures += [str(error) for error in errors]
        if not new and any(isinstance(error, TransientError) for error in errors):
            self._failure_streak += 1
        else:
            self._failure_streak = 0

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def should_stop(self) -> bool:
        """Whether to leave the remaining work for the next run. Call it only while some is left."""
        if self._failure_streak >= self.failures_in_a_row:
            self.note("It kept failing, so the rest is left for the next run.")
            return True
        if time.time() > self.deadline:
            self.note("Its time ran out, so the rest is left for the next run.")
            return True
        return self.resume_at is not None
