"""Write a region's folder of layers."""

from collections.abc import Iterable

from firesift.flows.map.page import map_page
from firesift.flows.publish.layer import Layer
from firesift.flows.publish.layers import LAYERS
from firesift.flows.publish.snapshot import Snapshot
from firesift.storage.files import write_bytes
from firesift.storage.layers import write_geopackage, write_layer
from firesift.storage.publication import Layers


def publish(folder: Layers, snapshot: Snapshot, changed: Iterable[Layer] | None = None) -> None:
    """The GeoPackage, the map, and the GeoJSON files of the `changed` layers, or else of all."""
    write_geopackage(folder.geopackage, [(each.format, each.table(snapshot)) for each in LAYERS])
    write_bytes(folder.page, map_page(snapshot))
    for layer in changed or LAYERS:
        for name, rows in layer.files(snapshot).items():
            write_layer(folder.layer(name), rows, layer.format)
