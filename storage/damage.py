"""Damaged files of ours are set aside, and what the operator must hear of is noted."""

import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from firesift.core.errors import WorkspaceError
from firesift.storage.files import DamagedError, is_local
from firesift.storage.notes import add_notice

if TYPE_CHECKING:
    from firesift.storage.workspace import Workspace

T = TypeVar("T")


def set_aside(workspace: "Workspace", path: Path, cause: object) -> None:
    """Move a damaged file or folder to `damaged/`, and leave a notice for the operator.

    It takes no lock. In a workspace that was opened read-only, the file stays where it is.
    """
    name = str(path).removeprefix(str(workspace.root)).replace("\\", "/").lstrip("/")
    if isinstance(cause, DamagedError):
        cause = cause.cause
    if workspace.read_only:
        add_notice(workspace, f"{name} is damaged ({cause}).", name)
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
    add_notice(workspace, f"{name} was damaged ({cause}), and is now in {folder}/.", name)


def read_or_set_aside(workspace: "Workspace", path: Path, read: Callable[[Path], T]) -> T | None:
    """What `read` makes of a file, or None if the file is missing or it raises `DamagedError`."""
    try:
        return read(path)
    except FileNotFoundError:
        return None
    except DamagedError as error:
        set_aside(workspace, path, error)
        return None
