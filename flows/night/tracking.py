"""The stages of a night from the stored detections to the record of fires."""

import pandas as pd

from firesift.core import schema
from firesift.core.errors import ServiceError, WorkspaceError
from firesift.fires.record import FireRecord
from firesift.flows.detections.unstored import fetch_unstored
from firesift.flows.modelling.registry import load_model
from firesift.flows.night.night import Night
from firesift.flows.scoring.score import score as score_rows
from firesift.flows.scoring.stage import Scoring
from firesift.storage.corrections import DecisionLog
from firesift.storage.notes import NEWS_FOR, add_notice
from firesift.storage.stamps import stamp_of


def log_corrections(night: Night) -> None:
    """A fire's row in the user's file becomes a decision on the detections that it has now."""
    if unlogged := night.scored.user_files.unlogged:
        try:
            for decision in unlogged:
                DecisionLog(night.workspace).add(decision)
        except WorkspaceError as error:  # it must not cost a night its alerts
            notice = f"A fire in the corrections file could not be logged: {error}"
            add_notice(night.workspace, notice)
        night.scored.read_user_files()


def score(night: Night) -> None:
    selection = night.open_days()
    scoring = Scoring(night.scored, selection)
    night.report.model = scoring.model.card.id
    # Only a run with a time of its own can find later rows stored, and leave them out.
    sources = scoring.stamp(), night.now if night.run.is_as_of else None
    if not night.stamps.is_current("score", stamp_of(sources, night.scored.stamps(selection.days))):
        scoring.renew()
        night.stamps.record({"score": stamp_of(sources, night.scored.stamps(selection.days))})


def track(night: Night) -> None:
    record = night.record
    record.follow(night.scored)
    if record.new_ids:
        fires = record.without_status(night.now, night.region, ids=record.new_ids)
        is_new = fires["id"].isin(record.new_ids) & (fires["last_seen"] > night.now - NEWS_FOR)
        night.report.new_events = int(is_new.sum())


def has_fallen_behind(night: Night) -> bool:
    """Whether there may be detections that the stored record of fires lacks, by a fault of ours."""
    errors = (night.errors.get(stage) for stage in ("pull", "score", "track"))
    return any(error and not isinstance(error, ServiceError) for error in errors)


def track_in_memory(night: Night) -> None:
    """If nothing can be stored, as on a full disk, people must still hear of the fires."""
    if not has_fallen_behind(night):
        return
    workspace, days, rows = night.workspace, night.last_week().days, night.last_week().read()
    if "pull" in night.errors:
        fetched = fetch_unstored(workspace.settings, night.region, days, night.now)
        rows = schema.without_copies(pd.concat([rows, fetched]))
    model, user_files = load_model(workspace), night.scored.user_files
    night.unstored = score_rows(workspace, rows, model, user_files=user_files)
    night.record = FireRecord(workspace, is_draft=True)
    night.record.follow(night.scored)
    night.record.add(night.unstored)
