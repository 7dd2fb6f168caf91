"""The list of layers. The night, the GeoPackage and `score --layer` read it."""

from firesift.core.errors import InputError
from firesift.flows.publish.detections import DETECTIONS
from firesift.flows.publish.events import EVENTS
from firesift.flows.publish.layer import Layer
from firesift.flows.publish.perimeters import PERIMETERS
from firesift.flows.publish.photos import PHOTOS
from firesift.flows.publish.sites import SITES

# In the order of the GeoPackage, and of writing: `latest.geojson` appears after the others.
LAYERS: list[Layer] = [
    EVENTS,
    SITES,
    PERIMETERS,
    PHOTOS,
    DETECTIONS,
]


def layer_named(name: str) -> Layer:
    for layer in LAYERS:
        if layer.name == name.lower():
            return layer
    raise InputError(f"--layer {name}: give one of {', '.join(layer.name for layer in LAYERS)}.")
