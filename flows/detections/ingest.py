"""Store FIRMS downloads."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from firesift.connectors.files.tables import BadRow
from firesift.connectors.firms.files import download_parts
from firesift.connectors.firms.records import Download, joined
from firesift.core import schema
from firesift.core.coverage import Coverage, coverage_of_file, outline_of
from firesift.core.text import DEFAULT_ENCODING
from firesift.flows.detections.summaries import update_summaries
from firesift.flows.scans.raising import add_scans
from firesift.storage.detections import DetectionStore
from firesift.storage.scans import ScanStore
from firesift.storage.spool import spooled
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ParsedFiles:
    rows: pd.DataFrame
    coverage: list[Coverage]
    bad_rows: list[BadRow]
    # As they were read, with copies of a detection and with users' own columns.
    parts: list[Download]

    @property
    def scans(self) -> pd.DataFrame:
        return pd.concat([part.scans for part in self.parts], ignore_index=True)


@dataclass(frozen=True)
class Ingested:
    read: int
    new: int
    bad_rows: list[BadRow]
    bad_rows_copy: Path | None
    # Of geostationary satellites.
    new_scans: int


def read_files(paths: Sequence[Path], encoding: str = DEFAULT_ENCODING) -> ParsedFiles:
    return files_of([list(download_parts(path, encoding)) for path in paths])


def files_of(parts_by_file: Sequence[Sequence[Download]]) -> ParsedFiles:
    downloads = [joined(parts) for parts in parts_by_file]
    return ParsedFiles(
        pd.concat([download.detections for download in downloads], ignore_index=True),
        [part for download in downloads for part in coverage_of_file(download.detections)],
        [row for download in downloads for row in download.bad_rows],
        [part for parts in parts_by_file for part in parts],
    )


def keep_bad_rows(workspace: Workspace, bad_rows: list[BadRow]) -> Path | None:
    if not bad_rows:
        return None
    return workspace.keep_rejected(Path(bad_rows[0].file).stem, [asdict(r) for r in bad_rows])


def ingest(workspace: Workspace, paths: Sequence[Path]) -> Ingested:
    """Every file is read before any is stored, so an unusable one changes nothing."""
    workspace.refuse_mixing()
    coverage, bad_rows, read = list[Coverage](), list[BadRow](), 0
    scans = []
    with spooled() as spool:
        for path in paths:
            _log.info("Reading %s", path.name)
            outlines = []
            for part in download_parts(path, workspace.settings.encoding):
                spool.add(part.detections)
                outlines.append(outline_of(part.detections))
                scans.append(part.scans)
                bad_rows += part.bad_rows
                read += len(part.detections)
            coverage += coverage_of_file(pd.concat(outlines))
        copy, store, new = keep_bad_rows(workspace, bad_rows), DetectionStore(workspace), 0
        for done, rows in enumerate(spool):
            _log.info("Storing", extra={"done": done, "total": len(spool)})
            new += store.add(rows, [])
    store.add(schema.no_detections(), coverage)
    update_summaries(workspace)
    with workspace.lock("scans"):
        new_scans = add_scans(ScanStore(workspace), pd.concat(scans))
    return Ingested(read, new, bad_rows, copy, new_scans)
