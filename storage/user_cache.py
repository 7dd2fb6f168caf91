"""The user's cache folder, which all workspaces share: the published lists, raw and parsed."""

import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from firesift.core.errors import WorkspaceError
from firesift.core.lists import FLARE_DTYPES, VOLCANO_DTYPES, PublishedLists
from firesift.core.settings import Settings
from firesift.storage.files import digest, replacing

# Raise it when a file would be parsed differently.
_PARSED_FORMAT = 1
_KEEP_PARSED_SECONDS = 180 * 24 * 3600


class ListCache:
    def __init__(self, settings: Settings) -> None:
        root = settings.cache_folder or user_cache_path("firesift", appauthor=False)
        if settings.simulated:
            root = root / "simulated"
        # The files as they were published.
        self.downloads = root / "lists"
        # When each file was last asked for, and how that went.
        self.fetch_record = root / "list-fetches.json"
        self._parsed = root / "parsed-lists"

    def _parsed_path(self, file: Path) -> Path:
        stat = file.stat()
        key = repr((_PARSED_FORMAT, file.name, stat.st_size, stat.st_mtime_ns))
        return self._parsed / f"{digest(key)}.npz"

    def parsed(self, file: Path) -> PublishedLists | None:
        """What was kept for a file of this name, size and time, if that can still be read."""
        try:
            with self._parsed_path(file).open("rb") as copy, np.load(copy) as arrays:
                flares = pd.DataFrame({name: arrays[f"flare_{name}"] for name in FLARE_DTYPES})
                volcanoes = pd.DataFrame({name: arrays[name] for name in VOLCANO_DTYPES})
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None
        return PublishedLists(flares, volcanoes)

    def keep_parsed(self, file: Path, lists: PublishedLists) -> None:
        """Do nothing where the cache can't be written, which only costs time."""
        arrays: dict[str, Any] = {
            f"flare_{name}": lists.flares[name].to_numpy() for name in FLARE_DTYPES
        }
        for name, dtype in VOLCANO_DTYPES.items():
            arrays[name] = np.array(lists.volcanoes[name].tolist(), dtype)
        with suppress(OSError, WorkspaceError):
            with replacing(self._parsed_path(file)) as copy:
                np.savez(copy, **arrays)
            for old in self._parsed.iterdir():
                if time.time() - old.stat().st_mtime > _KEEP_PARSED_SECONDS:
                    old.unlink()
