"""A region's recent scores, kept from run to run so that only what has changed is scored again."""

import logging
from collections import defaultdict
from datetime import date, timedelta
from importlib.metadata import version

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.features.history.periods import HISTORY_DAYS
from firesift.features.inputs import Surroundings
from firesift.fires.user_labels import UserFiles
from firesift.flows.context.join import context_columns, with_context
from firesift.flows.context.rasters import with_rasters_at_night
from firesift.flows.modelling.registry import load_model
from firesift.flows.modelling.world import known_world
from firesift.flows.scoring.score import in_scoring_order, score
from firesift.storage.detections import DetectionStore
from firesift.storage.files import fingerprint
from firesift.storage.publication import Publication
from firesift.storage.selection import Selection

_log = logging.getLogger(__name__)
_PLACE = ["acquired_at", "longitude", "latitude"]


class NightScores:
    def __init__(self, selection: Selection, publication: Publication) -> None:
        self._selection = selection
        self._publication = publication
        self._user_files = UserFiles.for_night(selection.workspace)
        self.model = load_model(selection.workspace)
        # All that an answer depends on, apart from the recent rows. It changes at least daily.
        world = known_world(selection.workspace.settings)
        digests = self._user_files.fingerprint, world.fingerprint
        self.basis = fingerprint(
            repr((version("firesift"), self.model.card.id, digests, self._fetched()))
        )
        # The rows that this run scored.
        self.fresh = pd.DataFrame()
        self._to_keep: pd.DataFrame | None = None

    def _fetched(self) -> object:
        """How many earlier days were fetched, in each way. More history changes the answers."""
        today = self._selection.now.date()
        past = DayRange(today - timedelta(days=HISTORY_DAYS), today - timedelta(days=1))
        days: dict[tuple[object, ...], set[date]] = defaultdict(set)
        for part in DetectionStore(self._selection.workspace).coverage.read(past):
            days[part.satellite, part.source, part.standard, part.area.bounds].update(
                part.days & past
            )
        return today, sorted((way, len(each)) for way, each in days.items())

    def update(self) -> pd.DataFrame:
        """The selected detections in order of time, with their answers."""
        rows = in_scoring_order(self._selection.read())
        hashes = self._hashes(rows)
        earlier = self._earlier()
        stale = np.ones(len(rows), bool) if earlier is None else _stale(rows, hashes, earlier)
        _log.info("Scoring %d of %d recent detections", stale.sum(), len(rows))
        workspace = self._selection.workspace
        self.fresh = score(workspace, rows[stale], self.model, user_files=self._user_files)
        answers = self.fresh.drop(columns=[*rows.columns, *context_columns()], errors="ignore")
        answers = answers.astype({"reason": "str", "inputs": "str"}).set_axis(rows.index[stale])
        if earlier is not None:
            known = earlier.set_index("hash").loc[hashes[~stale]].set_axis(rows.index[~stale])
            known = known.drop(columns=_PLACE)
            answers = pd.concat([known, answers]).sort_index() if stale.any() else known
        if earlier is None or stale.any() or len(earlier) != len(rows):
            self._to_keep = answers.join(rows[_PLACE]).assign(hash=hashes)
        return rows.join(answers)

    @property
    def has_changed(self) -> bool:
        return self._to_keep is not None

    def keep(self) -> None:
        if self._to_keep is not None:
            self._publication.state.keep_table("scores", self._to_keep.assign(basis=self.basis))

    def _earlier(self) -> pd.DataFrame | None:
        if self._publication.is_replay:
            return None
        earlier = self._publication.state.table("scores")
        if earlier is None or earlier.empty or "land_cover" not in earlier:
            return None
        if earlier["basis"].iloc[0] != self.basis:
            return None
        return earlier.drop(columns="basis")

    def _hashes(self, rows: pd.DataFrame) -> NDArray[np.uint64]:
        """A number for each row, which changes with its values or the context that is read."""
        values = with_rasters_at_night(self._selection.workspace, rows, self.model.card.inputs)
        values = values.drop(columns="id")
        read = context_columns().keys() & set(self.model.card.inputs)
        if read and len(rows):
            context = with_context(self._selection.workspace, rows)
            values = values.join(context.reindex(columns=sorted(read)))
        return np.asarray(pd.util.hash_pandas_object(values, index=False), np.uint64)


def _stale(
    rows: pd.DataFrame, hashes: NDArray[np.uint64], earlier: pd.DataFrame
) -> NDArray[np.bool_]:
    """Rows that are new, and those whose inputs a new or withdrawn row may be part of."""
    is_new = ~np.isin(hashes, earlier["hash"])
    withdrawn = earlier[~np.isin(earlier["hash"], hashes)]
    if len(rows):  # not those that have only grown too old
        withdrawn = withdrawn[schema.days(withdrawn) >= schema.days(rows).min()]
    changed = pd.concat([rows.loc[is_new, _PLACE], withdrawn[_PLACE]])
    if changed.empty or rows.empty:
        return is_new
    is_later = (rows["acquired_at"] >= changed["acquired_at"].min()).to_numpy()
    stale = is_new.copy()
    stale[is_later] |= Surroundings(changed).holds(rows[is_later])
    return stale
