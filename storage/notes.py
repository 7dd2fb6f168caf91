"""What people are to hear of besides fires: a photo, a failure, a file that was not used."""

import logging
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import AwareDatetime, BaseModel, Field

from firesift.core.alerts import Severity
from firesift.core.errors import WorkspaceError
from firesift.storage.files import DamagedError, fingerprint, read_shaped, write_bytes

if TYPE_CHECKING:
    from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
NEWS_FOR = timedelta(days=3)
FILES_NOT_USED = "firesift: some files could not be used"


class Note(BaseModel, frozen=True):
    """Notes with one title make one message."""

    # A cause is told at most once for each `day`.
    cause: str
    day: date = Field(default_factory=lambda: datetime.now(UTC).date())
    title: str
    text: str
    severity: Severity = "info"
    noted_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    # The user's areas that a photo lies in. A note with None is for the operator alone.
    areas: frozenset[str] | None = None
    # A file's path from the workspace's root.
    attachment: str | None = None

    @property
    def key(self) -> str:
        return f"{fingerprint(self.cause)} {self.day}"


class Notes:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._folder = workspace, workspace.root / "alerts" / "notes"

    def add(self, note: Note) -> None:
        """If it can't be stored, as on a full disk, this process still tells it."""
        self._workspace.notes[note.cause] = note
        if self._workspace.exists() and not self._workspace.read_only:
            with suppress(WorkspaceError):
                write_bytes(self._path(note), note.model_dump_json().encode())

    def current(self) -> list[Note]:
        """The oldest first. Those that are no longer news are removed."""
        notes = {}
        for path in self._folder.glob("*.json"):
            with suppress(OSError):
                try:
                    note: Note = read_shaped(path, Note)
                except DamagedError:
                    path.unlink()
                    add_notice(self._workspace, "A note was damaged. Look in damaged/ and the log.")
                    continue
                if datetime.now(UTC) - note.noted_at > NEWS_FOR:
                    path.unlink()
                else:
                    notes[note.cause] = note
        return sorted((notes | self._workspace.notes).values(), key=lambda note: note.noted_at)

    def withdraw(self, title: str) -> None:
        """For what is no longer so, and must not reach anyone late."""
        for note in self.current():
            if note.title == title:
                self._workspace.notes.pop(note.cause, None)
                with suppress(OSError):
                    self._path(note).unlink()

    def attachments(self, note: Note) -> dict[str, bytes]:
        """The content by file name, or nothing if it can't be read."""
        if note.attachment:
            path = self._workspace.root / note.attachment
            with suppress(OSError):
                if content := path.read_bytes():
                    return {path.name: content}
        return {}

    def _path(self, note: Note) -> Path:
        return self._folder / f"{fingerprint(note.cause)}.json"


def add_notice(workspace: "Workspace", text: str, subject: str | None = None) -> None:
    """Warn, and tell the operator. Notices have one cause if they have one `subject` or text."""
    cause = subject or text
    if workspace.notices.get(cause) == text:
        return
    workspace.notices[cause] = text
    if not workspace.read_only:
        _log.warning("%s", text)
        Notes(workspace).add(Note(cause=cause, title=FILES_NOT_USED, text=text))
