"""The nightly runs' predictions, stored so that they can be graded when NASA's labels arrive."""

from firesift.core import schema
from firesift.storage.monthly import MonthlyTable
from firesift.storage.workspace import Workspace

_TYPES = {
    **{
        name: schema.DTYPES[name]
        for name in ("id", "acquired_at", "longitude", "latitude", "satellite")
    },
    "class": "str",
    "p_fire": "float64",
    "model": "str",
}


def answers_table(workspace: Workspace) -> MonthlyTable:
    return MonthlyTable(workspace, "answers", _TYPES, ["id"], required=_TYPES)
