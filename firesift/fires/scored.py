"""The scored detections as later stages read them: with people's corrections applied."""

from datetime import date

import pandas as pd

from firesift.core import schema
from firesift.core.coverage import ALL_DAYS, DayRange
from firesift.core.tables import as_table
from firesift.fires.decisions import corrected_classes
from firesift.fires.user_labels import UserFiles
from firesift.models.verdicts import NO_CLASS, with_corrections
from firesift.storage.corrections import DecisionLog
from firesift.storage.scored import SCORED_TYPES, scored_table
from firesift.storage.selection import Selection
from firesift.storage.stamps import stamp_of
from firesift.storage.workspace import Workspace


class ScoredDetections:
    def __init__(self, workspace: Workspace, is_draft: bool = False) -> None:
        """What the scoring stage writes to a draft's `table` stays in memory."""
        self.workspace = workspace
        self.table = scored_table(workspace, is_draft)
        self.read_user_files()

    def read_user_files(self) -> None:
        self._decisions_read = DecisionLog(self.workspace).names()
        self.user_files = UserFiles(self.workspace, lenient=True)
        corrections = self.user_files.corrections
        numbers = schema.days(corrections)
        self._corrections = {
            schema.day_of(number): corrections[numbers == number] for number in set(numbers)
        }

    def stamps(self, days: DayRange = ALL_DAYS) -> dict[date, str]:
        if DecisionLog(self.workspace).names() != self._decisions_read:
            self.read_user_files()  # or a night would undo a decision that was made meanwhile
        stamps = {day: self.table.stamp(day) for day in self.table.days(days)}
        for day in stamps.keys() & self._corrections.keys():
            corrected = self._corrections[day]
            stamps[day] = stamp_of(stamps[day], list(corrected["id"]), list(corrected["code"]))
        return stamps

    def read(self, selection: Selection) -> pd.DataFrame:
        """The current rows, in order of time."""
        rows = self.with_superseded(selection.days)
        return rows[selection.holds(rows) & ~rows["superseded"]].reset_index(drop=True)

    def with_superseded(self, days: DayRange) -> pd.DataFrame:
        parts = [self._corrected(day) for day in self.table.days(days)]
        return pd.concat(parts, ignore_index=True) if parts else as_table([], SCORED_TYPES)

    def _corrected(self, day: date) -> pd.DataFrame:
        rows = self.table.read(day)
        if day not in self._corrections:
            return rows
        current = rows[~rows["superseded"]]
        classes = pd.Series(corrected_classes(current, self._corrections[day]), current.index)
        return with_corrections(rows, classes.reindex(rows.index, fill_value=NO_CLASS).to_numpy())
