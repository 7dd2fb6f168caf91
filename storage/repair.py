"""Keep the record of fetches true to the detections that are there.

The days of a lost or damaged file leave the record, so that the next pull fetches them again.
"""

import logging
import re
from collections.abc import Collection
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd

from firesift.core import schema
from firesift.core.coverage import DayRange, SatelliteDay, runs_of
from firesift.storage.coverage import CoverageStore, month_named, months_of
from firesift.storage.damage import set_aside
from firesift.storage.detection_files import (
    FULL_ROWS,
    DamagedDetectionsError,
    days_of,
    read_rows,
)
from firesift.storage.holes import split_off_holes
from firesift.storage.inventory import Inventory, StoredFile
from firesift.storage.stamps import file_stamp
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_PLACE_COLUMNS = ["acquired_at", "longitude", "latitude", "satellite", "processing"]
_MONTH = re.compile(r"\d{4}-(0[1-9]|1[0-2])")


class Repair:
    def __init__(self, workspace: Workspace, coverage: CoverageStore, holes: CoverageStore) -> None:
        self._workspace, self._coverage, self._holes = workspace, coverage, holes
        self._inventory = Inventory(workspace)
        # What was found to be lost, in words for the operator.
        self.losses: list[str] = []
        # Scoring reads a month in up to three parts, and one warning is enough.
        self._months_warned_of: set[str] = set()

    def check_all(self) -> None:
        """Set damaged files aside, in every month. Only a file that has changed is opened."""
        months = self._coverage.months() | self._inventory.months() | self._months("detections")
        for month in sorted(filter(_MONTH.fullmatch, months)):
            files = self._inventory.read(month)
            stamps = {path.name: file_stamp(path) for path in self._paths(month)}
            if files is None or stamps != {name: file.stamp for name, file in files.items()}:
                with self._workspace.lock():
                    self.check_month(month, set_damaged_aside=True)

    def warn_of_missing_files(self, days: DayRange) -> None:
        months = (self._inventory.months() & months_of(days).keys()) - self._months_warned_of
        for month in sorted(months):
            expected = self._inventory.read(month) or {}
            if expected.keys() - {path.name for path in self._paths(month)}:
                self._months_warned_of.add(month)
                _log.warning(
                    "Detections of %s are missing. `firesift backfill` fetches them again.", month
                )

    def suspect(self, month: str, path: Path) -> None:
        """Have the next check open a file, even though its size and time are as they were."""
        with self._workspace.lock():
            files = self._inventory.read(month)
            if files and path.name in files:
                files[path.name].stamp = ""
                self._inventory.write(month, files)

    def check_month(self, month: str, set_damaged_aside: bool = False) -> dict[str, StoredFile]:
        """Check one month, and return its files by name. The caller holds the workspace's lock."""
        expected = self._inventory.read(month)
        files, damaged, rows_in_last_file = {}, [], 0
        for path in self._paths(month):
            known = (expected or {}).get(path.name)
            if known and known.stamp == file_stamp(path):
                files[path.name] = known
                continue
            try:
                rows = read_rows(path)
            except DamagedDetectionsError:
                if not set_damaged_aside:
                    raise
                damaged.append(path)
                continue
            files[path.name] = StoredFile.of(path, days_of(rows))
            rows_in_last_file = len(rows)

        held = {day for file in files.values() for day in file.days}
        without_rows = set(month_named(month)) - held
        if expected is not None:
            self._forget(month, {day for file in expected.values() for day in file.days} - held)
        elif damaged or self._lacks_a_file(month, set(files)):
            self._forget(month, without_rows)
        elif not files or rows_in_last_file >= FULL_ROWS:
            # With no inventory, quiet days look just like those of a deleted last file.
            self._unsettle(month, without_rows)
        for path in damaged:
            set_aside(self._workspace, path, "it is no table of detections")
        if files != expected:
            self._inventory.write(month, files)
        return files

    def places_of(self, month: str) -> pd.DataFrame:
        """The time, place, satellite and processing of a month's rows."""
        parts = [read_rows(path, _PLACE_COLUMNS) for path in self._paths(month)]
        return pd.concat([schema.no_detections()[_PLACE_COLUMNS], *parts])

    def unwatch_holes(self, listed: Collection[SatelliteDay]) -> None:
        """Take holes that FIRMS lists out of the days that are recorded as watched."""
        for month in sorted({f"{hole.day:%Y-%m}" for hole in listed} & self._coverage.months()):
            with self._workspace.lock():
                self.move_holes(month, self.places_of(month), listed)

    def move_holes(self, month: str, rows: pd.DataFrame, listed: Collection[SatelliteDay]) -> None:
        days = month_named(month)
        watched, holes = split_off_holes(self._coverage.read(days), rows, listed)
        if holes:
            self._holes.add(days, holes)
            self._coverage.write(days, watched)

    def _lacks_a_file(self, month: str, names: set[str]) -> bool:
        """Whether a gap in the numbers, or a file of superseded rows, shows that one has gone."""
        numbered = {f"part-{number:02}.parquet" for number in range(len(names))}
        superseded = {path.name for path in self._paths(month, "superseded")}
        return not numbered | superseded <= names

    def _forget(self, month: str, lost: set[date]) -> None:
        if not lost:
            return
        days = month_named(month)
        for store in (self._coverage, self._holes):
            if parts := store.read(days):
                kept = [replace(p, days=run) for p in parts for run in runs_of(set(p.days) - lost)]
                store.write(days, kept)
        loss = (
            f"The stored detections of {len(lost)} days in {month} are lost. They are fetched "
            "again where FIRMS holds them. Ingest your own files of those days again."
        )
        _log.warning("%s", loss)
        self.losses.append(loss)

    def _unsettle(self, month: str, doubted: set[date]) -> None:
        days, parts = month_named(month), []
        for part in self._coverage.read(days):
            parts += [replace(part, days=run) for run in runs_of(set(part.days) - doubted)]
            again = runs_of(doubted.intersection(part.days))
            parts += [replace(part, days=run, settled=False) for run in again]
        if parts:
            self._coverage.write(days, parts)

    def _paths(self, month: str, folder: str = "detections") -> list[Path]:
        return sorted((self._workspace.root / folder / f"month={month}").glob("*.parquet"))

    def _months(self, folder: str) -> set[str]:
        paths = self._workspace.root.glob(f"{folder}/month=*/*.parquet")
        return {path.parent.name.removeprefix("month=") for path in paths}
