"""How each layer of the season is drawn."""

from firesift.core.fires import BURNING, DISMISSED, NO_LONGER_SEEN
from firesift.outputs.layers.detections import CLASS_MARKERS
from firesift.outputs.layers.sites import KIND_MARKERS
from firesift.storage.styles import Fill, Style

STYLES = {
    "fires": Style(
        "status",
        {
            BURNING: Fill("burning", "230,159,0,110", "#d55e00", 0.6),
            NO_LONGER_SEEN: Fill("no longer seen", "120,120,120,90", "#555555"),
            DISMISSED: Fill("dismissed", "0,0,0,0", "#999999"),
        },
    ),
    "perimeters": Style(None, {"all": Fill("perimeter", "213,94,0,40", "#d55e00", 0.2)}),
    "fronts": Style(None, {"all": Fill("active front", "215,25,28,200")}),
    "detections": Style("class", CLASS_MARKERS),
    "sites": Style("kind", KIND_MARKERS),
}
