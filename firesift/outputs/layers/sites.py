"""The layer of persistent heat sites."""

import pandas as pd

from firesift.features.sites import SITE_COLUMNS, YEAR
from firesift.fires.site_figures import described_sites
from firesift.fires.sites import site_record, stored_year
from firesift.fires.user_labels import UserFiles
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import Snapshot
from firesift.storage.layers import LayerFormat
from firesift.storage.styles import Marker, categorized


def _build(snapshot: Snapshot) -> pd.DataFrame:
    if snapshot.sites is not None:
        return snapshot.sites
    workspace, now, detections = snapshot.workspace, snapshot.now, snapshot.detections
    year = stored_year(workspace, snapshot.region, now)
    if not snapshot.is_stored:
        unstored = detections.loc[detections["acquired_at"] >= now - YEAR, SITE_COLUMNS]
        year = pd.concat([year, unstored], ignore_index=True)
    user_files = UserFiles(workspace, lenient=snapshot.is_stored)
    return described_sites(site_record(workspace), year, detections, user_files, now).sites


_COLOURS = {"industry": "#0072b2", "flare": "#e69f00", "volcano": "#cc79a7", "offshore": "#009e73"}
KIND_MARKERS = {
    kind: Marker(kind, "square", "0,0,0,0", 4.5, outline=colour, outline_width=0.5)
    for kind, colour in _COLOURS.items()
}
_STYLE = categorized("kind", KIND_MARKERS)
SITES = Layer(LayerFormat("sites", _STYLE), _build)
