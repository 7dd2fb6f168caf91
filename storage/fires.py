"""The record of fires: a file for each day, with the whole fires that were last seen on it.

A change is first written whole to a journal, so a run that is stopped leaves all of it or none.
"""

import io
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from firesift.core.context import as_table
from firesift.core.fires import MEMBER_TYPES, STORED_FIRE_TYPES, STORED_OVERPASS_TYPES
from firesift.core.ids import among
from firesift.storage.damage import set_aside
from firesift.storage.files import DamagedError, damaged, replacing, write_bytes
from firesift.storage.inventory import stamp_of
from firesift.storage.workspace import Workspace

Tables = dict[str, pd.DataFrame]
_TYPES: dict[str, Mapping[str, Any]] = {
    "fires": STORED_FIRE_TYPES,
    "overpasses": STORED_OVERPASS_TYPES,
    "members": MEMBER_TYPES,
}
_FIRE_COLUMN = {"fires": "id", "overpasses": "event_id", "members": "event_id"}
_JOURNAL_TYPES = _TYPES | {"replaced": STORED_FIRE_TYPES}


@dataclass(frozen=True)
class RecordChange:
    # The stored fires that go, with their overpasses and members.
    replaced: pd.DataFrame
    fires: pd.DataFrame
    overpasses: pd.DataFrame
    members: pd.DataFrame


class FireStore:
    """Days are read once and then held. Changes are held too, until they are saved."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.root / "fires"
        self._journal = self._folder / "journal.zip"
        self._held: dict[date, Tables] = {}
        self._stamps: dict[date, str | None] = {}
        self._unsaved: set[date] = set()
        self._damaged: set[date] = set()

    def catch_up(self) -> None:
        """See what other processes have written, or had begun to write."""
        for day in list(self._held):
            if day in self._unsaved or self._stamps[day] != self._stamp(day):
                del self._held[day]
        self._unsaved.clear()
        if journal := self._read(self._journal, _JOURNAL_TYPES):
            self.apply(RecordChange(**journal))

    def days(self) -> list[date]:
        return sorted(self._days_of("*.zip") | self._unsaved)

    def stamps(self) -> dict[date, str]:
        """For each stored day, text that changes whenever its file does."""
        stamps = {day: self._stamp(day) for day in self._days_of("*.zip")}
        return {day: stamp for day, stamp in stamps.items() if stamp}

    def table(self, name: str, days: Iterable[date]) -> pd.DataFrame:
        """`fires`, `overpasses` or `members`, of the fires that were last seen on these days."""
        parts = [self._day(day)[name] for day in days]
        return pd.concat(parts, ignore_index=True) if parts else _empty(name).copy()

    def apply(self, change: RecordChange) -> None:
        """Doing it twice is the same as once."""
        going = pd.concat([change.replaced["id"], change.fires["id"]])
        last_day = change.fires["last_seen"].dt.date
        for day in {*change.replaced["last_seen"].dt.date, *last_day}:
            coming, tables = change.fires["id"][last_day == day], self._day(day)
            for name, column in _FIRE_COLUMN.items():
                old, new = tables[name], getattr(change, name)
                parts = old[~among(old[column], going)], new[among(new[column], coming)]
                tables[name] = pd.concat(parts, ignore_index=True)
            self._unsaved.add(day)

    def commit(self, change: RecordChange) -> None:
        """The caller holds the lock `fires`, and has saved what was left unsaved."""
        _write(self._journal, vars(change))
        self.apply(change)
        self.save()

    def save(self) -> None:
        for day in sorted(self._unsaved):
            if len(self._held[day]["fires"]):
                _write(self._path(day), self._held[day])
            else:
                self._path(day).unlink(missing_ok=True)
            self._stamps[day] = self._stamp(day)
        self._unsaved.clear()
        self._journal.unlink(missing_ok=True)

    def lost_days(self) -> list[date]:
        """The days whose file was damaged, and whose fires have yet to be rebuilt."""
        return sorted(self._days_of("*.lost") | self._damaged)

    def mark_rebuilt(self, day: date) -> None:
        self._damaged.discard(day)
        (self._folder / f"{day}.lost").unlink(missing_ok=True)

    def _day(self, day: date) -> Tables:
        if day not in self._held:
            self._stamps[day] = self._stamp(day)
            tables = self._read(self._path(day), _TYPES, day)
            self._held[day] = tables or {name: _empty(name) for name in _TYPES}
        return self._held[day]

    def _read(
        self, path: Path, types: Mapping[str, Mapping[str, Any]], day: date | None = None
    ) -> Tables | None:
        try:
            return _decoded(path, path.read_bytes(), types)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except DamagedError as error:
            if day and not self._workspace.read_only:
                self._damaged.add(day)
                write_bytes(self._folder / f"{day}.lost", b"")
            set_aside(self._workspace, path, error)
            return None

    def _days_of(self, pattern: str) -> set[date]:
        days = set()
        for path in self._folder.glob(pattern):
            with suppress(ValueError):
                days.add(date.fromisoformat(path.stem))
        return days

    def _stamp(self, day: date) -> str | None:
        try:
            return stamp_of(self._path(day))
        except FileNotFoundError:
            return None

    def _path(self, day: date) -> Path:
        return self._folder / f"{day}.zip"


@cache
def _empty(name: str) -> pd.DataFrame:
    return as_table([], _TYPES[name])


def _decoded(path: Path, content: bytes, types: Mapping[str, Mapping[str, Any]]) -> Tables:
    import pyarrow.parquet as pq  # scoring a file may need no Parquet

    tables = {}
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name, columns in types.items():
                file = pq.ParquetFile(pa.BufferReader(archive.read(f"{name}.parquet")))
                rows = file.read(use_threads=False).to_pandas(use_threads=False)[list(columns)]
                found = rows.dtypes
                wrong = {each: kind for each, kind in columns.items() if found[each] != kind}
                tables[name] = rows.astype(wrong) if wrong else rows
    except (
        *(zipfile.BadZipFile, pa.ArrowException, OSError, EOFError),
        *(ValueError, KeyError, TypeError, RuntimeError),
    ) as error:
        raise damaged(path, error) from None
    return tables


def _write(path: Path, tables: Tables) -> None:
    """Parquet tables in one zip file, whose checksums show any damage."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, rows in tables.items():
            content = rows.to_parquet(index=False, compression="zstd", use_dictionary=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), content)
