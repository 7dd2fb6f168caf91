"""Which persistent site a detection belongs to, by the workspace's one record of sites."""

from datetime import datetime

import pandas as pd

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.persistence import LISTED_SITE
from firesift.core.region import Region
from firesift.core.tables import as_table
from firesift.features.site_ids import extended, recorded_ids, seeded
from firesift.features.sites import SITE_COLUMNS, YEAR
from firesift.storage.publication import RegionState
from firesift.storage.selection import Selection
from firesift.storage.sites import RECORD_TYPES, SiteStore
from firesift.storage.workspace import Workspace


def site_record(workspace: Workspace) -> pd.DataFrame:
    """The stored record or, if that is lost, the sites that the regions have."""
    record = SiteStore(workspace).read()
    if record is None:
        record = as_table([], RECORD_TYPES)
        for state in RegionState.all(workspace):
            if (sites := state.table("sites")) is not None:
                record = seeded(record, as_table(sites.assign(name=None), RECORD_TYPES))
    return record


def site_ids(workspace: Workspace, scored: pd.DataFrame) -> pd.Series:
    """Each detection's site, or null. A fire has none. It stores nothing."""
    record = extended(site_record(workspace), _at_known_sites(scored))
    others = scored.loc[_is_no_fire(scored), ["longitude", "latitude"]]
    return recorded_ids(record, others).reindex(scored.index)


def record_sites(selection: Selection, scored: pd.DataFrame) -> None:
    """Store the sites of a night's detections, so that their ids last."""
    workspace, rows = selection.workspace, _at_known_sites(scored)
    with workspace.lock("sites"):
        before = site_record(workspace)
        record = extended(before, rows)
        if record["id"].nunique() > before["id"].nunique():
            # A week shows a large plant in pieces, which its year joins up.
            year = stored_year(workspace, selection.region, selection.now)
            record = extended(before, pd.concat([year[LISTED_SITE.holds(year)], rows]))
        if len(record) > len(before):
            SiteStore(workspace).write(record)


def stored_year(workspace: Workspace, region: Region | None, now: datetime) -> pd.DataFrame:
    days = DayRange((now - YEAR).date(), now.date())
    return Selection(workspace, region, days, now).read(columns=SITE_COLUMNS)


def _is_no_fire(scored: pd.DataFrame) -> pd.Series:
    return scored["class"] != schema.CLASSES[schema.FIRE]


def _at_known_sites(scored: pd.DataFrame) -> pd.DataFrame:
    has_kind = scored.reindex(columns=["site_kind"])["site_kind"].notna()
    return scored.loc[has_kind & _is_no_fire(scored), ["longitude", "latitude"]]
