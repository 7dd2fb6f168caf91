"""Which fires people have dismissed."""

from datetime import datetime

from firesift.core import schema
from firesift.storage.corrections import DecisionLog, not_undone
from firesift.storage.workspace import Workspace


def dismissed_fires(workspace: Workspace) -> dict[str, datetime]:
    """Each dismissed fire's id, and the time of the last detection that the decision covers.

    That is not the time of the decision: detections arrive hours late, and nobody has judged those.
    """
    dismissed: dict[str, datetime] = {}
    for decision in not_undone(DecisionLog(workspace).read()):
        if decision.kind != "fire":
            continue
        if decision.new_class == schema.CLASSES[schema.FIRE]:
            dismissed.pop(decision.id, None)
        else:
            dismissed[decision.id] = max(each.acquired_at for each in decision.detections)
    return dismissed
