"""The published lists that are at hand. Nothing here uses the network."""

import logging
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from firesift.connectors.files.lists import list_files, read_list
from firesift.core.errors import InputError
from firesift.core.lists import PublishedLists
from firesift.core.settings import Settings
from firesift.storage.user_cache import ListCache

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListsAtHand:
    lists: PublishedLists
    # Why each file that was left out can't be used, by its name.
    faults: dict[str, str]


def stored_lists(settings: Settings) -> PublishedLists:
    """The lists in the folder of the setting `lists`, or else those in the user's cache.

    What can't be read is skipped with a warning, once in a process.
    """
    found = lists_at_hand(settings)
    for fault in found.faults.values():
        _warn_once(fault)
    return found.lists


def lists_at_hand(settings: Settings) -> ListsAtHand:
    """What `stored_lists` gives, with the faults in place of warnings."""
    folder = settings.lists or ListCache(settings).downloads
    return _read(settings, folder, _state(folder))


@lru_cache(maxsize=100)
def _warn_once(fault: str) -> None:
    _log.warning("%s", fault)


def _state(folder: Path) -> str | None:
    """A text that changes when a file in the folder does."""
    try:
        with os.scandir(folder) as entries:
            files = {entry.name: entry.stat() for entry in entries if entry.is_file()}
    except OSError:
        return None
    return repr(sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in files.items()))


@lru_cache(maxsize=2)
def _read(settings: Settings, folder: Path, state: str | None) -> ListsAtHand:
    """`state` only keys the cache."""
    cache, parts, faults = ListCache(settings), [], {}
    try:
        files = list_files(folder)
    except InputError as error:
        files = []
        if settings.lists:
            faults[folder.name] = f"{error}. Check the setting lists."
    for file in files:
        part = cache.parsed(file)
        if part is None:
            try:
                part = read_list(file)
            except InputError as error:
                faults[file.name] = f"{error} It is skipped."
                continue
            cache.keep_parsed(file, part)
        parts.append(part)
    return ListsAtHand(PublishedLists.joined(parts), faults)
