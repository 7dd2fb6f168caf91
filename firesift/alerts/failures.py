"""Tell the operator when a run fails."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from firesift.alerts.pager import Pager
from firesift.core.errors import FiresiftError, InputError
from firesift.storage.notes import Note, Notes
from firesift.storage.workspace import Workspace


def cause_of(error: Exception) -> str:
    """Only our own messages, and the system's names for errors, are known to hold no secret."""
    if isinstance(error, FiresiftError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        return f"{os.strerror(error.errno)}: see the log"
    return f"{type(error).__name__}: see the log"


def note_outcome(workspace: Workspace, what: str, error: Exception | None, now: datetime) -> None:
    """Each cause of a job's failure is told once a day, and never after the job has recovered."""
    notes, title = Notes(workspace), f"firesift: the {what} failed"
    notes.withdraw(title)
    # A first run's typing mistake is for whoever typed it.
    if error is None or (isinstance(error, InputError) and not workspace.root.exists()):
        return
    cause = cause_of(error)
    # It is the same cause whatever counts, times and ids it names.
    found = re.findall(r"HTTP \d{3}|\w+", cause)
    words = " ".join(word for word in found if word.isalpha() or word.startswith("HTTP "))
    notes.add(
        Note(cause=f"{title} {words}", day=now.date(), title=title, text=cause, severity="warning")
    )


@contextmanager
def failure_reported(workspace: Workspace, what: str, now: datetime) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        note_outcome(workspace, what, error, now)
        Pager(workspace).send(now)
        raise
    note_outcome(workspace, what, None, now)
