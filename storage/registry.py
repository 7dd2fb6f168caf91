"""Trained models, one folder each, and the record of which one serves."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import read_shaped, write_bytes, write_json
from firesift.storage.workspace import Workspace

_COMPLETE = ".complete"


class Registry:
    def __init__(self, workspace: Workspace, job: str = "") -> None:
        """Models of a `job` other than scoring detections have a folder of their own."""
        self._workspace = workspace
        self._root = workspace.root / "models" / job
        self._serving = self._root / "serving.json"

    def add(self, model_id: str, files: Mapping[str, bytes]) -> None:
        """Store a model's files. The model is listed only once they are all there."""
        with self._workspace.lock():
            for name, content in {**files, _COMPLETE: b""}.items():
                write_bytes(self.folder(model_id) / name, content)

    def ids(self) -> list[str]:
        """The stored models' ids, oldest first. An id is a kind, then the time of training."""
        found = (path.parent.name for path in self._root.glob(f"*/{_COMPLETE}"))
        return sorted(found, key=lambda model_id: model_id.partition("-")[2])

    def newest(self, name: str | None = None) -> str | None:
        """The id of the newest model, or of the newest whose id or kind is `name`."""
        for model_id in reversed(self.ids()):
            kind = model_id.split("-")[0]
            if name in (None, model_id, kind):
                return model_id
        return None

    def folder(self, model_id: str) -> Path:
        return self._root / model_id

    def promotions(self) -> list[str]:
        """Every model that has been made to serve, in order. The last one serves now."""
        read = partial(read_shaped, shape=list[str])
        return read_or_set_aside(self._workspace, self._serving, read) or []

    def holds(self, model_id: str) -> bool:
        return (self.folder(model_id) / _COMPLETE).exists()

    def promote(self, model_id: str) -> None:
        with self._workspace.lock():
            earlier = self.promotions()
            if not earlier or earlier[-1] != model_id:
                write_json(self._serving, [*earlier, model_id])
