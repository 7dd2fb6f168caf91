"""The table of scored detections. Only the scoring stage writes it."""

from firesift.core import schema
from firesift.storage.daily import DailyTable
from firesift.storage.workspace import Workspace

# What later stages need of a detection, so that they read no other table.
DETECTION_COLUMNS = [
    *("id", "acquired_at", "longitude", "latitude", "satellite", "instrument"),
    *("scan", "track", "frp", "confidence", "daynight", "processing"),
]
# The current answer: the model's, with the user's known sites. Corrections are in `decisions/`.
ANSWER_TYPES = {
    "class": "str",
    "p_fire": "float64",
    "review": "bool",
    "reason": "str",
    "rule": "str",
    "usual": "bool",
    **dict.fromkeys(("site_kind", "site_name", "model", "inputs", "land_cover"), "str"),
    # The class of the user's known site there, when it was scored.
    "known_site": "str",
}
# What the model alone said when it first saw the detection. It never changes.
FIRST_ANSWER_TYPES = {
    "first_class": "str",
    "first_p_fire": "float64",
    "first_model": "str",
    "first_processing": schema.DTYPES["processing"],
}
SCORED_TYPES = {
    **{name: schema.DTYPES[name] for name in DETECTION_COLUMNS},
    **ANSWER_TYPES,
    **FIRST_ANSWER_TYPES,
    # FIRMS has replaced or withdrawn the row. It stays, so that a missing row means nothing.
    "superseded": "bool",
    # Stamps of what the answer was made from: the row and its context, and all else.
    "row_stamp": "Int64",
    "model_stamp": "str",
}


def scored_table(workspace: Workspace, is_draft: bool = False) -> DailyTable:
    keys = "id", "acquired_at", "longitude", "latitude", "satellite", "class"
    return DailyTable(workspace, "scored", SCORED_TYPES, keys, is_draft)
