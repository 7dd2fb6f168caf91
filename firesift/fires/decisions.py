"""What people's decisions amount to: dismissed fires, and detections with another class."""

from datetime import datetime

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Ints
from firesift.core.twins import same_detections
from firesift.models.verdicts import NO_CLASS
from firesift.storage.corrections import CorrectedDetection, Decision, DecisionLog, not_undone
from firesift.storage.workspace import Workspace


def dismissed_fires(workspace: Workspace) -> dict[str, datetime]:
    """Each dismissed fire's id, and the time of the last detection that the decision covers.

    That is not the time of the decision: detections arrive hours late, and nobody has judged those.
    """
    dismissals: list[Decision] = []
    for decision in not_undone(DecisionLog(workspace).read()):
        if decision.kind != "fire":
            continue
        if decision.new_class != schema.CLASSES[schema.FIRE]:
            dismissals.append(decision)
            continue
        # A confirmation also lifts the dismissal of a part that had another id then.
        confirmed = {each.id for each in decision.detections}
        dismissals = [
            earlier
            for earlier in dismissals
            if earlier.id != decision.id
            and confirmed.isdisjoint(each.id for each in earlier.detections)
        ]
    return {
        decision.id: max(each.acquired_at for each in decision.detections)
        for decision in dismissals
    }


def as_corrected(rows: pd.DataFrame) -> list[CorrectedDetection]:
    records = rows[list(CorrectedDetection.model_fields)].to_dict("records")
    return [CorrectedDetection.model_validate(record) for record in records]


def corrected_classes(rows: pd.DataFrame, corrections: pd.DataFrame) -> Ints:
    """Each row's class `code` by the corrections, which follow it through reprocessing."""
    classes = np.full(len(rows), NO_CLASS, np.int64)
    found = same_detections(corrections, rows)
    classes[found[found >= 0]] = corrections["code"][found >= 0]
    return classes
