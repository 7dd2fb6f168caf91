"""The published lists that are at hand. Nothing here uses the network."""

import logging
import os
from functools import lru_cache
from pathlib import Path

from firesift.connectors.files.lists import list_files, read_list
from firesift.core.errors import InputError
from firesift.core.lists import PublishedLists
from firesift.core.settings import Settings
from firesift.storage.user_cache import ListCache

_log = logging.getLogger(__name__)


def stored_lists(settings: Settings) -> PublishedLists:
    """The lists in the folder of the setting `lists`, or else those in the user's cache.

    What can't be read is skipped with a warning, once in a process.
    """
    return _read(settings, _state(settings))[0]


def skipped_lists(settings: Settings) -> list[str]:
    """Why each file that `stored_lists` leaves out can't be used."""
    return _read(settings, _state(settings))[1]


def _folder(settings: Settings) -> Path:
    return settings.lists or ListCache(settings).downloads


def _state(settings: Settings) -> str:
    """A text that changes when a file of the lists does."""
    try:
        with os.scandir(_folder(settings)) as entries:
            files = {entry.path: entry.stat() for entry in entries if entry.is_file()}
    except OSError:
        return f"no {_folder(settings)}"
    return repr(sorted((path, stat.st_size, stat.st_mtime_ns) for path, stat in files.items()))


@lru_cache(maxsize=2)
def _read(settings: Settings, state: str) -> tuple[PublishedLists, list[str]]:
    """`state` only keys the cache."""
    cache, parts, faults = ListCache(settings), [], []
    try:
        files = list_files(_folder(settings))
    except InputError as error:
        files = []
        if settings.lists:
            faults.append(f"{error}. Check the setting lists.")
    for file in files:
        part = cache.parsed(file)
        if part is None:
            try:
                part = read_list(file)
            except InputError as error:
                faults.append(f"{error} It is skipped.")
                continue
            cache.keep_parsed(file, part)
        parts.append(part)
    for fault in faults:
        _log.warning("%s", fault)
    return PublishedLists.joined(parts), faults
