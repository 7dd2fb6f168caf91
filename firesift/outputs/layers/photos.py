"""The layer of scored photos."""

import pandas as pd

from firesift.core.photos import PHOTO_TABLE
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import Snapshot
from firesift.storage.layers import LayerFormat
from firesift.storage.styles import PHOTO_LOOKS, Marker, categorized


def _build(snapshot: Snapshot) -> pd.DataFrame:
    return snapshot.photos[list(PHOTO_TABLE)]


_STYLE = categorized(
    "class",
    {
        name: Marker(f"photo: {name}", shape, colour, size=3, outline="#000000")
        for name, (colour, shape) in PHOTO_LOOKS.items()
    },
)
PHOTOS = Layer(LayerFormat("photos", _STYLE), _build)
