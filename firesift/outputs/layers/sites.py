"""The layer of persistent heat sites."""

from contextlib import nullcontext

import numpy as np
import pandas as pd

from firesift.core.persistence import LISTED_SITE
from firesift.features.site_ids import cells_of, extended, recorded_ids
from firesift.features.sites import SITE_COLUMNS, YEAR, describe_sites, with_kinds
from firesift.fires.sites import site_record, stored_year
from firesift.fires.user_labels import UserFiles
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import Snapshot
from firesift.storage.layers import LayerFormat
from firesift.storage.sites import SiteStore
from firesift.storage.styles import Marker, categorized


def _build(snapshot: Snapshot) -> pd.DataFrame:
    workspace, now, detections = snapshot.workspace, snapshot.now, snapshot.detections
    year = stored_year(workspace, snapshot.region, now)
    if not snapshot.is_stored:
        unstored = detections.loc[detections["acquired_at"] >= now - YEAR, SITE_COLUMNS]
        year = pd.concat([year, unstored], ignore_index=True)
    members = detections.dropna(subset="site_id")
    is_at_site = LISTED_SITE.holds(year) | np.isin(cells_of(year), cells_of(members))
    rows = pd.concat([year[is_at_site], members[SITE_COLUMNS]], ignore_index=True).drop_duplicates()
    record = _record_with(snapshot, members, rows)
    sites = describe_sites(
        rows.assign(site_id=recorded_ids(record, rows)), record, pd.Timestamp(now)
    )
    user_files = UserFiles.for_night(workspace) if snapshot.is_stored else UserFiles(workspace)
    return sites.assign(name=user_files.sites_at(sites)["name"].astype("str").fillna(sites["name"]))


def _record_with(snapshot: Snapshot, members: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The record with the members under the ids that they have, then with the other rows."""
    workspace = snapshot.workspace
    with workspace.lock("sites") if snapshot.is_live else nullcontext():
        before = site_record(workspace)
        unrecorded = members[recorded_ids(before, members).isna()]
        points = unrecorded[["longitude", "latitude"]].assign(id=unrecorded["site_id"])
        points = points[~pd.Index(cells_of(points)).duplicated()]
        record = extended(pd.concat([before, points], ignore_index=True), rows)
        record = with_kinds(record, members)
        if snapshot.is_live and len(record):
            SiteStore(workspace).write(record)
    return record


def _lacks_a_site(snapshot: Snapshot, sites: pd.DataFrame) -> bool:
    return not set(snapshot.detections["site_id"].dropna().unique()) <= set(sites["id"])


_COLOURS = {"industry": "#0072b2", "flare": "#e69f00", "volcano": "#cc79a7", "offshore": "#009e73"}
KIND_MARKERS = {
    kind: Marker(kind, "square", "0,0,0,0", 4.5, outline=colour, outline_width=0.5)
    for kind, colour in _COLOURS.items()
}
_STYLE = categorized("kind", KIND_MARKERS)
SITES = Layer(LayerFormat("sites", _STYLE), _build, is_daily=True, is_outdated=_lacks_a_site)
