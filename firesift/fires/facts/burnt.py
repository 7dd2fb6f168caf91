"""How much each fire has burnt: its scar if that is mapped, and otherwise an estimate."""

from datetime import datetime

import pandas as pd

from firesift.core.scars import RANGE_COLUMNS
from firesift.features.fires.estimate import estimates
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.record import FireRecord
from firesift.storage.scars import ScarStore, is_mapped
from firesift.storage.workspace import Workspace

MAPPED = "sentinel-2"
_COLUMNS = {
    "burnt_km2": FactColumn("Burnt", "The best figure for its burnt area", "km²", "float64"),
    "burnt_low_km2": FactColumn("Burnt, at least", "The low end of its range", "km²", "float64"),
    "burnt_high_km2": FactColumn("Burnt, at most", "The high end of its range", "km²", "float64"),
    "burnt_source": FactColumn("Burnt area by", "estimate, or sentinel-2 for a mapped scar"),
}


def mapped_scars(record: FireRecord, fires: pd.DataFrame) -> pd.DataFrame:
    """On the index of their fires. A replay has only those that had been mapped by its time."""
    scars = ScarStore(record.workspace).of(fires)
    return scars[is_mapped(scars) & (scars["tried_at"] <= record.until)]


def _look_up(record: FireRecord, fires: pd.DataFrame, now: datetime) -> pd.DataFrame:
    seen = fires[fires["area_km2"] > 0]
    found = estimates(seen, record.figures_of_overpasses(seen)).assign(burnt_source="estimate")
    scars = mapped_scars(record, seen)
    found.loc[scars.index] = scars[list(RANGE_COLUMNS)].assign(burnt_source=MAPPED)
    return found.reindex(fires.index)


def _stamp(workspace: Workspace, now: datetime) -> str:
    return ScarStore(workspace).stamp()


BURNT = Fact(_COLUMNS, _look_up, _stamp)
