"""How a job's steps are run. Steps are plain functions, so they work with or without Prefect."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import ParamSpec, TypeVar

from firesift.core.errors import ServiceError, TransientError

P = ParamSpec("P")
T = TypeVar("T")


class Tasks:
    """Runs each step at once, in this process."""

    def run(self, name: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return step(*args, **kwargs)

    def spread(self, steps: Iterable[tuple[str, Callable[[], T]]]) -> Iterator[T]:
        """Run named steps that may go to other machines, and yield their results as they come."""
        return (self.run(name, step) for name, step in steps)


@dataclass
class Outcome:
    """What became of one source's partitions, and when to stop asking it."""

    failures_in_a_row: int
    deadline: float = float("inf")
    new: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    resume_at: datetime | None = None
    _streak: int = 0

    def record(self, new: int, errors: Sequence[ServiceError] = ()) -> None:
        """Only an outage counts towards stopping: one bad file must not hold up other months."""
        self.new += new
        self.failures += [str(error) for error in errors]
        is_outage = not new and any(isinstance(error, TransientError) for error in errors)
        self._streak = self._streak + 1 if is_outage else 0

    def should_stop(self) -> bool:
        """Call it only while work is left."""
        if self._streak >= self.failures_in_a_row:
            note = "It kept failing, so the rest is left for the next run."
        elif time.time() > self.deadline:
            note = "Its time ran out, so the rest is left for the next run."
        else:
            return self.resume_at is not None
        self.notes += [note] * (note not in self.notes)
        return True
