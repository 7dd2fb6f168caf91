"""numba refuses to load a library's compiled functions unless it has a folder to keep them in."""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path


@cache
def provide_numba_cache(library: str) -> None:
    """Call it before the import. If numba can write none of its folders, it gets a temporary one.

    That is so for a service whose install is read-only, and whose user has no home.
    """
    spec = find_spec(library)
    own = spec.submodule_search_locations if spec else None
    folders = [os.environ.get("NUMBA_CACHE_DIR"), *(own or []), user_cache_path("numba")]
    if any(_is_writable(Path(folder)) for folder in folders if folder):
        return
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="firesift-numba-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if numba := sys.modules.get("numba"):  # it has read its variables already
        numba.config.reload_config()


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
