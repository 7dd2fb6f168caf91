"""The list of facts about a fire. Alerts and outputs alike get them from `with_facts`."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from firesift.core.tables import as_table
from firesift.fires.facts.burnt import BURNT
from firesift.fires.facts.conditions import CONDITIONS
from firesift.fires.facts.danger import DANGER
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.facts.photos import PHOTOS
from firesift.fires.facts.places import PLACES
from firesift.fires.facts.scans import SCANS
from firesift.fires.facts.threat import THREAT
from firesift.fires.record import FireRecord
from firesift.storage.stamps import stamp_of
from firesift.storage.workspace import Workspace

FACTS: list[Fact] = [
    DANGER,
    PLACES,
    THREAT,
    BURNT,
    CONDITIONS,
    PHOTOS,
    SCANS,
]


def lasting_facts() -> list[Fact]:
    return [fact for fact in FACTS if fact.is_lasting]


def fact_columns(facts: Sequence[Fact] = FACTS) -> dict[str, FactColumn]:
    return {name: column for fact in facts for name, column in fact.columns.items()}


def with_facts(
    record: FireRecord, fires: pd.DataFrame, now: datetime, facts: Sequence[Fact] = FACTS
) -> pd.DataFrame:
    for fact in facts:
        found = fact.look_up(record, fires, now) if len(fires) else pd.DataFrame(index=fires.index)
        types = {name: column.dtype for name, column in fact.columns.items()}
        fires = pd.concat([fires, as_table(found, types)], axis=1)
    return fires


def facts_stamp(workspace: Workspace, now: datetime, facts: Sequence[Fact] = FACTS) -> str:
    return stamp_of(list(fact_columns(facts)), *(fact.stamp(workspace, now) for fact in facts))
