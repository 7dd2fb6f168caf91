"""The layer of fire events."""

import pandas as pd

from firesift.fires.facts.listed import with_facts
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import Snapshot
from firesift.storage.layers import LayerFormat
from firesift.storage.styles import Fill, categorized


def _build(snapshot: Snapshot) -> pd.DataFrame:
    return with_facts(snapshot.record, snapshot.events, snapshot.now)


def _split(snapshot: Snapshot, events: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {f"events/{snapshot.now.date()}": events[events["active"]], "events": events}


_STYLE = categorized(
    "if(active, 'active', 'out')",
    {
        "active": Fill("active", "230,159,0,110", outline="#d55e00", outline_width=0.6),
        "out": Fill("no longer seen", "120,120,120,90", outline="#555555"),
    },
)
EVENTS = Layer(LayerFormat("events", _STYLE), _build, _split)
