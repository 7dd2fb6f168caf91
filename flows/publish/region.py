"""Write a region's folder of layers."""

import logging
from collections.abc import Iterable

from firesift.flows.map.page import map_page
from firesift.flows.publish.layer import Layer
from firesift.flows.publish.layers import LAYERS
from firesift.flows.publish.snapshot import Snapshot
from firesift.storage.files import write_bytes
from firesift.storage.layers import content_digest, write_geopackage, write_layer
from firesift.storage.publication import Layers, Publication

_log = logging.getLogger(__name__)


def publish(folder: Layers, snapshot: Snapshot, changed: Iterable[Layer]) -> None:
    """The GeoPackage, the map, and the GeoJSON files of the `changed` layers."""
    write_geopackage(folder.geopackage, [(each.format, each.table(snapshot)) for each in LAYERS])
    write_bytes(folder.page, map_page(snapshot))
    for layer in changed:
        for name, rows in layer.files(snapshot).items():
            write_layer(folder.layer(name), rows, layer.format)


def publish_night(publication: Publication, snapshot: Snapshot, basis: str) -> None:
    """Write the files whose content has changed. A new `basis` has everything built anew."""
    record = {} if publication.is_replay else publication.state.read("written")
    written = record.get("files", {}) if record.get("basis") == basis else {}
    for layer in LAYERS:
        if layer.is_daily and written:
            kept = publication.state.table(f"{layer.name}-layer")
            if kept is not None:
                snapshot.tables[layer.name] = kept

    digests = {}
    package = publication.geopackage
    digests[package.name] = "".join(
        content_digest(each.table(snapshot), each.format) for each in LAYERS
    )
    if written.get(package.name) != digests[package.name] or not package.exists():
        write_geopackage(package, [(each.format, each.table(snapshot)) for each in LAYERS])
    write_bytes(publication.page, map_page(snapshot))
    for layer in LAYERS:
        for name, rows in layer.files(snapshot).items():
            digests[name] = content_digest(rows, layer.format)
            if written.get(name) != digests[name] or not publication.layer(name).exists():
                _log.info("Writing %s, with %d features", name, len(rows))
                write_layer(publication.layer(name), rows, layer.format)

    if not publication.is_replay:
        for layer in LAYERS:
            if layer.is_daily:
                publication.state.keep_table(f"{layer.name}-layer", layer.table(snapshot))
        publication.state.write("written", {"basis": basis, "files": digests})
