"""Record a person's decision on a fire or a detection, or take one back."""

import getpass
import logging
import re
from datetime import UTC, datetime

import pandas as pd
import shapely

from firesift.alerts.current import RegionView
from firesift.alerts.pager import Pager
from firesift.connectors.files.user_labels import FIRE_ID, class_code, parse_detection_ids
from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.errors import InputError
from firesift.core.fires import MAY_STILL_BURN, Status
from firesift.core.region import Region
from firesift.core.twins import same_detections
from firesift.fires.decisions import as_corrected
from firesift.fires.facts.threat import Threats
from firesift.fires.record import FireRecord, birthday
from firesift.fires.scored import ScoredDetections
from firesift.fires.wording import area_text
from firesift.flows.scoring.stored import complete_record
from firesift.storage.corrections import Decision, DecisionLog, not_undone
from firesift.storage.detections import DetectionStore
from firesift.storage.publication import RegionState
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


def decide(
    workspace: Workspace,
    target: str,
    class_word: str,
    note: str = "",
    by: str | None = None,
    is_sure: bool = False,
) -> Decision:
    """Give a class to one detection, or to all that a fire has now."""
    code = class_code(class_word)
    if code is None:
        raise InputError(f"{class_word!r} is no class. Give one of {', '.join(schema.CLASSES)}.")
    record = FireRecord(workspace)
    fire_id = _fire_id(workspace, record, target)
    rows = record.members([fire_id]) if fire_id else _stored_detection(workspace, target)
    if fire_id and code != schema.FIRE and not is_sure:
        _refuse_if_serious(record, fire_id)
    fields = {
        "kind": "fire" if fire_id else "detection",
        "id": fire_id or rows["id"].iloc[0],
        "new_class": schema.CLASSES[code],
        "detections": as_corrected(rows),
    }
    return _carry_out(workspace, record, Decision.model_validate(fields | _signature(note, by)))


def _refuse_if_serious(record: FireRecord, fire_id: str) -> None:
    fires = record.fires(_as_of(record, fire_id), ids=[fire_id])
    threats = Threats(record, fires)
    is_serious = threats.is_large | (threats.severity == "critical")
    if (is_serious & fires["status"].isin([Status.BURNING, *MAY_STILL_BURN])).any():
        fire, word = fires.iloc[0], "large" if threats.is_large.iloc[0] else "critical"
        raise InputError(
            f"The fire {fire_id} may still burn, and is {word}: "
            f"{area_text(fire['area_km2'])}, and up to {fire['peak_frp']:,.0f} MW. To dismiss it "
            "and tell everyone so, add --yes."
        )


def _as_of(record: FireRecord, fire_id: str) -> datetime:
    """The time of the last run, since nothing later has been fetched. It may be a replay's."""
    runs = [at for state in RegionState.all(record.workspace) if (at := state.last_run_at())]
    return max([*runs, *record.members([fire_id])["acquired_at"]], default=datetime.now(UTC))


def undo(workspace: Workspace, target: str, note: str = "", by: str | None = None) -> Decision:
    """Take back every decision on a detection, or on a fire and the fires that it has absorbed."""
    record = FireRecord(workspace)
    standing = not_undone(DecisionLog(workspace).read())
    fire_id = _fire_id(workspace, record, target)
    if fire_id:
        fires = [each for each in standing if each.kind == "fire"]
        chosen = [each for each in fires if record.current_id(each.id) == fire_id]
    else:
        ids = {target.strip().lower(), _stored_detection(workspace, target)["id"].iloc[0].lower()}
        chosen = [each for each in standing if each.id.lower() in ids]
    if not chosen:
        raise InputError(f"No decision on {target} stands. See `firesift correct --list`.")
    fields = {
        "id": fire_id or chosen[-1].id,
        "undoes": [each.number for each in chosen],
        "file_id": None,
        "detections": [],
    }
    return _carry_out(
        workspace, record, chosen[-1].model_copy(update=fields | _signature(note, by))
    )


def _carry_out(workspace: Workspace, record: FireRecord, decision: Decision) -> Decision:
    """Log the decision, and bring people up to date with the fire."""
    decision = DecisionLog(workspace).add(decision)
    record.follow(ScoredDetections(workspace))
    states = RegionState.all(workspace)
    if decision.kind == "fire" and states:
        now = _as_of(record, decision.id)
        scored_until = max(state.published_at() or now for state in states)
        everywhere = Region("", shapely.union_all([state.region().area for state in states]))
        pager = Pager(workspace)
        pager.decide([RegionView(everywhere, record, now, scored_until, ids=[decision.id])])
        for warning in pager.send(now).warnings:
            _log.warning("%s", warning)
    return decision


def _signature(note: str, by: str | None) -> dict[str, object]:
    if not by:
        try:
            by = getpass.getuser()
        except (KeyError, OSError):  # a container's user may have no name
            raise InputError("Say who decides, with --by.") from None
    now = datetime.now(UTC).replace(microsecond=0)
    return {"decided_at": now, "by": _one_line(by), "note": _one_line(note)}


def _one_line(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())


def _fire_id(workspace: Workspace, record: FireRecord, target: str) -> str | None:
    """The id that a fire has now, or None if the text is not of that form."""
    typed = target.strip().lower()
    if not re.fullmatch(FIRE_ID, typed):
        return None
    fire_id = record.current_id(typed)
    if fire_id is None and (born := birthday(typed)) and workspace.exists():
        # A report or a map can show a fire of days that no night has watched.
        selection = Selection(workspace, None, DayRange(born, born), datetime.now(UTC))
        complete_record(selection, ScoredDetections(workspace), record)
        fire_id = record.current_id(typed)
    if fire_id is None and typed in record.scans.spots()["id"].tolist():
        raise InputError(
            f"No polar satellite has seen {typed}, so it has no detections to correct. If it is a "
            "plant, add it to your known sites."
        )
    if fire_id is None:
        raise InputError(f"{workspace.root} has no fire {typed}. Check the id, and --workspace.")
    return fire_id


def _stored_detection(workspace: Workspace, target: str) -> pd.DataFrame:
    """The one row with this id, or the row that FIRMS has since reprocessed it into."""
    named = parse_detection_ids(pd.Series([_one_line(target)], dtype="str"))
    if named.isna().any(axis=None):
        raise InputError(
            f"{target!r} is no id. A fire's looks like 20260731-1a2b3c4d, and a detection's like "
            "NOAA20-202608010105-3812345N-2312345E."
        )
    day = named["acquired_at"].iloc[0].date()
    stored = DetectionStore(workspace).read(DayRange(day, day))
    position = same_detections(named.assign(id=schema.detection_ids(named)), stored)
    found = stored.iloc[position[position >= 0]]
    if found.empty:
        raise InputError(
            f"{workspace.root} has no detection {target}. Check the id, and --workspace."
        )
    return found
