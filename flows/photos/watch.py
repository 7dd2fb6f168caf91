"""Score files as they arrive. Folders are polled, since network shares send no events."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from firesift.connectors.photos.files import is_video, media_files
from firesift.connectors.photos.flight_log import log_beside
from firesift.flows.photos.score import ScoredFile

_log = logging.getLogger(__name__)
# A file that has not changed for this long is taken to be complete.
_SETTLED_SECONDS = 2
# An upload can stall, so a file that can't be read is called broken only after this long.
_BROKEN_SECONDS = 60
# A round of scoring stops after this long, so a backlog holds up no new file and no alert.
_ROUND_SECONDS = 5


class _Stamp(NamedTuple):
    modified_ns: int
    size: int


@dataclass
class _File:
    # The stamp of the file, and then that of its flight log if it has one.
    version: list[_Stamp]
    unchanged_since: float
    tried: bool = False
    error: object = None


def _versions(paths: Sequence[Path]) -> Iterator[tuple[Path, list[_Stamp]]]:
    for path in media_files(paths):
        with suppress(OSError):  # it was renamed, or is yet to come
            log = log_beside(path) if is_video(path) else None
            stats = (file.stat() for file in (path, log) if file)
            yield path, [_Stamp(stat.st_mtime_ns, stat.st_size) for stat in stats]


class Watcher:
    """Scores the files under some paths, and again if a file changes or its flight log does."""

    def __init__(self, paths: Sequence[Path], score: Callable[[Path], ScoredFile]) -> None:
        self._paths, self._score = paths, score
        self._files: dict[Path, _File] = {}

    def look(self, now: float) -> dict[Path, ScoredFile]:
        """Score the newest of the files that have stopped changing."""
        known, self._files = self._files, {}
        for path, version in _versions(self._paths):
            same = path in known and known[path].version == version
            self._files[path] = known[path] if same else _File(version, now)
        results = {}
        deadline = time.monotonic() + _ROUND_SECONDS
        for path in sorted(self._files, key=lambda each: self._files[each].version, reverse=True):
            file = self._files[path]
            is_settled = now - file.unchanged_since >= _SETTLED_SECONDS
            if is_settled and not file.tried and time.monotonic() < deadline:
                scored = self._score(path)
                file.tried, file.error = True, scored.error
                if scored.records:
                    results[path] = scored
            if file.error and now - file.unchanged_since >= _BROKEN_SECONDS:
                _log.warning("skipped %s", file.error)
                file.error = None
        return results
