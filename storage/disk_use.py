"""What a workspace's files take up."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from firesift.storage.files import is_local
from firesift.storage.workspace import Workspace


def bytes_by_folder(workspace: Workspace) -> dict[str, int]:
    """The size of each top-level folder that holds anything, the largest first."""
    sizes = Counter[str]()
    for name, size in _files(workspace.root):
        folder, separator, _ = name.partition("/")
        if separator and size and not folder.startswith("."):
            sizes[folder] += size
    return dict(sizes.most_common())


def damaged_files(workspace: Workspace) -> list[str]:
    """The files that were set aside, by their paths from the workspace's root."""
    return sorted(f"damaged/{name}" for name, _ in _files(workspace.root / "damaged"))


def _files(folder: Path) -> Iterator[tuple[str, int]]:
    """Each file's path from the folder, and its size in bytes."""
    if not is_local(folder):  # one listing, and no request for each object
        remote: Any = folder
        prefix = remote.path.rstrip("/") + "/"
        for name, details in remote.fs.find(prefix, detail=True).items():
            yield name.removeprefix(prefix), details["size"]
        return
    for parent, _, names in os.walk(folder):
        for name in names:
            path = Path(parent, name)
            with suppress(OSError):  # a run may remove it meanwhile
                yield path.relative_to(folder).as_posix(), path.stat().st_size
