"""Results go to standard output, and progress and warnings to standard error."""

import json
import logging
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

_BAD_ROWS_SHOWN = 20


def _plain(text: object) -> str:
    """Text quoted from files and replies must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))


def say(text: object) -> None:
    print(_plain(text), flush=True)


def warn(text: object, label: str = "Warning") -> None:
    print(f"{label}: {_plain(text)}", file=sys.stderr)


def say_json(report: object) -> None:
    from pydantic_core import to_jsonable_python

    plain = to_jsonable_python(report, inf_nan_mode="null")
    print(json.dumps(plain, indent=1, allow_nan=False), flush=True)


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)

    lines = [list(header), *([cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths)).rstrip())


def counted(counts: Mapping[str, int]) -> str:
    total = sum(counts.values())
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f"{total:,} detection{'s' * (total != 1)}" + f" ({parts})" * bool(total)


def warn_of_bad_rows(bad_rows: Sequence[object]) -> None:
    for row in bad_rows[:_BAD_ROWS_SHOWN]:
        warn(f"skipped {row}")
    if len(bad_rows) > _BAD_ROWS_SHOWN:
        warn(f"skipped {len(bad_rows) - _BAD_ROWS_SHOWN:,} more rows")


@contextmanager
def progress(bar: bool = True) -> Iterator[None]:
    """Show the latest step and a bar on a terminal. A log file gets neither."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    logger, console = logging.getLogger("firesift"), Console(stderr=True)
    columns = (
        SpinnerColumn(),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not (bar and console.is_terminal)
    ) as shown:
        step = shown.add_task("Starting", total=None)

        class Show(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                if record.levelno >= logging.WARNING:
                    return warn(record.getMessage())
                done, total = getattr(record, "done", None), getattr(record, "total", None)
                shown.update(step, description=record.getMessage(), completed=done, total=total)

        logger.setLevel(logging.INFO)
        logger.addHandler(handler := Show())
        logger.propagate = False  # a library may give the root logger a handler that prints
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.propagate = True
