"""The layer of scored detections."""

from datetime import timedelta

import pandas as pd

from firesift.core import schema
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import WEEK, Snapshot
from firesift.storage.layers import PROPERTIES, LayerFormat
from firesift.storage.styles import LOOKS, Marker, categorized


def _recent(snapshot: Snapshot, span: timedelta) -> pd.DataFrame:
    return snapshot.detections[snapshot.detections["acquired_at"] > snapshot.now - span]


def _build(snapshot: Snapshot) -> pd.DataFrame:
    if snapshot.dated_days is None:
        return snapshot.detections
    return _recent(snapshot, WEEK)


def _split(snapshot: Snapshot, week: pd.DataFrame) -> dict[str, pd.DataFrame]:
    day = schema.days(snapshot.detections)
    return {
        **{
            str(each): snapshot.detections[day == schema.day_number(each)]
            for each in sorted(snapshot.dated_days or ())
        },
        "last_24h": _recent(snapshot, timedelta(hours=24)),
        "last_7d": week,
        "latest": _recent(snapshot, timedelta(hours=snapshot.workspace.settings.latest_hours)),
    }


CLASS_MARKERS = {
    name: Marker(name.replace("_", " "), shape, colour, size=1.5, outline="#333333")
    for name, (colour, shape) in LOOKS.items()
}
_STYLE = categorized("class", CLASS_MARKERS)
DETECTIONS = Layer(LayerFormat("detections", _STYLE, PROPERTIES), _build, _split)
