"""The files that each month of detections should have, so that a lost or changed one is noticed."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from firesift.core.coverage import DayRange
from firesift.storage.damage import set_aside
from firesift.storage.files import write_bytes
from firesift.storage.stamps import file_stamp
from firesift.storage.workspace import Workspace


class StoredFile(BaseModel):
    # The file's size and time when it was last known to be whole.
    stamp: str
    days: list[date]

    @classmethod
    def of(cls, path: Path, days: Iterable[date]) -> "StoredFile":
        return cls(stamp=file_stamp(path), days=sorted(days))

    def lacks(self, days: DayRange) -> bool:
        return not any(days.first <= day <= days.last for day in self.days)


_FILES = TypeAdapter(dict[str, StoredFile])


class Inventory:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.root / "coverage" / "files"

    def months(self) -> set[str]:
        return {path.stem for path in self._folder.glob("*.json")}

    def read(self, month: str) -> dict[str, StoredFile] | None:
        """A month's files by name, or None if it has no inventory."""
        path = self._folder / f"{month}.json"
        try:
            return _FILES.validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            set_aside(self._workspace, path, "it is no list of files")
            return None

    def write(self, month: str, files: dict[str, StoredFile]) -> None:
        write_bytes(self._folder / f"{month}.json", _FILES.dump_json(dict(sorted(files.items()))))
