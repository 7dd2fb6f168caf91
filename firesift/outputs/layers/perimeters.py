"""The layer of each fire's perimeter at each overpass."""

import pandas as pd

from firesift.core.fires import OVERPASS_TYPES
from firesift.core.tables import as_table
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import Snapshot
from firesift.storage.layers import LayerFormat
from firesift.storage.styles import Fill, categorized

# A savanna has tens of thousands of specks a week, whose one perimeter is in `events`.
_MOST_FIRES_A_NIGHT = 300
_TYPES = {name: kind for name, kind in OVERPASS_TYPES.items() if name != "front"}


def _build(snapshot: Snapshot) -> pd.DataFrame:
    fires = snapshot.events
    if snapshot.dated_days is not None:
        fires = fires.nlargest(_MOST_FIRES_A_NIGHT, "area_km2")
    return as_table(snapshot.record.overpasses(fires["id"].tolist(), fronts=False), _TYPES)


_STYLE = categorized("'perimeter'", {"perimeter": Fill("perimeter", "213,94,0,15", "#d55e00", 0.2)})
PERIMETERS = Layer(LayerFormat("perimeters", _STYLE), _build)
