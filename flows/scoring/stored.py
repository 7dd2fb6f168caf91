"""Run the scoring and tracking stages over any stored days."""

from dataclasses import replace

import pandas as pd

from firesift.core.coverage import DayRange
from firesift.fires.record import FireRecord
from firesift.fires.scored import ScoredDetections
from firesift.fires.whole_fires import around, with_whole_fires
from firesift.flows.scoring.stage import Scoring
from firesift.storage.detections import DetectionStore
from firesift.storage.selection import Selection


def complete_record(selection: Selection, scored: ScoredDetections, record: FireRecord) -> None:
    """Score what has no answer yet, and track the selection's fires from beginning to end."""
    nearby = replace(selection, region=around(selection.region))

    def answered(days: DayRange) -> pd.DataFrame:
        for month in DetectionStore(selection.workspace).stored_months(days).values():
            Scoring(scored, replace(nearby, days=month & days)).complete()
        return scored.read(replace(nearby, days=days))

    with_whole_fires(answered(selection.days), selection.days, answered)
    record.follow(scored)
