"""Write a region's folder of layers."""

import logging
from collections.abc import Iterable

from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.layers import LAYERS
from firesift.outputs.layers.snapshot import Snapshot
from firesift.outputs.map.page import map_page
from firesift.outputs.reports.situation import night_page
from firesift.storage.files import write_bytes
from firesift.storage.layers import content_fingerprint, write_geopackage, write_layer
from firesift.storage.publication import Publication
from firesift.storage.stamps import Stamps, file_stamp, stamp_of

_log = logging.getLogger(__name__)


def write_pages(folder: Publication, snapshot: Snapshot) -> None:
    """The GeoPackage, the map and the report."""
    tables = [(each.format, each.table(snapshot)) for each in LAYERS]
    with folder.unless_in_use():
        write_geopackage(folder.geopackage, tables, snapshot.now)
    with folder.unless_in_use():
        write_bytes(folder.page, map_page(snapshot))
    with folder.unless_in_use():
        write_bytes(folder.report, night_page(snapshot))


def write_layers(
    folder: Publication, snapshot: Snapshot, layers: Iterable[Layer], stamps: Stamps
) -> None:
    """The GeoJSON files whose content has changed, or that are not as they were written."""
    written = {}
    for layer in layers:
        for name, rows in layer.files(snapshot).items():
            path, content = folder.layer(name), content_fingerprint(rows, layer.format)
            if not stamps.is_current(f"layer {name}", stamp_of(content, file_stamp(path))):
                _log.info("Writing %s. Features: %d", path.name, len(rows))
                with folder.unless_in_use():
                    write_layer(path, rows, layer.format, snapshot.now)
                    written[f"layer {name}"] = stamp_of(content, file_stamp(path))
    stamps.record(written)
