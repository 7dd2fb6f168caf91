"""Every id that a fire was ever given, with the detection that it began with.

They are kept apart from the record of fires, which gets them back from here if it is lost.
"""

import pandas as pd

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.storage.daily import DailyTable
from firesift.storage.workspace import Workspace

_TYPES = {"event_id": "str"} | {
    name: schema.DTYPES[name]
    for name in ("id", "acquired_at", "longitude", "latitude", "satellite")
}


class FireIds:
    def __init__(self, workspace: Workspace) -> None:
        self._table = DailyTable(workspace, "fire_ids", _TYPES, keys=_TYPES)

    def read(self, days: DayRange) -> pd.DataFrame:
        """The oldest first."""
        return self._table.read_days(days).sort_values("acquired_at", kind="stable")

    def add(self, firsts: pd.DataFrame) -> None:
        """Each row is a detection with its `event_id`. The caller holds the lock `fires`."""
        for number, rows in firsts[list(_TYPES)].groupby(schema.days(firsts)):
            day = schema.day_of(number)  # type: ignore[arg-type]
            both = pd.concat([self._table.read(day), rows])
            self._table.write(day, both.drop_duplicates("event_id"))
