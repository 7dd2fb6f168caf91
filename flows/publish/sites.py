"""The layer of persistent heat sites."""

from datetime import timedelta

import pandas as pd

from firesift.core.coverage import DayRange
from firesift.features.sites import SITE_COLUMNS, persistent_sites
from firesift.flows.detections.selection import Selection
from firesift.flows.detections.user_labels import UserFiles
from firesift.flows.publish.layer import Layer
from firesift.flows.publish.snapshot import Snapshot
from firesift.storage.layers import LayerFormat
from firesift.storage.styles import Marker, categorized


def _build(snapshot: Snapshot) -> pd.DataFrame:
    workspace, now = snapshot.workspace, snapshot.now
    start = now - timedelta(days=365)
    selection = Selection(workspace, snapshot.region, DayRange(start.date(), now.date()), now)
    year = selection.read(columns=SITE_COLUMNS)
    if not snapshot.is_stored:
        unstored = snapshot.detections[snapshot.detections["acquired_at"] >= start]
        year = pd.concat([year, unstored[SITE_COLUMNS]], ignore_index=True)
    sites = persistent_sites(year, pd.Timestamp(now))
    user_files = (
        UserFiles.for_night(workspace) if snapshot.is_stored else UserFiles(workspace.settings)
    )
    return sites.assign(name=user_files.sites_at(sites)["name"].astype("str"))


_SQUARE = Marker("persistent heat", "square", "0,0,0,0", 4.5, outline="#0072b2", outline_width=0.5)
SITES = Layer(LayerFormat("sites", categorized("'site'", {"site": _SQUARE})), _build, is_daily=True)
