"""How each layer of the season is drawn."""

from firesift.outputs.layers.detections import CLASS_MARKERS
from firesift.outputs.layers.events import STATUS_FILLS
from firesift.outputs.layers.sites import KIND_MARKERS
from firesift.storage.styles import Fill, Style

STYLES = {
    "fires": Style("status", STATUS_FILLS),
    "perimeters": Style(None, {"all": Fill("perimeter", "213,94,0,40", "#d55e00", 0.2)}),
    "fronts": Style(None, {"all": Fill("active front", "215,25,28,200")}),
    "detections": Style("class", CLASS_MARKERS),
    "sites": Style("kind", KIND_MARKERS),
}
