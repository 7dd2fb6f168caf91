"""The user's cache folder, which all workspaces share: published lists, and parsed copies."""

import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from firesift.core.errors import BusyError, WorkspaceError
from firesift.core.lists import FLARE_DTYPES, VOLCANO_DTYPES, PublishedLists
from firesift.core.settings import Settings
from firesift.storage.files import fingerprint, remove_stale_drafts, replacing, write_bytes

# Raise it when a file would be parsed differently.
_PARSED_FORMAT = 3
_KEEP_PARSED_SECONDS = 180 * 24 * 3600


def cache_root(settings: Settings) -> Path:
    return settings.cache_folder or user_cache_path("firesift", appauthor=False)


def cached_table(folder: Path, source: Path, parse: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """A file's parsed table. A copy that is damaged or can't be written only costs time."""
    key = repr((_PARSED_FORMAT, source.name, source.stat().st_size))
    copy = folder / f"{fingerprint(key)}.parquet"
    with suppress(OSError, ValueError):
        return pd.read_parquet(copy, page_checksum_verification=True)
    table = parse()
    with suppress(OSError, WorkspaceError), replacing(copy) as file:
        table.to_parquet(file, index=False, write_page_checksum=True)
    return table


class ListCache:
    def __init__(self, settings: Settings) -> None:
        root = cache_root(settings)
        if settings.simulated:
            root = root / "simulated"
        # The files as they were published.
        self.downloads = root / "lists"
        self._attempts = root / "list-attempts"
        self._parsed = root / "parsed-lists"

    def age(self, name: str) -> timedelta | None:
        """How long ago a file was downloaded, if it was."""
        try:
            return timedelta(seconds=time.time() - (self.downloads / name).stat().st_mtime)
        except OSError:
            return None

    def keep_download(self, name: str, content: bytes, lists: PublishedLists) -> None:
        path = self.downloads / name
        write_bytes(path, content)
        with suppress(OSError):
            path.touch()  # an unchanged file is not rewritten, yet is fresh again
        self.keep_parsed(path, lists)
        remove_stale_drafts(self.downloads)

    def last_attempt(self, key: str) -> datetime | None:
        try:
            return datetime.fromisoformat(
                (self._attempts / fingerprint(key)).read_text("utf-8")
            ).astimezone()
        except (OSError, ValueError):
            return None

    def record_attempt(self, key: str, when: datetime) -> None:
        write_bytes(self._attempts / fingerprint(key), when.isoformat().encode())

    def forget_attempt(self, key: str) -> None:
        with suppress(OSError):
            (self._attempts / fingerprint(key)).unlink()

    @contextmanager
    def lock(self, name: str, seconds: float) -> Iterator[None]:
        """Keep two runs from downloading the same files."""
        from filelock import FileLock  # a command that only reads takes no lock

        lock = FileLock(self._attempts / f"{name}.lock", timeout=max(seconds, 0))
        try:
            lock.acquire()
        except TimeoutError:
            raise BusyError(f"Another firesift holds {lock.lock_file}.") from None
        except OSError as error:
            raise WorkspaceError(f"{self._attempts} can't be written: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def try_writing(self) -> None:
        """Raise unless the cache can be written or made. Nothing is left behind."""
        folders = (self.downloads, *self.downloads.absolute().parents)
        try:
            tempfile.TemporaryFile(dir=next(each for each in folders if each.exists())).close()
        except OSError as error:
            raise WorkspaceError(f"{self.downloads} can't be written: {error.strerror}") from None

    def _parsed_path(self, file: Path) -> Path:
        stat = file.stat()
        key = repr((_PARSED_FORMAT, file.name, stat.st_size, stat.st_mtime_ns))
        return self._parsed / f"{fingerprint(key)}.npz"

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
