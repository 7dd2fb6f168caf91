"""Tell people when a run fails, or has had to do without a file."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from firesift.alerts import delivery
from firesift.core.errors import FiresiftError, InputError, WorkspaceError
from firesift.storage.damage import Notices
from firesift.storage.files import fingerprint
from firesift.storage.outbox import Message
from firesift.storage.workspace import Workspace

_NOTICES_SHOWN = 20


def cause_of(error: Exception) -> str:
    """Only our own messages, and the system's names for errors, are known to hold no secret."""
    if isinstance(error, FiresiftError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        return f"{os.strerror(error.errno)}: see the log"
    return f"{type(error).__name__}: see the log"


def failure_message(what: str, error: Exception, now: datetime) -> Message:
    """Its key is the same all day for one cause, whatever counts, times and ids that names."""
    cause = cause_of(error)
    words = [
        word
        for word in re.findall(r"HTTP \d{3}|\w+", cause)
        if word.isalpha() or word.startswith("HTTP ")
    ]
    key = f"failed {what} {now.date()} {fingerprint(' '.join(words))}"
    return delivery.message(key, f"firesift: the {what} failed", cause, now, "warning")


@contextmanager
def failure_reported(workspace: Workspace, what: str, now: datetime) -> Iterator[None]:
    """One message a day for each cause of a job's failure."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) and not workspace.exists():
            raise  # a first run's typing mistake makes no workspace
        with suppress(WorkspaceError):
            delivery.send_now(workspace, [failure_message(what, error, now)])
        raise


def tell_operator(workspace: Workspace, now: datetime) -> list[str]:
    """Send one message about the files that could not be used, and give them as warnings.

    Each cause is told at most once a day.
    """
    notices = Notices(workspace)
    untold = notices.untold()
    news = {
        cause: text for cause, text in untold.items() if not notices.was_told(cause, now.date())
    }
    with suppress(WorkspaceError, OSError):  # the notices then stay for the next run
        if news:
            # What was lost or replaced says more than the list of files that were moved.
            lines = sorted(news.values(), key=lambda text: ("damaged/" in text, text))
            if len(lines) > _NOTICES_SHOWN:
                lines[_NOTICES_SHOWN:] = [f"and {len(lines) - _NOTICES_SHOWN} more."]
            key = f"notice {now.date()} {fingerprint(' '.join(sorted(news)))}"
            title = "firesift: some files could not be used"
            delivery.send_now(workspace, [delivery.message(key, title, "\n".join(lines), now)])
        notices.mark_told(untold, now.date())
    return list(untold.values())
