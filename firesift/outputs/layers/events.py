"""The layer of fire events."""

import pandas as pd

from firesift.core.fires import Status
from firesift.fires.facts.listed import with_facts
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import Snapshot
from firesift.storage.layers import LayerFormat
from firesift.storage.styles import Fill, categorized


def _build(snapshot: Snapshot) -> pd.DataFrame:
    fires, record, now = snapshot.events, snapshot.record, snapshot.now
    if snapshot.scan_days:
        provisional = record.scanned(now).provisional(snapshot.region, snapshot.scan_days)
        fires = pd.concat([fires, provisional], ignore_index=True)
    return with_facts(record, fires, now)


def _split(snapshot: Snapshot, events: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {f"events/{snapshot.now.date()}": events[events["active"]], "events": events}


_UNKNOWN = "142,91,191,80", "#6b3fa0"
STATUS_FILLS: dict[str, Fill] = {
    Status.BURNING: Fill("burning", "230,159,0,110", "#d55e00", 0.6),
    Status.NOT_WATCHED: Fill("not watched", *_UNKNOWN),
    Status.STILL_HOT: Fill("still hot", *_UNKNOWN),
    Status.BEYOND_REGION: Fill("may have left the region", *_UNKNOWN),
    Status.NOT_CONFIRMED: Fill("not confirmed", *_UNKNOWN),
    Status.NO_LONGER_SEEN: Fill("no longer seen", "120,120,120,90", "#555555"),
    Status.DISMISSED: Fill("dismissed", "0,0,0,0", "#999999"),
}
EVENTS = Layer(LayerFormat("events", categorized("status", STATUS_FILLS)), _build, _split)
