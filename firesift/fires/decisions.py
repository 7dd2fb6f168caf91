"""What people's decisions amount to: dismissed fires, and detections with another class."""

import logging
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import pandas as pd

from firesift.core import schema
from firesift.core.context import as_table
from firesift.core.errors import WorkspaceError
from firesift.storage.corrections import CorrectedDetection, Decision, DecisionLog, not_undone
from firesift.storage.damage import Notices
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.fires.record import FireRecord

_log = logging.getLogger(__name__)
_CORRECTION_TYPES = {name: schema.DTYPES[name] for name in CorrectedDetection.model_fields} | {
    "code": "int64"
}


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


def corrected_detections(workspace: Workspace, in_file: pd.DataFrame, keep: bool) -> pd.DataFrame:
    """Each corrected detection with its class `code`, from the corrections file and the log.

    The newest decision on a detection counts, and any decision counts before a row of the file.
    With `keep`, the fires that the file names are logged with the detections that they have now.
    """
    decisions, tables = DecisionLog(workspace).read(), []
    if "satellite" in in_file:  # a file that can't be read withdraws none of its rows
        names_a_fire = in_file["satellite"].isna()
        tables.append(in_file[~names_a_fire])
        changes = _changes_in_file(workspace, in_file[names_a_fire], decisions)
        if keep and changes:
            _keep(workspace, changes)
        decisions += changes
    rows = [
        detection.model_dump() | {"code": schema.CLASSES.index(decision.new_class)}
        for decision in not_undone(decisions)
        for detection in decision.detections
    ]
    tables.append(pd.DataFrame(rows))
    table = pd.concat([as_table(each, _CORRECTION_TYPES) for each in tables])
    return table.drop_duplicates("id", keep="last").reset_index(drop=True)


def as_corrected(rows: pd.DataFrame) -> list[CorrectedDetection]:
    records = rows[list(CorrectedDetection.model_fields)].to_dict("records")
    return [CorrectedDetection.model_validate(record) for record in records]


def _changes_in_file(
    workspace: Workspace, fire_rows: pd.DataFrame, decisions: list[Decision]
) -> list[Decision]:
    """An undo for each fire's row that has left the file, and a decision for each new one."""
    wanted = {
        (fire_id, schema.CLASSES[code])
        for fire_id, code in zip(fire_rows["id"], fire_rows["code"], strict=True)
    }
    # A row that was undone by the command stays among these, so that it is not taken up again.
    logged = not_undone([each for each in decisions if each.file_id])
    signed = {"decided_at": datetime.now(UTC).replace(microsecond=0), "by": "the corrections file"}
    changes = [
        each.model_copy(update=signed | {"undoes": [each.number], "detections": []})
        for each in logged
        if (each.file_id, each.new_class) not in wanted
    ]
    new = wanted - {(each.file_id, each.new_class) for each in logged}
    for file_id, new_class in sorted(new):
        record = _record(workspace)
        fire_id = record.current_id(file_id)
        detections = as_corrected(record.members([fire_id])) if fire_id else []
        if not detections:
            _log.warning("The corrections file names the fire %s, which is not on record", file_id)
            continue
        fields = {"kind": "fire", "id": fire_id, "new_class": new_class, "file_id": file_id}
        changes.append(Decision.model_validate(signed | fields | {"detections": detections}))
    return changes


def _keep(workspace: Workspace, changes: list[Decision]) -> None:
    try:
        for decision in changes:
            DecisionLog(workspace).add(decision)
        _record(workspace).refresh_dismissed([decision.id for decision in changes])
    except WorkspaceError as error:  # it must not cost a night its alerts
        Notices(workspace).add(f"A fire in the corrections file could not be logged: {error}")


def _record(workspace: Workspace) -> "FireRecord":
    from firesift.fires.record import FireRecord  # which itself reads the decisions

    return FireRecord(workspace)
