"""The table of scored photos, in which a sampled frame of a video is a photo too."""

from firesift.core import schema

PHOTO_CLASSES = ("fire", "nofire")
PHOTO_TABLE = {
    "path": "str",
    "class": "str",
    "p_fire": "float64",
    # From the start of a video, and null for a still.
    "seconds": "float64",
    "acquired_at": schema.DTYPES["acquired_at"],
    "latitude": "float64",
    "longitude": "float64",
    "model": "str",
    "id": "str",
}
STORED_PHOTO_TABLE = PHOTO_TABLE | {
    # A fire in a still, or in several frames in a row. Only these alert and confirm.
    "sighting": "bool",
    "alerted": "bool",
    "scored_at": schema.DTYPES["acquired_at"],
}
