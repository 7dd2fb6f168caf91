"""The layer of fires' mapped scars."""

import pandas as pd
import shapely

from firesift.core.coverage import DayRange
from firesift.core.fires import Status
from firesift.core.scars import FOLLOWED_FOR, SCAR_TYPES
from firesift.fires.facts.burnt import mapped_scars
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import Snapshot
from firesift.storage.layers import LayerFormat
from firesift.storage.scars import ScarStore
from firesift.storage.styles import Fill, categorized


def _build(snapshot: Snapshot) -> pd.DataFrame:
    fires, now = snapshot.events, snapshot.now
    if snapshot.dated_days is not None:  # a scar can come long after its fire has left `events`
        days = DayRange((now - FOLLOWED_FOR).date(), now.date())
        ids = ScarStore(snapshot.workspace).ended_in(days)["id"].tolist()
        fires = snapshot.record.without_status(now, snapshot.region, ids=ids) if ids else fires[:0]
    fires = fires[fires["status"] != Status.DISMISSED]
    scars = mapped_scars(snapshot.record, fires)[list(SCAR_TYPES)]
    scars["geometry"] = shapely.from_wkb(scars["geometry"].to_numpy(object))
    return scars.join(fires[["longitude", "latitude"]]).reset_index(drop=True)


_STYLE = categorized("'burnt'", {"burnt": Fill("burnt", "60,40,30,140", "#3c281e", 0.2)})
BURNT_AREAS = Layer(LayerFormat("burnt_areas", _STYLE), _build)
