"""The one way of telling whether something derived is stale.

A stamp is text that changes whenever a source does. Whatever is derived keeps the stamp of what it
was made from, and is made again when that differs. So a lost or wrong stamp only costs time.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import AwareDatetime, TypeAdapter

from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import fingerprint, read_shaped, write_bytes
from firesift.storage.workspace import Workspace

_MISSING = "missing"


def file_stamp(path: Path) -> str:
    try:
        status = path.stat()
    except FileNotFoundError:
        return _MISSING
    return f"{status.st_size} {status.st_mtime}"


def files_stamp(paths: Iterable[Path]) -> str:
    return stamp_of(*(file_stamp(path) for path in sorted(paths)))


def stamp_of(*sources: object) -> str:
    """One stamp for several other stamps or plain values."""
    return fingerprint(repr(sources))


class _Made(NamedTuple):
    stamp: str
    at: AwareDatetime | None


class Stamps:
    """What each of some things, by name, was last made from. With no path, nothing is stored."""

    def __init__(self, workspace: Workspace, path: Path | None) -> None:
        self._workspace, self._path = workspace, path
        self._made: dict[str, _Made] = {}
        self.reload()

    def reload(self) -> None:
        if self._path:
            read = partial(read_shaped, shape=dict[str, _Made])
            self._made = read_or_set_aside(self._workspace, self._path, read) or {}

    def detach(self) -> None:
        """From here on, keep changes in memory."""
        self._path = None

    def is_current(self, name: str, stamp: str) -> bool:
        return name in self._made and self._made[name].stamp == stamp

    def is_recent(self, name: str, now: datetime, span: timedelta) -> bool:
        """A time in the future, from a clock that ran fast, is not recent."""
        made_at = self._made[name].at if name in self._made else None
        return made_at is not None and timedelta(0) <= now - made_at <= span

    def record(self, stamps: Mapping[str, str], now: datetime | None = None) -> None:
        self.reload()
        self._made |= {name: _Made(stamp, now) for name, stamp in stamps.items()}
        if self._path:
            content = TypeAdapter(dict[str, _Made]).dump_json(dict(sorted(self._made.items())))
            write_bytes(self._path, content)
