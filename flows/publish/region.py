"""Write a region's folder of layers."""

import logging
from collections.abc import Iterable

from firesift.flows.map.page import map_page
from firesift.flows.publish.detections import DETECTIONS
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


def is_published(publication: Publication, basis: str) -> bool:
    """Whether a run has written the whole folder on this basis."""
    is_there = publication.geopackage.exists() and publication.page.exists()
    return is_there and bool(_written(publication, basis))


def publish_night(
    publication: Publication, snapshot: Snapshot, basis: str, only_detections: bool = False
) -> None:
    """Write the files whose content has changed. A new `basis` has everything built anew."""
    written = _written(publication, basis)
    if not only_detections:
        _reuse_daily_layers(publication, snapshot, is_current=bool(written))
        write_geopackage(publication.geopackage, [(e.format, e.table(snapshot)) for e in LAYERS])
        write_bytes(publication.page, map_page(snapshot))
    for layer in [DETECTIONS] if only_detections else LAYERS:
        for name, rows in layer.files(snapshot).items():
            digest = content_digest(rows, layer.format)
            if written.get(name) != digest or not publication.layer(name).exists():
                _log.info("Writing %s, with %d features", name, len(rows))
                write_layer(publication.layer(name), rows, layer.format)
            written[name] = digest
    if not publication.is_replay:
        publication.state.write("written", {"basis": basis, "files": written})


def _written(publication: Publication, basis: str) -> dict[str, str]:
    """The digest of each GeoJSON file that was written on this basis."""
    record = {} if publication.is_replay else publication.state.read("written")
    return dict(record.get("files", {})) if record.get("basis") == basis else {}


def _reuse_daily_layers(publication: Publication, snapshot: Snapshot, is_current: bool) -> None:
    for layer in LAYERS:
        if layer.is_daily and not publication.is_replay:
            kept = publication.state.table(f"{layer.name}-layer") if is_current else None
            if kept is None or (layer.is_outdated and layer.is_outdated(snapshot, kept)):
                publication.state.keep_table(f"{layer.name}-layer", layer.table(snapshot))
            else:
                snapshot.tables[layer.name] = kept
