"""A temporary copy of a workspace, which can be changed while the original stays as it is."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from firesift.storage.files import is_local
from firesift.storage.workspace import Workspace

_LEFT_OUT = {".locks", "prefect"}


def scratch_copy(workspace: Workspace) -> Path:
    """It is removed when this process ends."""
    root = Path(tempfile.mkdtemp(prefix="firesift-"))
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    if not is_local(workspace.root):
        remote: Any = workspace.root
        remote.fs.get(f"{remote.path.rstrip('/')}/", str(root), recursive=True)
        shutil.rmtree(root / ".locks", ignore_errors=True)
        return root
    original = workspace.root.resolve()
    for folder, subfolders, names in os.walk(original):
        subfolders[:] = set(subfolders) - _LEFT_OUT
        target = root / Path(folder).relative_to(original)
        target.mkdir(exist_ok=True)
        for name in set(names) - _LEFT_OUT:
            _link_or_copy(Path(folder, name), target / name)
    return root


def _link_or_copy(source: Path, target: Path) -> None:
    """A link will do for a file that is only ever replaced. SQLite changes its files in place."""
    if ".gpkg" not in source.name and os.name == "posix":
        target.symlink_to(source)
    else:
        shutil.copyfile(source, target)
