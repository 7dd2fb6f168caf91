"""What people's decisions amount to: dismissed fires, and detections with another class."""

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import Ints
from firesift.core.twins import same_detections
from firesift.models.verdicts import NO_CLASS
from firesift.storage.corrections import CorrectedDetection, Decision, DecisionLog, not_undone
from firesift.storage.workspace import Workspace


def dismissals(workspace: Workspace) -> dict[str, Decision]:
    """The decisions that stand and dismiss a fire, by its id at the time."""
    standing: list[Decision] = []
    for decision in not_undone(DecisionLog(workspace).read()):
        if decision.kind != "fire":
            continue
        if decision.new_class != schema.CLASSES[schema.FIRE]:
            standing.append(decision)
            continue
        # A confirmation also lifts the dismissal of a part that had another id then.
        confirmed = {each.id for each in decision.detections}
        standing = [
            earlier
            for earlier in standing
            if earlier.id != decision.id
            and confirmed.isdisjoint(each.id for each in earlier.detections)
        ]
    return {decision.id: decision for decision in standing}


def as_corrected(rows: pd.DataFrame) -> list[CorrectedDetection]:
    records = rows[list(CorrectedDetection.model_fields)].to_dict("records")
    return [CorrectedDetection.model_validate(record) for record in records]


def corrected_classes(rows: pd.DataFrame, corrections: pd.DataFrame) -> Ints:
    """Each row's class `code` by the corrections, which follow it through reprocessing."""
    classes = np.full(len(rows), NO_CLASS, np.int64)
    found = same_detections(corrections, rows)
    classes[found[found >= 0]] = corrections["code"][found >= 0]
    return classes
