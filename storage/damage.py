"""Damaged files of ours are set aside, and what the operator must hear of is noted."""

import logging
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from firesift.core.errors import WorkspaceError
from firesift.storage.files import write_bytes

if TYPE_CHECKING:
    from firesift.storage.workspace import Workspace

log = logging.getLogger(__name__)


def set_aside(workspace: "Workspace", path: Path, cause: object) -> None:
    """Move a damaged file to `damaged/`, and leave a note for the operator.

    It takes no lock. A file that another process has already moved is passed over.
    """
    name = path.relative_to(workspace.root).as_posix()
    folder = f"damaged/{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}"
    target = workspace.root / folder / name
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
    except FileNotFoundError:
        return
    except OSError as error:
        raise WorkspaceError(f"{path} is damaged, and can't be moved: {error}") from None
    text = f"{name} was damaged ({cause}), and is now in {folder}/."
    log.warning("%s", text)
    with suppress(WorkspaceError):
        write_bytes(workspace.root / "alerts" / "untold" / f"{folder[8:]}.txt", text.encode())
