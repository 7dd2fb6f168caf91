"""Where and when each fire was raised, and its power in the latest geostationary scan."""

from datetime import datetime

import pandas as pd

from firesift.core import schema
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.record import FireRecord
from firesift.storage.scans import ScanStore
from firesift.storage.workspace import Workspace

_TIME = schema.DTYPES["acquired_at"]
_COLUMNS = {
    "provisional": FactColumn(
        "Provisional", "Whether only geostationary satellites have seen it", dtype="bool"
    ),
    "raised_at": FactColumn(
        "Raised at", "The scan or overpass that first made it worth telling of", dtype=_TIME
    ),
    "origin_longitude": FactColumn("Origin's longitude", "Where it was first seen", "°", "float64"),
    "origin_latitude": FactColumn("Origin's latitude", "Where it was first seen", "°", "float64"),
    "scanned_at": FactColumn("Last scanned", "The last geostationary scan to show it", dtype=_TIME),
    "scanned_by": FactColumn("Scanned by", "That scan's satellite"),
    "scan_frp": FactColumn("Scanned power", "Fire radiative power in that scan", "MW", "float64"),
}


def _look_up(record: FireRecord, fires: pd.DataFrame, now: datetime) -> pd.DataFrame:
    found = record.scanned(now).by_fire.reindex(fires["id"]).set_axis(fires.index)
    found["provisional"] = found["provisional"].eq(True)
    is_polar_first = ~found["provisional"] & ~(found["raised_at"] < fires["first_seen"])
    seen_again = fires[is_polar_first & (fires["last_seen"] > fires["first_seen"])]
    firsts = record.figures_of_overpasses(seen_again).groupby("event_id").first()
    firsts = firsts.reindex(fires["id"]).set_axis(fires.index)
    found["raised_at"] = found["raised_at"].mask(is_polar_first, fires["first_seen"])
    for name in ("longitude", "latitude"):
        origin = firsts[name].fillna(fires[name])
        found[f"origin_{name}"] = found[f"origin_{name}"].mask(is_polar_first, origin)
    return found


def _stamp(workspace: Workspace, now: datetime) -> str:
    return ScanStore(workspace).stamp()


SCANS = Fact(_COLUMNS, _look_up, _stamp, is_lasting=False)
