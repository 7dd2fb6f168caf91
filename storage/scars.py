"""The scars that have been looked for: a row for each fire, and a GeoTIFF of its severity."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.scars import MOST_HIDDEN, SCAR_TYPES
from firesift.core.tables import as_table
from firesift.storage.files import write_bytes
from firesift.storage.monthly import MonthlyTable
from firesift.storage.stamps import stamp_of
from firesift.storage.workspace import Workspace

_TYPES = SCAR_TYPES | {"area_km2": "float64", "tried_at": schema.DTYPES["acquired_at"]}
# A row holds only for the fire as it was, so one that has burnt on or merged is mapped again.
_FIRE = ["id", "first_seen", "last_seen"]
# Of the fire's pixels. If less is found, it may have burnt under the trees.
_LEAST_SHARE = 0.02


class ScarStore:
    """Rows lie in the month in which their fire was last seen."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root
        self._table = MonthlyTable(workspace, "scars", _TYPES, ["id"])

    def stamp(self) -> str:
        return self._table.stamp()

    def stamps(self) -> dict[date, str]:
        """By the day on which their fires were last seen, of the scars that count."""
        rows = self._table.read_all()
        rows = rows[is_mapped(rows)]
        days = rows.groupby(rows["last_seen"].dt.date)
        return {day: stamp_of(own[["id", "burnt_km2"]].to_numpy().tolist()) for day, own in days}

    def of(self, fires: pd.DataFrame) -> pd.DataFrame:
        """Each fire's row on its index, with nulls where it has none. `geometry` is WKB."""
        stored = self._table.read(_days(fires))
        keys = as_table(fires, {name: _TYPES[name] for name in _FIRE})
        return keys.merge(stored, "left").set_axis(fires.index)

    def ended_in(self, days: DayRange) -> pd.DataFrame:
        numbers = np.array([schema.day_number(day) for day in days])
        rows = self._table.read(numbers)
        return rows[np.isin(_days(rows), numbers)]

    def add(self, scar: Mapping[str, Any]) -> bool:
        """A try that brought no figures leaves those of an earlier one. Gives `is_mapped`."""
        rows = pd.DataFrame([scar])
        if "geometry" in scar:
            rows["geometry"] = shapely.to_wkb(rows["geometry"])
        else:
            rows = self.of(rows).assign(tried_at=scar["tried_at"]).fillna({"hidden_share": 1.0})
        self._table.add(rows, _days(rows))
        return bool(is_mapped(rows).item())

    def write_severity(self, id: str, geotiff: bytes) -> str:
        """Gives its path from the workspace's root."""
        name = f"scars/severity/{id}.tif"
        write_bytes(self._root / name, geotiff)
        return name


def is_mapped(scars: pd.DataFrame) -> pd.Series:
    """Whether each is a better figure than its fire's estimate."""
    is_found = scars["burnt_km2"] >= _LEAST_SHARE * scars["area_km2"]
    return pd.Series(is_found & (scars["hidden_share"] <= MOST_HIDDEN))


def _days(fires: pd.DataFrame) -> np.ndarray:
    return np.asarray(fires["last_seen"].to_numpy("datetime64[D]")).astype(np.int64)
