"""Tell people when a run fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from firesift.connectors.services import notify
from firesift.core.errors import FiresiftError, InputError
from firesift.flows.alerting import delivery
from firesift.storage.workspace import Workspace


def cause_of(error: Exception) -> str:
    """Only our own messages are known to hold no secret."""
    return (
        str(error) if isinstance(error, FiresiftError) else f"{type(error).__name__}: see the log"
    )


@contextmanager
def failure_reported(workspace: Workspace, what: str, now: datetime) -> Iterator[None]:
    """One message a day for each job that fails."""
    try:
        yield
    except Exception as error:
        failed = delivery.message(
            f"failed {what} {now.date()}", f"firesift: the {what} failed", cause_of(error), now
        )
        if isinstance(error, InputError) and not workspace.exists():
            raise  # a first run's typing mistake makes no workspace
        try:
            delivery.queue(workspace, [failed])
            delivery.deliver(workspace)
        except FiresiftError:  # as on a full disk, which is when a message matters most
            for address in delivery.addresses(workspace.settings):
                notify.send(address, failed.title, failed.body)
        raise
