"""Write a region's folder of layers."""

import logging
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from firesift.outputs.layers.detections import DETECTIONS
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.layers import LAYERS
from firesift.outputs.layers.snapshot import Snapshot
from firesift.outputs.map.page import map_page
from firesift.outputs.reports.situation import night_page
from firesift.storage.files import write_bytes
from firesift.storage.layers import content_fingerprint, write_geopackage, write_layer
from firesift.storage.publication import LayerFolder, Publication

_log = logging.getLogger(__name__)


def publish(folder: LayerFolder, snapshot: Snapshot, changed: Iterable[Layer]) -> None:
    """The GeoPackage, the map, and the GeoJSON files of the `changed` layers."""
    tables = [(each.format, each.table(snapshot)) for each in LAYERS]
    write_geopackage(folder.geopackage, tables)
    write_bytes(folder.page, map_page(snapshot))
    for layer in changed:
        for name, rows in layer.files(snapshot).items():
            write_layer(folder.layer(name), rows, layer.format, snapshot.now)


def is_published(publication: Publication, basis: str, since: datetime) -> bool:
    """Whether a run has lately written the whole folder on this basis, and it is still whole."""
    record = _record(publication, basis)
    if not record or datetime.fromisoformat(record["whole_at"]) < since:
        return False
    return all(_size(publication.folder / name) == size for name, size in record["sizes"].items())


def publish_night(
    publication: Publication, snapshot: Snapshot, basis: str, only_detections: bool = False
) -> None:
    """Write the files whose content has changed. A new `basis` has everything built anew."""
    record = _record(publication, basis)
    digests, sizes = record.get("digests", {}), record.get("sizes", {})
    if not only_detections:
        _reuse_daily_layers(publication, snapshot, is_current=bool(record))
        tables = [(each.format, each.table(snapshot)) for each in LAYERS]
        write_geopackage(publication.geopackage, tables, snapshot.now)
        write_bytes(publication.page, map_page(snapshot))
        write_bytes(publication.report, night_page(snapshot))
        written = publication.geopackage, publication.page, publication.report
        sizes |= {path.name: _size(path) for path in written}
        record["whole_at"] = snapshot.now.isoformat()
    for layer in [DETECTIONS] if only_detections else LAYERS:
        for name, rows in layer.files(snapshot).items():
            path = publication.layer(name)
            file = path.relative_to(publication.folder).as_posix()
            digest = content_fingerprint(rows, layer.format)
            if digests.get(file) != digest or sizes.get(file) != _size(path):
                _log.info("Writing %s. Features: %d", file, len(rows))
                write_layer(path, rows, layer.format, snapshot.now)
            digests[file], sizes[file] = digest, _size(path)
    if not publication.is_replay:
        record |= {"basis": basis, "digests": digests, "sizes": sizes}
        publication.state.write("written", record)


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.exists() else None


def _record(publication: Publication, basis: str) -> dict[str, Any]:
    """What was written on this basis: each file's size, and each GeoJSON file's digest."""
    record = {} if publication.is_replay else publication.state.read("written")
    return record if record.get("basis") == basis else {}


def _reuse_daily_layers(publication: Publication, snapshot: Snapshot, is_current: bool) -> None:
    for layer in LAYERS:
        if layer.is_daily and not publication.is_replay:
            kept = publication.state.table(f"{layer.name}-layer") if is_current else None
            if kept is None or (layer.is_outdated and layer.is_outdated(snapshot, kept)):
                publication.state.keep_table(f"{layer.name}-layer", layer.table(snapshot))
            else:
                snapshot.tables[layer.name] = kept
