"""The dataset with a row for each fire."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from firesift.core.columns.choice import chosen_columns
from firesift.core.fires import FIRE_TYPES
from firesift.dataset.events import CONTEXT_COLUMNS, COURSE_COLUMNS, contexts, courses
from firesift.dataset.lineage import lineage_of
from firesift.fires.facts.listed import FACTS, fact_columns, lasting_facts, with_facts
from firesift.flows.context.join import context_columns
from firesift.flows.modelling.assembly import with_all_context
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.on_demand import score_stored
from firesift.storage.selection import Selection

# These hold only for the hour of a run.
_LEFT_OUT = ("active", "growth_km2", "frp", "direction", "speed_km_a_day", "geometry")
_ORIGIN = ("origin_longitude", "origin_latitude")


@dataclass(frozen=True)
class EventExport:
    """The whole fires that touch the selection, as the serving model finds them."""

    selection: Selection
    names: Sequence[str] = ()
    needs_lists = True

    @cached_property
    def columns(self) -> list[str]:
        own = [name for name in FIRE_TYPES if name not in _LEFT_OUT]
        known = [*own, *_ORIGIN, *fact_columns(lasting_facts()), *COURSE_COLUMNS, *CONTEXT_COLUMNS]
        return chosen_columns(self.names or known, known, {}, "column of events")

    def chunks(self) -> Iterator[pd.DataFrame]:
        workspace, wanted = self.selection.workspace, set(self.columns)
        model = load_model(workspace)
        scored = score_stored(workspace, self.selection.days, model, self.selection.region)
        snapshot = scored.snapshot()
        record, fires = snapshot.record, snapshot.events.sort_values(["first_seen", "id"])
        facts = [fact for fact in FACTS if wanted & set(fact.columns)]
        parts = [with_facts(record, fires, snapshot.now, facts)]
        if wanted & set(COURSE_COLUMNS):
            parts.append(courses(fires, record.figures_of_overpasses(fires)))
        if wanted & set(CONTEXT_COLUMNS):
            members = record.members(fires["id"].tolist())
            parts.append(contexts(fires, with_all_context(workspace, members, context_columns())))
        rows = pd.concat(parts, axis=1).reset_index(drop=True)
        lineage = lineage_of(self.selection).model_dump(mode="json")
        rows.attrs = {"lineage": lineage | {"model": model.card.id}}
        yield rows
