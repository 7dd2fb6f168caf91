"""Results go to standard output, and progress and warnings to standard error."""

import io
import json
import logging
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

_BAD_ROWS_SHOWN = 20
# Wider than any table, so that no id or number is wrapped or cut short.
_TABLE_WIDTH = 1_000_000


def use_any_character() -> None:
    """Keep a name such as Muğla from stopping a command whose output has a narrow encoding.

    Windows gives a file or a pipe its old code page, and these get UTF-8. A terminal keeps its
    encoding, as does output under `PYTHONIOENCODING`, and what that lacks is escaped.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")


def _plain(text: object) -> str:
    """Blank out control characters, so that quoted text can't steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))


def say(text: object) -> None:
    print(_plain(text), flush=True)


def warn(text: object, label: str = "Warning") -> None:
    print(f"{label}: {_plain(text)}", file=sys.stderr)


def say_json(report: object) -> None:
    from pydantic_core import to_jsonable_python

    plain = to_jsonable_python(report, inf_nan_mode="null")
    print(json.dumps(plain, indent=1, allow_nan=False), flush=True)


def _cell_text(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4f}"
    return _plain(value)


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print aligned columns. No cell is wrapped, cut short or read as markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(Text(_plain(name)), no_wrap=True)
    for row in rows:
        table.add_row(*(Text(_cell_text(value)) for value in row))
    console = Console(width=_TABLE_WIDTH, force_terminal=False, color_system=None)
    with console.capture() as rendered:
        console.print(table)
    for line in rendered.get().splitlines():
        say(line.rstrip())


def plural(count: int, noun: str) -> str:
    """A count with its noun, such as "1 fire" or "2,000 fires"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def counted(counts: Mapping[str, int]) -> str:
    """Counts by class as text, such as "3 detections (2 fire, 1 volcano)"."""
    total = plural(sum(counts.values()), "detection")
    by_class = [f"{count:,} {name}" for name, count in counts.items() if count]
    if not by_class:
        return total
    return f"{total} ({', '.join(by_class)})"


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
                    warn(record.getMessage())
                    return
                done, total = getattr(record, "done", None), getattr(record, "total", None)
                shown.update(step, description=record.getMessage(), completed=done, total=total)

        logger.setLevel(logging.INFO)
        handler = Show()
        logger.addHandler(handler)
        logger.propagate = False  # a library may give the root logger a handler that prints
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.propagate = True
