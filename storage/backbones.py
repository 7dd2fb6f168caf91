"""A photo backbone's ONNX graphs, kept in the user's cache for all workspaces."""

import logging
import zipfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from firesift.core.errors import WorkspaceError
from firesift.core.settings import Settings
from firesift.storage.files import fingerprint, remove_stale_drafts, replacing
from firesift.storage.user_cache import cache_root

Graphs = dict[str, bytes]

_log = logging.getLogger(__name__)


def cached_graphs(
    settings: Settings, key: str, make: Callable[[], Graphs], announce: Callable[[str], None]
) -> Graphs:
    """The graphs kept under `key`. If they are missing or damaged, one run at a time makes them."""
    path = cache_root(settings) / "backbones" / f"{fingerprint(key)}.zip"
    if graphs := _read(path):
        return graphs
    lock = FileLock(path.with_suffix(".lock"))
    with ExitStack() as held:
        with suppress(OSError):  # where no lock can be made, no graph can be written either
            try:
                held.enter_context(lock.acquire(blocking=False))
            except TimeoutError:
                announce("Waiting for another firesift, which is preparing the backbone.")
                held.enter_context(lock)
        if graphs := _read(path):
            return graphs
        graphs = make()
        _write(path, graphs)
    return graphs


def _read(path: Path) -> Graphs | None:
    """A zip has checksums, so a changed byte is noticed and never reaches an answer."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile):
        return None


def _write(path: Path, graphs: Graphs) -> None:
    try:
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, graph in graphs.items():
                archive.writestr(name, graph)
    except WorkspaceError as error:
        _log.warning("%s. Each run prepares the backbone again until you set cache_folder.", error)
    remove_stale_drafts(path.parent)
