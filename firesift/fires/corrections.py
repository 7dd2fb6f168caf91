"""Join the user's file of corrections to the log of decisions."""

import logging
from datetime import UTC, datetime

import pandas as pd

from firesift.core import schema
from firesift.core.tables import as_table
from firesift.fires.decisions import as_corrected
from firesift.fires.record import FireRecord
from firesift.storage.corrections import CorrectedDetection, Decision, not_undone
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_TYPES = {name: schema.DTYPES[name] for name in CorrectedDetection.model_fields} | {"code": "int64"}


def corrected_detections(in_file: pd.DataFrame, decisions: list[Decision]) -> pd.DataFrame:
    """Each corrected detection with its class `code`.

    The newest decision on a detection counts, and any decision counts before a row of the file.
    """
    decided = [
        detection.model_dump() | {"code": schema.CLASSES.index(decision.new_class)}
        for decision in not_undone(decisions)
        for detection in decision.detections
    ]
    listed = in_file.dropna(subset="satellite") if len(in_file) else in_file
    table = pd.concat([as_table(listed, _TYPES), as_table(decided, _TYPES)])
    return table.drop_duplicates("id", keep="last").reset_index(drop=True)


def unlogged_decisions(
    workspace: Workspace, in_file: pd.DataFrame, decisions: list[Decision]
) -> list[Decision]:
    """An undo for each fire's row that has left the file, and a decision for each new one."""
    if "satellite" not in in_file:  # a file that can't be read withdraws none of its rows
        return []
    fire_rows = in_file[in_file["satellite"].isna()]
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
        record = FireRecord(workspace, is_draft=True)
        fire_id = record.current_id(file_id)
        detections = as_corrected(record.members([fire_id])) if fire_id else []
        if not detections:
            _log.warning("The corrections file names the fire %s, which is not on record", file_id)
            continue
        fields = {"kind": "fire", "id": fire_id, "new_class": new_class, "file_id": file_id}
        changes.append(Decision.model_validate(signed | fields | {"detections": detections}))
    return changes
