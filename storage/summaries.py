"""Summaries of the stored detections. They only save time, so any of them may be deleted.

Each stands for whole files of detections, and only while those are as it found them. They are
mapped into memory and not read, so they lie on this machine even for a workspace in S3.
"""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import xxhash
from numpy.typing import NDArray
from pydantic import BaseModel

from firesift.core.region import folder_name
from firesift.storage.files import DamagedError, is_local, read_shaped, replacing, write_bytes
from firesift.storage.inventory import StoredFile
from firesift.storage.user_cache import cache_root
from firesift.storage.workspace import Workspace


class SummarisedFile(BaseModel):
    stamp: str
    rows: int


class SummaryEntry(BaseModel):
    name: str
    checksum: int
    # The files of detections, by their names in `DetectionStore.files`.
    files: dict[str, SummarisedFile]

    def unchanged(self, now: Mapping[str, StoredFile]) -> dict[str, SummarisedFile]:
        return {
            name: file
            for name, file in self.files.items()
            if name in now and now[name].stamp == file.stamp
        }


class _Index(BaseModel):
    layout: int
    summaries: list[SummaryEntry]


@dataclass(frozen=True)
class StoredSummary:
    entry: SummaryEntry
    arrays: dict[str, NDArray[Any]]


class SummaryStore:
    def __init__(self, workspace: Workspace, layout: int) -> None:
        """Summaries that were written with another `layout` count as missing."""
        self._folder, self._layout = workspace.root / "summaries", layout
        if not is_local(workspace.root):
            name = folder_name(workspace.address)
            self._folder = cache_root(workspace.settings) / "summaries" / name
        self._index = self._folder / "index.json"

    def entries(self) -> list[SummaryEntry]:
        try:
            index: _Index = read_shaped(self._index, _Index)
        except (OSError, DamagedError):
            return []
        return index.summaries if index.layout == self._layout else []

    def content(self, name: str) -> pa.Buffer:
        return pa.memory_map(str(self._folder / name)).read_buffer()

    def read(self) -> list[StoredSummary]:
        """The summaries whose every byte is as it was written."""
        summaries = []
        for entry in self.entries():
            with suppress(OSError):
                content = self.content(entry.name)
                if xxhash.xxh3_64_intdigest(content) == entry.checksum:
                    batch = pa.ipc.open_file(content).get_batch(0)
                    arrays = {name: batch[name].values.to_numpy() for name in batch.schema.names}
                    summaries.append(StoredSummary(entry, arrays))
        return summaries

    def make_folder(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def write(
        self, arrays: Mapping[str, NDArray[Any]], files: dict[str, SummarisedFile]
    ) -> SummaryEntry:
        """Store a summary, which counts once its entry has been passed to `keep_only`."""
        path = self._folder / f"{uuid.uuid4().hex}.arrow"
        # The arrays differ in length, so each is a list in the table's only row.
        lists = (pa.LargeListArray.from_arrays([0, len(each)], each) for each in arrays.values())
        batch = pa.record_batch(list(lists), names=list(arrays))
        with replacing(path) as file, pa.ipc.new_file(file, batch.schema) as writer:
            writer.write_batch(batch)
        return SummaryEntry(
            name=path.name,
            checksum=xxhash.xxh3_64_intdigest(self.content(path.name)),
            files=files,
        )

    def keep_only(self, entries: Sequence[SummaryEntry]) -> None:
        index = _Index(layout=self._layout, summaries=list(entries))
        write_bytes(self._index, index.model_dump_json().encode())
        names = {entry.name for entry in entries}
        for path in self._folder.glob("*.arrow"):
            if path.name not in names:
                with suppress(OSError):  # Windows keeps a mapped file, and a later run removes it
                    path.unlink()
