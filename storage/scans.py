"""The geostationary satellites' hot pixels and their spots. A writer holds the lock `scans`."""

from datetime import datetime, timedelta
from functools import partial

import pandas as pd

from firesift.core import schema
from firesift.core.scans import SCAN_TYPES, SCANS_KEPT_FOR, SPOT_TYPES
from firesift.core.tables import as_table
from firesift.storage.daily import DailyTable
from firesift.storage.damage import read_or_set_aside
from firesift.storage.parquet import read_parquet, write_parquet
from firesift.storage.stamps import file_stamp
from firesift.storage.workspace import Workspace

_UNRAISED_KEPT_FOR = timedelta(days=3)


class ScanStore:
    """A draft starts from what is stored, and changes only in memory."""

    def __init__(self, workspace: Workspace, is_draft: bool = False) -> None:
        self.workspace, self._is_draft = workspace, is_draft
        keys = "acquired_at", "spot"
        self.scans = DailyTable(workspace, "scans", SCAN_TYPES, keys, is_draft)
        self._path = workspace.root / "scans" / "spots.parquet"
        self._held: tuple[str, pd.DataFrame] | None = None
        self._drafts = 0

    def stamp(self) -> str:
        return f"draft {self._drafts}" if self._drafts else file_stamp(self._path)

    def spots(self) -> pd.DataFrame:
        if self._held is None or self._held[0] != self.stamp():
            stamp, read = self.stamp(), partial(read_parquet, types=SPOT_TYPES, keys=["id"])
            spots = read_or_set_aside(self.workspace, self._path, read)
            self._held = stamp, as_table([], SPOT_TYPES) if spots is None else spots
        return self._held[1]

    def add(self, new: pd.DataFrame, spots: pd.DataFrame) -> None:
        """The spots go first: after a kill, the pixels are fetched again and find them."""
        if self._is_draft:
            self._drafts += 1
            self._held = self.stamp(), spots
        else:
            write_parquet(self._path, spots)
        for number, rows in new.groupby(schema.days(new)):
            day = schema.day_of(number)  # type: ignore[arg-type]
            self.scans.write(day, pd.concat([self.scans.read(day), rows]))

    def prune(self, now: datetime) -> None:
        for day in self.scans.days():
            if day < (now - SCANS_KEPT_FOR).date():
                (self._path.parent / f"{day}.parquet").unlink(missing_ok=True)
        spots = self.spots()
        # A part is kept for as long as its whole, since people may know the fire by its id.
        whole = spots.set_index("id").reindex(spots["part_of"].fillna(spots["id"]))
        age = now - whole["last_seen"]
        is_kept = (age < _UNRAISED_KEPT_FOR) | (whole["raised_at"].notna() & (age < SCANS_KEPT_FOR))
        if not is_kept.all():
            write_parquet(self._path, spots[is_kept.to_numpy()])
