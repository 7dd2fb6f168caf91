"""The list of layers. The night, the GeoPackage and `score --layer` read it."""

from firesift.core.errors import InputError
from firesift.outputs.layers.burnt_areas import BURNT_AREAS
from firesift.outputs.layers.detections import DETECTIONS
from firesift.outputs.layers.events import EVENTS
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.perimeters import PERIMETERS
from firesift.outputs.layers.photos import PHOTOS
from firesift.outputs.layers.sites import SITES

# In the order of the GeoPackage.
LAYERS: list[Layer] = [
    EVENTS,
    SITES,
    PERIMETERS,
    BURNT_AREAS,
    PHOTOS,
    DETECTIONS,
]


def layer_named(name: str) -> Layer:
    for layer in LAYERS:
        if layer.name == name.lower():
            return layer
    raise InputError(f"--layer {name}: give one of {', '.join(layer.name for layer in LAYERS)}.")
