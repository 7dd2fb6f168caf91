"""The layer of fire events."""

import pandas as pd

from firesift.features.sightings import BEFORE_AN_EVENT, with_confirmations
from firesift.fires.facts.places import with_places
from firesift.flows.danger.layer import with_danger
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import Snapshot, TimeSpan, placed_photos
from firesift.storage.layers import LayerFormat
from firesift.storage.styles import Fill, categorized


def _build(snapshot: Snapshot) -> pd.DataFrame:
    events = with_danger(snapshot.events, snapshot.danger, snapshot.workspace.settings)
    events = with_places(snapshot.workspace, events, snapshot.record)
    # A photo from before the snapshot's span still confirms an event that goes on.
    start = min([snapshot.photo_span.start, *(events["first_seen"] - BEFORE_AN_EVENT)])
    span = TimeSpan(start, snapshot.photo_span.end)
    return with_confirmations(events, placed_photos(snapshot.workspace, snapshot.region, span))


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
