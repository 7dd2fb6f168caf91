"""Steps that ran before Prefect started, kept to be shown in it afterwards."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from firesift.flows.tasks import P, T, Tasks


@dataclass(frozen=True)
class FinishedStep:
    name: str
    seconds: float
    error: Exception | None


class _Forwarder(logging.Handler):
    def __init__(self, receive: Callable[[logging.LogRecord], None]) -> None:
        super().__init__()
        self._receive = receive

    def emit(self, record: logging.LogRecord) -> None:
        self._receive(record)


@contextmanager
def logs_sent_to(receive: Callable[[logging.LogRecord], None]) -> Iterator[None]:
    logger = logging.getLogger("firesift")
    level, propagate = logger.level, logger.propagate
    handler = _Forwarder(receive)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # Prefect's handler on the root logger would repeat each line
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


class Journal(Tasks):
    """Runs each step at once, and notes how it ended."""

    def __init__(self) -> None:
        self.steps: list[FinishedStep] = []
        self.records: list[logging.LogRecord] = []

    def run(self, name: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        start = time.monotonic()
        try:
            result = step(*args, **kwargs)
        except Exception as error:
            self.steps.append(FinishedStep(name, time.monotonic() - start, error))
            raise
        self.steps.append(FinishedStep(name, time.monotonic() - start, None))
        return result
