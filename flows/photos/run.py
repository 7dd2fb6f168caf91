"""The two ways to run the scoring of photos: once, or for as long as files arrive."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from firesift.core.errors import InputError, WorkspaceError
from firesift.flows.photos.publish import publish_photos
from firesift.flows.photos.score import ScoredFile, Scorer, table_of
from firesift.flows.photos.watch import Watcher
from firesift.outputs.layers.photos import PHOTOS
from firesift.storage.exports import write_table
from firesift.storage.layers import write_layer
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_POLL_SECONDS = 0.5
_RESEND_SECONDS = 60


@dataclass(frozen=True)
class PhotoRun:
    workspace: Workspace
    scorer: Scorer
    out: Path
    alert: bool

    def once(self, files: Sequence[Path]) -> tuple[pd.DataFrame, int]:
        """Score, publish and write the files. Return the rows, and the count of broken files."""
        results = []
        for done, path in enumerate(files):
            _log.info("Scoring %s", path.name, extra={"done": done, "total": len(files)})
            scored = self.scorer(path)
            results.append(scored)
            if scored.error:
                _log.warning("skipped %s", scored.error)
        if not any(scored.records for scored in results):
            raise InputError("No file could be read, so nothing was written.")
        self._publish(results)
        return self._write(results), sum(bool(scored.error) for scored in results)

    def watch(self, paths: Sequence[Path]) -> Iterator[pd.DataFrame]:
        """Score files as they arrive, without end, and yield the rows of each round."""
        watcher = Watcher(paths, self.scorer)
        scored_so_far: dict[Path, ScoredFile] = {}
        unpublished: list[ScoredFile] = []
        sent_at = time.monotonic()
        while True:
            results = watcher.look(time.monotonic())
            unpublished += results.values()
            for path, scored in results.items():
                scored_so_far[path] = replace(scored, thumbnails={})
            if results or time.monotonic() - sent_at > _RESEND_SECONDS:
                sent_at = time.monotonic()
                try:
                    self._publish(unpublished)
                    if unpublished:
                        self._write([scored_so_far[path] for path in sorted(scored_so_far)])
                    unpublished = []
                except WorkspaceError as error:  # such as a file that another program has open
                    _log.warning("%s. It is tried again.", str(error).rstrip("."))
            if results:
                yield table_of(list(results.values()))
            else:
                time.sleep(_POLL_SECONDS)

    def _publish(self, results: list[ScoredFile]) -> None:
        for warning in publish_photos(self.workspace, results, self.alert):
            _log.warning("%s", warning)

    def _write(self, results: list[ScoredFile]) -> pd.DataFrame:
        rows = table_of(results)
        # An id comes from a file's content, and copies of one file still need one each.
        copy = rows.groupby("id").cumcount()
        rows["id"] = rows["id"].mask(copy > 0, rows["id"] + "-copy" + copy.astype("str"))
        if self.out.suffix.lower() == ".csv":
            write_table(self.out, rows)
        else:
            write_layer(self.out, rows, PHOTOS.format)
        return rows
