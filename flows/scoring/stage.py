"""The scoring stage, which alone writes the table of scored detections."""

import logging
from collections import defaultdict
from contextlib import nullcontext
from datetime import date, timedelta
from functools import cached_property
from importlib.metadata import version

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.ids import among
from firesift.core.tables import as_table
from firesift.core.twins import same_detections
from firesift.dataset.lineage import note_changes
from firesift.dataset.rasters import with_rasters_at_night
from firesift.dataset.world import known_world
from firesift.features.history.periods import HISTORY_DAYS
from firesift.features.inputs import Surroundings
from firesift.fires.scored import ScoredDetections
from firesift.flows.context.join import context_columns, with_context
from firesift.flows.context.sources import SOURCES
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import in_scoring_order, with_answers
from firesift.models.serving import Model
from firesift.models.verdicts import NO_CLASS
from firesift.storage.detections import DetectionStore
from firesift.storage.scored import (
    ANSWER_TYPES,
    DETECTION_COLUMNS,
    FIRST_ANSWER_TYPES,
    SCORED_TYPES,
)
from firesift.storage.selection import Selection
from firesift.storage.stamps import files_stamp, stamp_of

_log = logging.getLogger(__name__)
Mask = NDArray[np.bool_]
_PLACE = ["acquired_at", "longitude", "latitude"]


class Scoring:
    """Brings the scored rows of a selection into line with its detections."""

    def __init__(self, scored: ScoredDetections, selection: Selection) -> None:
        self._scored, self._selection, self._workspace = scored, selection, selection.workspace

    @cached_property
    def model(self) -> Model:
        return load_model(self._workspace)

    @cached_property
    def model_stamp(self) -> str:
        """All that an answer depends on, apart from the recent rows. It changes at least daily."""
        today = self._selection.now.date()
        past = DayRange(today - timedelta(days=HISTORY_DAYS), today - timedelta(days=1))
        fetched: dict[tuple[object, ...], set[date]] = defaultdict(set)
        for part in DetectionStore(self._workspace).coverage.read(past):
            way = part.satellite, part.source, part.standard, part.area.bounds
            fetched[way].update(part.days & past)
        return stamp_of(
            version("firesift"),
            self.model.card.id,
            self._scored.user_files.sites_stamp,
            known_world(self._workspace.settings).fingerprint,
            today,
            sorted((way, len(days)) for way, days in fetched.items()),
        )

    def stamp(self) -> str:
        """Of what the answers are made from."""
        workspace, days = self._workspace, self._selection.days
        read = [each for each in SOURCES if set(each.inputs) & set(self.model.card.inputs)]
        return stamp_of(
            self.model_stamp,
            DetectionStore(workspace).stamp(days),
            [source.table(workspace).stamp() for source in read],
            files_stamp(workspace.settings.rasters),
            days,
            self._selection.region and self._selection.region.area.wkb,
        )

    def renew(self) -> None:
        """Score each row whose answer may differ from the stored one."""
        matched = _Matched(self._scored, self._selection)
        rows, before = matched.rows, matched.before
        stamps = self._row_stamps(rows)
        is_changed = matched.has_changed | (before["row_stamp"] != stamps).fillna(True).to_numpy(
            bool
        )
        is_stale = is_changed | (before["model_stamp"] != self.model_stamp).to_numpy()
        changes = pd.concat([rows.loc[is_changed, _PLACE], matched.superseded[_PLACE]])
        if (
            len(changes) and not is_stale.all()
        ):  # those rows are part of their later neighbours' past
            is_later = (rows["acquired_at"] >= changes["acquired_at"].min()).to_numpy()
            is_stale[is_later] |= Surroundings(changes).holds(rows[is_later])
        _log.info("Scoring %d of %d recent detections", is_stale.sum(), len(rows))
        if is_stale.any():
            note_changes(self._workspace, self.model.card)
        fresh = self._answered(matched, is_stale)
        fresh = fresh.assign(row_stamp=stamps[is_stale], model_stamp=self.model_stamp)
        self._write(fresh, matched.superseded)

    def complete(self) -> None:
        """Score only the rows that have no answer, or whose known site has changed."""
        matched = _Matched(self._scored, self._selection)
        before = matched.before
        is_stale = before["id"].isna() | (
            before["known_site"].fillna("") != matched.sites.fillna("")
        )
        is_reprocessed = matched.has_changed & ~is_stale.to_numpy()
        answers = before.loc[is_reprocessed, [*ANSWER_TYPES, *FIRST_ANSWER_TYPES]]
        inherited = answers.join(matched.rows[DETECTION_COLUMNS]).assign(superseded=False)
        self._write(self._answered(matched, is_stale.to_numpy()), inherited, matched.superseded)

    def _answered(self, matched: "_Matched", chosen: Mask) -> pd.DataFrame:
        if not chosen.any():
            return as_table([], SCORED_TYPES)
        users = None if matched.users is None else matched.users[np.flatnonzero(chosen)]
        rows = matched.rows[chosen]
        answered = with_answers(self._workspace, rows.reset_index(drop=True), self.model, users)
        answered = answered.set_axis(rows.index).assign(known_site=matched.sites, superseded=False)
        said_now = answered[["model_class", "model_p_fire", "model", "processing"]]
        said_now = as_table(said_now.set_axis(list(FIRST_ANSWER_TYPES), axis=1), FIRST_ANSWER_TYPES)
        before = matched.before[chosen]
        first = before[list(FIRST_ANSWER_TYPES)].mask(before["id"].isna(), said_now, axis=0)
        return as_table(answered.join(first), SCORED_TYPES)

    def _row_stamps(self, rows: pd.DataFrame) -> NDArray[np.int64]:
        """A number for each row, which changes with its values or the context that is read."""
        values = with_rasters_at_night(self._workspace, rows, self.model.card.inputs)
        values = values.drop(columns="id")
        read = context_columns().keys() & set(self.model.card.inputs)
        if read and len(rows):
            values = values.join(with_context(self._workspace, rows).reindex(columns=sorted(read)))
        return pd.util.hash_pandas_object(values, index=False).to_numpy().view(np.int64)

    def _write(self, *parts: pd.DataFrame) -> None:
        rows = pd.concat([as_table(part, SCORED_TYPES) for part in parts], ignore_index=True)
        if rows.empty:
            return
        table, numbers = self._scored.table, schema.days(rows)
        with nullcontext() if table.is_draft else self._workspace.lock("scored"):
            for number in np.unique(numbers):
                day, fresh = schema.day_of(number), rows[numbers == number]
                stored = table.read(day)
                others = stored[~among(stored["id"], fresh["id"])]
                table.write(day, in_scoring_order(pd.concat([others, fresh])))


class _Matched:
    """A selection's detections, and beside each its row of the table `before`, or nulls."""

    def __init__(self, scored: ScoredDetections, selection: Selection) -> None:
        self.rows = in_scoring_order(selection.read())
        stored = scored.table.read_days(selection.days)
        stored = stored[selection.holds(stored)].reset_index(drop=True)
        found = same_detections(self.rows, stored)
        self.before = stored.reindex(found).set_axis(self.rows.index)
        is_same = self.before["id"] == self.rows["id"]
        is_same &= self.before["processing"] == self.rows["processing"]
        self.has_changed: Mask = (~is_same | self.before["superseded"].eq(True)).to_numpy()

        # A row that is merely missing may lie in a damaged file, and so it stays.
        gone = stored[~stored["superseded"] & ~among(stored["id"], self.rows["id"])]
        if len(gone):
            replaced = DetectionStore(selection.workspace).superseded(selection.days)
            gone = gone[gone.index.isin(found) | among(gone["id"], replaced["id"])]
        self.superseded = gone.assign(superseded=True)

        self.users = scored.user_files.labels(self.rows)
        codes = np.full(len(self.rows), NO_CLASS) if self.users is None else self.users.site_class
        self.sites = pd.Series(pd.Categorical.from_codes(codes, pd.Index(schema.CLASSES))).astype(
            "str"
        )
