"""Store FIRMS downloads."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from firesift.connectors.firms.files import read_download
from firesift.connectors.tables import BadRow
from firesift.core.coverage import Coverage, coverage_of_file
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace


@dataclass(frozen=True)
class Files:
    rows: pd.DataFrame
    coverage: list[Coverage]
    bad_rows: list[BadRow]


@dataclass(frozen=True)
class Ingested:
    read: int
    new: int
    bad_rows: list[BadRow]
    bad_rows_copy: Path | None


def read_files(paths: Sequence[Path]) -> Files:
    downloads = [read_download(path) for path in paths]
    return Files(
        pd.concat([download.detections for download in downloads], ignore_index=True),
        [part for download in downloads for part in coverage_of_file(download.detections)],
        [row for download in downloads for row in download.bad_rows],
    )


def keep_bad_rows(workspace: Workspace, bad_rows: list[BadRow]) -> Path | None:
    if not bad_rows:
        return None
    return workspace.keep_rejected(Path(bad_rows[0].file).stem, [asdict(r) for r in bad_rows])


def ingest(workspace: Workspace, paths: Sequence[Path]) -> Ingested:
    """Every file is read before any is stored, so an unusable one changes nothing."""
    workspace.refuse_mixing()
    files = read_files(paths)
    copy = keep_bad_rows(workspace, files.bad_rows)
    new = DetectionStore(workspace).add(files.rows, files.coverage)
    return Ingested(len(files.rows), new, files.bad_rows, copy)
