"""Seed the table of scored detections, so that the past keeps its classes and its fires."""

from collections import defaultdict
from datetime import date

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.fires import MEMBER_TYPES
from firesift.core.ids import among, positions
from firesift.core.tables import as_table
from firesift.core.twins import same_detections
from firesift.fires.user_labels import UserFiles
from firesift.flows.migration.sources import SAID_TYPES, OldAnswers
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import in_scoring_order, with_answers
from firesift.storage.corrections import DecisionLog
from firesift.storage.detection_files import DamagedDetectionsError
from firesift.storage.detections import DetectionStore
from firesift.storage.fires import FireStore
from firesift.storage.scored import ANSWER_TYPES, DETECTION_COLUMNS, scored_table
from firesift.storage.workspace import Workspace

_FIRE = schema.CLASSES[schema.FIRE]
_CORRECTED, _AT_KNOWN_SITE = "corrected by a user", "known site: "
# A perimeter is simplified, so a pixel's centre can lie just outside it.
_MARGIN_DEGREES = 0.001


def seed_scored(
    workspace: Workspace, on_record: pd.Series, published: pd.DataFrame, regional: pd.DataFrame
) -> pd.DataFrame:
    """Gives the detections, each with its `event_id`, of fires that are not yet `on_record`."""
    old, table = OldAnswers(workspace), scored_table(workspace)
    members = _members_by_day(workspace)
    decided = pd.Series(
        [each.id for decision in DecisionLog(workspace).read() for each in decision.detections],
        dtype="str",
    )
    unrecorded = [as_table([], SAID_TYPES)]
    for day in sorted(old.days() | members.keys()):
        rows = _with_events(old.last_said(day), published, regional)
        # Whatever made no fire was usual for its site. For the rest, the record has the last word.
        is_burning = (rows["class"] == _FIRE) & rows["event_id"].notna()
        is_burning &= ~among(rows["event_id"], on_record)
        unrecorded.append(rows[is_burning])
        rows["usual"] = (rows["class"] == _FIRE) & ~is_burning
        rows["known_site"] = rows["class"].where(rows["reason"].str.startswith(_AT_KNOWN_SITE))

        stored = _stored_detections(workspace, day)
        rows = _with_first_answers(_with_values_of(stored, rows), old.first_said(day), decided)
        if day in members:
            rows = _with_members(rows, _with_values_of(stored, pd.concat(members[day])))
        rows = _without_corrections(workspace, rows, stored)
        kept = table.read(day)
        table.write(day, in_scoring_order(pd.concat([kept, rows[~among(rows["id"], kept["id"])]])))
    return pd.concat(unrecorded, ignore_index=True)


def _members_by_day(workspace: Workspace) -> dict[date, list[pd.DataFrame]]:
    store, members = FireStore(workspace), defaultdict(list)
    store.catch_up()
    for last_day in store.days():
        rows = store.table("members", [last_day])
        for day, part in rows.groupby(rows["acquired_at"].dt.date):
            members[day].append(part)
        store.release()
    return members


def _with_events(
    rows: pd.DataFrame, published: pd.DataFrame, regional: pd.DataFrame
) -> pd.DataFrame:
    """0.1.0 gave a detection no `event_id`, but it lies within its event's outline and time."""
    burning = regional[~regional["usual"]].drop_duplicates("id").set_index("id")["event"]
    event_ids = rows["event_id"].fillna(rows["id"].map(burning).astype("str"))
    unnamed = rows[event_ids.isna() & ~among(rows["id"], regional["id"])]
    if len(unnamed):
        times = unnamed["acquired_at"]
        fires = published[
            (published["first_seen"] <= times.max()) & (published["last_seen"] >= times.min())
        ]
        points = shapely.STRtree(np.asarray(shapely.points(*schema.coordinates(unnamed))))
        fire, row = points.query(fires["geometry"].to_numpy(object), "dwithin", _MARGIN_DEGREES)
        pairs = fires.iloc[fire].set_axis(unnamed.index[row]).assign(time=times.array[row])
        pairs = pairs[pairs["time"].between(pairs["first_seen"], pairs["last_seen"])]
        event_ids = event_ids.fillna(pairs["id"].groupby(level=0).last())
    return rows.assign(event_id=event_ids)


def _stored_detections(workspace: Workspace, day: date) -> pd.DataFrame:
    store, days = DetectionStore(workspace), DayRange(day, day)
    try:
        return schema.without_copies(pd.concat([store.superseded(days), store.read(days)]))
    except DamagedDetectionsError:
        return schema.no_detections()


def _with_values_of(stored: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Fill in the FIRMS values that the rows lack."""
    rows = as_table(rows, SAID_TYPES).reset_index(drop=True)
    values = stored.reindex(positions(rows["id"], stored["id"])).set_axis(rows.index)
    lacking = [name for name in DETECTION_COLUMNS if rows[name].hasnans]
    return rows.assign(**{name: rows[name].fillna(values[name]) for name in lacking})


def _with_first_answers(rows: pd.DataFrame, kept: pd.DataFrame, decided: pd.Series) -> pd.DataFrame:
    """A kept answer that a user had overruled was no longer the model's, and is left out."""
    first = kept.set_index("id").reindex(rows["id"]).set_axis(rows.index)
    was_corrected = among(rows["id"], decided) | (rows["reason"] == _CORRECTED)
    is_users = (was_corrected & first["p_fire"].isin([0, 1])) | rows["known_site"].notna()
    first = first.mask(is_users, axis=0).assign(processing="nrt")
    return rows.assign(
        **{f"first_{n}": first[n] for n in ("class", "p_fire", "model", "processing")}
    )


def _without_corrections(
    workspace: Workspace, rows: pd.DataFrame, stored: pd.DataFrame
) -> pd.DataFrame:
    """Corrections are applied when the table is read, so that an undo needs the model's answer."""
    corrected = rows["id"][rows["reason"] == _CORRECTED]
    detections = in_scoring_order(stored[among(stored["id"], corrected)])
    if detections.empty:
        return rows
    users = UserFiles(workspace, lenient=True).labels(detections)
    answers = with_answers(workspace, detections, load_model(workspace), users)
    index = rows.index[positions(answers["id"], rows["id"])]
    rows.loc[index, list(ANSWER_TYPES)] = as_table(answers, ANSWER_TYPES).set_axis(index)
    return rows


def _with_members(rows: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """The members of fires exactly as the record has them, so that it stays as it is."""
    found = same_detections(members, rows)
    said = as_table(rows.reindex(found).set_axis(members.index), SAID_TYPES)
    own = [name for name in MEMBER_TYPES if name in SAID_TYPES] + DETECTION_COLUMNS
    said = said.assign(**members[list(dict.fromkeys(own))], usual=False, superseded=False)
    said["class"] = _FIRE
    others = rows.assign(superseded=rows.index.isin(found))[~among(rows["id"], members["id"])]
    return pd.concat([said, others], ignore_index=True)
