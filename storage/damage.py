"""Damaged files of ours are set aside, and what the operator must hear of is noted."""

import logging
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from firesift.core.errors import WorkspaceError
from firesift.storage.files import DamagedError, fingerprint, is_local, write_bytes

if TYPE_CHECKING:
    from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
T = TypeVar("T")


def set_aside(workspace: "Workspace", path: Path, cause: object) -> None:
    """Move a damaged file or folder to `damaged/`, and leave a notice for the operator.

    It takes no lock. In a workspace that was opened read-only, the file stays where it is.
    """
    name = str(path).removeprefix(str(workspace.root)).replace("\\", "/").lstrip("/")
    if isinstance(cause, DamagedError):
        cause = cause.cause
    if workspace.read_only:
        Notices(workspace).add(f"{name} is damaged ({cause}).", name)
        return
    folder = f"damaged/{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}"
    target = workspace.root / folder / name
    try:
        if is_local(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
        else:
            remote: Any = path
            remote.fs.mv(str(path), str(target), recursive=path.is_dir())
    except FileNotFoundError:  # another process has moved it
        return
    except OSError as error:
        reason = error.strerror or error
        raise WorkspaceError(f"{path} is damaged, and can't be moved: {reason}") from None
    Notices(workspace).add(f"{name} was damaged ({cause}), and is now in {folder}/.", name)


def read_or_set_aside(workspace: "Workspace", path: Path, read: Callable[[Path], T]) -> T | None:
    """What `read` makes of a file, or None if the file is missing or it raises `DamagedError`."""
    try:
        return read(path)
    except FileNotFoundError:
        return None
    except DamagedError as error:
        set_aside(workspace, path, error)
        return None


class Notices:
    """What the operator has yet to hear, by cause, and the day on which each cause was told."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace
        self._untold = workspace.root / "alerts" / "untold"
        self._told = workspace.root / "alerts" / "told"

    def add(self, text: str, subject: str | None = None) -> None:
        """Notices have the same cause if they have the same `subject`, or else the same text."""
        cause = fingerprint(subject or text)
        if self._workspace.notices.get(cause) == text:
            return
        self._workspace.notices[cause] = text
        if not self._workspace.read_only:
            _log.warning("%s", text)
            with suppress(WorkspaceError):  # on a full disk, this process still knows of it
                write_bytes(self._untold / f"{cause}.txt", text.encode())

    def untold(self) -> dict[str, str]:
        stored = {}
        for path in sorted(self._untold.glob("*.txt")):
            with suppress(OSError):
                text = path.read_bytes().decode(errors="replace")
                if not text or not text.isprintable() or "\ufffd" in text:
                    text = "A notice was itself damaged. Look in damaged/ and in the log."
                stored[path.stem] = text
        return stored | self._workspace.notices

    def was_told(self, cause: str, day: date) -> bool:
        with suppress(OSError):
            return (self._told / f"{cause}.txt").read_bytes() == str(day).encode()
        return False

    def mark_told(self, causes: Iterable[str], day: date) -> None:
        for cause in causes:
            self._workspace.notices.pop(cause, None)
            write_bytes(self._told / f"{cause}.txt", str(day).encode())
            (self._untold / f"{cause}.txt").unlink(missing_ok=True)
