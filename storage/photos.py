"""The photos that were scored, and a thumbnail of each that shows a fire."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.photos import STORED_PHOTO_TABLE
from firesift.storage.files import write_bytes
from firesift.storage.monthly import MonthlyTable
from firesift.storage.workspace import Workspace


def photo_times(rows: pd.DataFrame) -> pd.Series:
    """The time at which each photo was taken or, if that is unknown, scored."""
    return rows["acquired_at"].fillna(rows["scored_at"])


class PhotoStore:
    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root
        self._table = MonthlyTable(workspace, "photos", STORED_PHOTO_TABLE, ["id"])

    def stamp(self) -> str:
        return self._table.stamp()

    def add(self, rows: pd.DataFrame, thumbnails: Mapping[str, bytes]) -> None:
        for name, jpeg in thumbnails.items():
            write_bytes(self._root / self.thumbnail_reference(name), jpeg)
        self._table.add(rows, schema.days(rows.assign(acquired_at=photo_times(rows))))

    def read(self, start: datetime, end: datetime) -> pd.DataFrame:
        days = np.arange(schema.day_number(start.date()), schema.day_number(end.date()) + 1)
        rows = self._table.read(days).drop_duplicates("id", keep="last")
        return rows[photo_times(rows).between(start, end)].reset_index(drop=True)

    def with_what_is_known(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Fill photos that are scored again with their first `scored_at`, time and place."""
        known = self._table.where("id", rows["id"]).groupby("id").first()
        known = known.reindex(rows["id"]).set_axis(rows.index)
        filled = {n: rows[n].fillna(known[n]) for n in ("longitude", "latitude", "acquired_at")}
        return rows.assign(**filled, scored_at=known["scored_at"].fillna(rows["scored_at"]))

    @staticmethod
    def thumbnail_reference(photo_id: str) -> str:
        """The path of a photo's thumbnail, relative to the workspace's root."""
        return f"thumbnails/{photo_id}.jpg"

    def thumbnail(self, photo_id: str) -> bytes | None:
        path = self._root / self.thumbnail_reference(photo_id)
        return path.read_bytes() if path.exists() else None
