"""The record of fires: a file for each day, with the whole fires that were last seen on it.

A change is first written whole to a journal, so a run that is stopped leaves all of it or none.
"""

import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import TypeAdapter

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.fires import MEMBER_TYPES, STORED_FIRE_TYPES, STORED_OVERPASS_TYPES
from firesift.core.ids import among, positions
from firesift.core.tables import as_table
from firesift.storage.daily import stored_days
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import DamagedError, damaged, read_shaped, replacing, write_bytes
from firesift.storage.parquet import DECODING_ERRORS, as_rows, decode_arrow, encode_parquet
from firesift.storage.stamps import Stamps, file_stamp
from firesift.storage.workspace import Workspace

Tables = dict[str, pd.DataFrame]
_TYPES: dict[str, Mapping[str, Any]] = {
    "fires": STORED_FIRE_TYPES,
    "overpasses": STORED_OVERPASS_TYPES,
    "members": MEMBER_TYPES,
}
_FIRE_COLUMN = {"fires": "id", "overpasses": "event_id", "members": "event_id"}
_JOURNAL_TYPES = _TYPES | {"replaced": STORED_FIRE_TYPES}
_KEYS = "id", "event_id", "acquired_at", "first_seen", "last_seen"


@dataclass(frozen=True)
class RecordChange:
    # The stored fires that go, with their overpasses and members.
    replaced: pd.DataFrame
    fires: pd.DataFrame
    overpasses: pd.DataFrame
    members: pd.DataFrame


class _IndexedDay(NamedTuple):
    # The file's stamp when it was written, and the day on which its earliest fire began.
    stamp: str
    since: date


class _Block(NamedTuple):
    """Several days' rows, day after day. pandas takes as long over a few rows as over thousands."""

    tables: Tables
    # By table, how many rows each day has.
    sizes: Mapping[str, list[int]]


class _HeldDay(NamedTuple):
    # Its block's tables, and by table the positions of its own rows.
    tables: Tables
    rows: Mapping[str, range]
    # The day on which its earliest fire began.
    since: date


class FireStore:
    """Days are read once and then held. Changes are held too, until they are saved."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.root / "fires"
        self._journal = self._folder / "journal.zip"
        self._held: dict[date, _HeldDay] = {}
        self._stamps: dict[date, str] = {}
        self._unsaved: set[date] = set()
        self.changes_held = 0
        self._index_path = self._folder / "days.json"
        self._index: dict[date, _IndexedDay] = {}

    def catch_up(self) -> None:
        """See what other processes have written, or had begun to write."""
        for day in list(self._held):
            if day in self._unsaved or self._stamps[day] != file_stamp(self._path(day)):
                del self._held[day]
        self._unsaved.clear()
        read = partial(read_shaped, shape=dict[date, _IndexedDay])
        self._index = read_or_set_aside(self._workspace, self._index_path, read) or {}
        if journal := self._read(self._journal, _JOURNAL_TYPES):
            self.apply(RecordChange(**journal.tables))

    def days(self) -> list[date]:
        return sorted({*stored_days(self._folder, ".zip"), *self._unsaved})

    def days_burning_in(self, span: DayRange) -> list[date]:
        """The days that may hold a fire which burnt during the span."""
        days = [day for day in self.days() if day >= span.first]
        return [day for day in days if self._since(day) <= span.last]

    def _since(self, day: date) -> date:
        indexed = self._index.get(day)
        if day in self._held or indexed is None or indexed.stamp != file_stamp(self._path(day)):
            return self._day(day).since
        return indexed.since

    def stamps(self) -> dict[date, str]:
        return {day: file_stamp(self._path(day)) for day in stored_days(self._folder, ".zip")}

    def table(self, name: str, days: Iterable[date]) -> pd.DataFrame:
        """`fires`, `overpasses` or `members`, of the fires that were last seen on these days."""
        days = list(days)
        self._read_together([day for day in days if day not in self._held])
        runs: list[tuple[pd.DataFrame, range]] = []
        for held in map(self._day, days):
            table, rows = held.tables[name], held.rows[name]
            if runs and runs[-1][0] is table and runs[-1][1].stop == rows.start:
                runs[-1] = table, range(runs[-1][1].start, rows.stop)
            elif rows:
                runs.append((table, rows))
        parts = [
            table if len(rows) == len(table) else table[rows.start : rows.stop]
            for table, rows in runs
        ]
        return pd.concat(parts, ignore_index=True) if parts else as_table([], _TYPES[name])

    def apply(self, change: RecordChange) -> None:
        """Doing it twice is the same as once."""
        self.changes_held += 1
        going = pd.concat([change.replaced["id"], change.fires["id"]])
        last_days = schema.day_numbers(change.fires["last_seen"])
        numbers = np.union1d(last_days, schema.day_numbers(change.replaced["last_seen"]))
        days = list(map(schema.day_of, numbers))
        tables, sizes = {}, {}
        for name, column in _FIRE_COLUMN.items():
            old, new = self.table(name, days), getattr(change, name)
            old_days = np.repeat(numbers, [len(self._day(day).rows[name]) for day in days])
            stays, fire = ~among(old[column], going), positions(new[column], change.fires["id"])
            both = pd.concat([old[stays], new[fire >= 0]], ignore_index=True)
            day_of_row = np.append(old_days[stays], last_days[fire[fire >= 0]])
            tables[name] = both.take(np.argsort(day_of_row, kind="stable"))
            sizes[name] = np.bincount(
                np.searchsorted(numbers, day_of_row), minlength=len(days)
            ).tolist()
        self._hold(days, _Block(tables, sizes))
        self._unsaved.update(days)

    def commit(self, change: RecordChange) -> None:
        """The caller holds the lock `fires`, and has saved what was left unsaved."""
        _write(self._journal, vars(change))
        self.apply(change)
        self.save()

    def save(self) -> None:
        """Write the unsaved days, and index every file that is new or was changed from outside."""
        index = dict(self._index)
        for day in sorted(self._unsaved):
            if self._held[day].rows["fires"]:
                _write(self._path(day), {name: self.table(name, [day]) for name in _TYPES})
            else:
                self._path(day).unlink(missing_ok=True)
                index.pop(day, None)
            self._stamps[day] = file_stamp(self._path(day))
        self._unsaved.clear()
        self.changes_held = 0
        for day, stamp in self.stamps().items():
            is_indexed = day in index and index[day].stamp == stamp
            if not is_indexed and (since := self._since(day)) <= day:
                index[day] = _IndexedDay(stamp, since)
        self._write_index(index)
        self._journal.unlink(missing_ok=True)

    def release(self, before: date = date.max) -> None:
        """Let go of the earlier days that can be read again."""
        for day in [day for day in self._held if day < before and day not in self._unsaved]:
            del self._held[day]

    def lost(self) -> list[DayRange]:
        """For each day whose file has gone or was damaged, the days on which its fires burnt."""
        gone = self._index.keys() - set(self.days())
        return [DayRange(self._index[day].since, day) for day in sorted(gone)]

    def forget_lost(self, stored_too: bool) -> None:
        days = set(self.days())
        index = {day: each for day, each in self._index.items() if day in days}
        if stored_too:
            self._write_index(index)
        self._index = index

    def followed(self) -> Stamps:
        """By day, the scored detections that the record was made from."""
        return Stamps(self._workspace, self._folder / "stamps.json")

    def _write_index(self, index: dict[date, _IndexedDay]) -> None:
        if index != self._index:
            self._index = dict(sorted(index.items()))
            write_bytes(
                self._index_path, TypeAdapter(dict[date, _IndexedDay]).dump_json(self._index)
            )

    def _day(self, day: date) -> _HeldDay:
        if day not in self._held:
            path = self._path(day)
            self._stamps[day] = file_stamp(path)
            self._hold([day], self._read(path, _TYPES) or _empty_day())
        return self._held[day]

    def _read_together(self, days: list[date]) -> None:
        """If a file is damaged or unlike the others, `_day` will read them one by one."""
        if len(days) > 1 and (days := sorted(set(days) & set(self.days()))):
            self._stamps |= {day: file_stamp(self._path(day)) for day in days}
            with suppress(DamagedError, FileNotFoundError):
                self._hold(days, _decoded(list(map(self._path, days)), _TYPES))

    def _hold(self, days: list[date], block: _Block) -> None:
        first_days = schema.day_numbers(block.tables["fires"]["first_seen"])
        limits = {name: [0, *accumulate(sizes)] for name, sizes in block.sizes.items()}
        for at, day in enumerate(days):
            rows = {name: range(each[at], each[at + 1]) for name, each in limits.items()}
            own = first_days[rows["fires"].start : rows["fires"].stop]
            since = schema.day_of(own.min()) if len(own) else date.max
            self._held[day] = _HeldDay(block.tables, rows, since)

    def _read(self, path: Path, types: Mapping[str, Mapping[str, Any]]) -> _Block | None:
        with suppress(NotADirectoryError):
            return read_or_set_aside(self._workspace, path, lambda file: _decoded([file], types))
        return None

    def _path(self, day: date) -> Path:
        return self._folder / f"{day}.zip"


def _empty_day() -> _Block:
    tables = {name: as_table([], types) for name, types in _TYPES.items()}
    return _Block(tables, {name: [0] for name in _TYPES})


def _decoded(paths: Sequence[Path], types: Mapping[str, Mapping[str, Any]]) -> _Block:
    contents, tables, sizes = [path.read_bytes() for path in paths], {}, {}
    try:
        archives = [zipfile.ZipFile(io.BytesIO(content)) for content in contents]
        for name, columns in types.items():
            files = (pa.BufferReader(archive.read(f"{name}.parquet")) for archive in archives)
            parts = [decode_arrow(file, columns, columns.keys() & _KEYS) for file in files]
            tables[name] = as_rows(pa.concat_tables(parts).combine_chunks(), columns)
            sizes[name] = list(map(len, parts))
    except (*DECODING_ERRORS, zipfile.BadZipFile, EOFError, RuntimeError) as error:
        raise damaged(paths[0], error) from None
    return _Block(tables, sizes)


def _write(path: Path, tables: Tables) -> None:
    """Parquet tables in one zip file, whose checksums show any damage."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, rows in tables.items():
            content = encode_parquet(rows, use_dictionary=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), content)
