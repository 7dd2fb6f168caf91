"""How each layer of the season is drawn, and when."""

from dataclasses import replace

from firesift.outputs.gis.tables import season_tables
from firesift.outputs.layers.detections import CLASS_MARKERS
from firesift.outputs.layers.events import STATUS_FILLS
from firesift.outputs.layers.sites import KIND_MARKERS
from firesift.storage.season_schema import Styles
from firesift.storage.styles import Fill, Style

# A fire has its newest shape at every time. Filled, that would hide how its perimeters grew.
_OUTLINES = {
    status: replace(fill, colour="0,0,0,0", outline_width=0.4)
    for status, fill in STATUS_FILLS.items()
}
_PERIMETER = Fill("perimeter", "230,159,0,90")
_STYLES = {
    "fires": Style("status", _OUTLINES, "first_seen", "valid_until"),
    "perimeters": Style(None, {"all": _PERIMETER}, "acquired_at", "valid_until"),
    "fronts": Style(None, {"all": Fill("active front", "215,25,28,200")}, "acquired_at"),
    "detections": Style("class", CLASS_MARKERS, "acquired_at"),
    # A plant is there between its hot days too, so it is always drawn.
    "sites": Style("kind", KIND_MARKERS),
}


def styled_tables() -> Styles:
    return [(table, _STYLES[table.name]) for table in season_tables()]
