"""The log of people's decisions on fires and detections. Nothing in it is changed or deleted."""

import uuid
from contextlib import suppress
from functools import partial
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from firesift.core.errors import WorkspaceError
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import read_shaped, write_bytes
from firesift.storage.workspace import Workspace


class CorrectedDetection(BaseModel):
    id: str
    satellite: str
    acquired_at: AwareDatetime
    latitude: float
    longitude: float


class Decision(BaseModel):
    number: int = 0
    decided_at: AwareDatetime
    by: str
    note: str = ""
    kind: Literal["fire", "detection"]
    id: str
    new_class: Literal["vegetation_fire", "volcano", "static_land", "offshore"]
    # An undo lists the numbers of the decisions that it takes back, and has no detections.
    undoes: list[int] = []
    # The id in the user's corrections file, if the decision stands for a row that came or went.
    file_id: str | None = None
    detections: list[CorrectedDetection] = []


class DecisionLog:
    """A file for each decision, and a copy, since a lost undo would dismiss a real fire again."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folders = [workspace.root / "decisions" / name for name in ("log", "copy")]

    def names(self) -> list[str]:
        return sorted({path.name for folder in self._folders for path in folder.glob("*.json")})

    def read(self) -> list[Decision]:
        """The oldest first."""
        decisions = [self._read(name) for name in self.names()]
        return [decision for decision in decisions if decision is not None]

    def _read(self, name: str) -> Decision | None:
        read = partial(read_shaped, shape=Decision)
        first, copy = (folder / name for folder in self._folders)
        decision: Decision | None = read_or_set_aside(self._workspace, first, read)
        if decision is None:
            decision = read_or_set_aside(self._workspace, copy, read)
            if decision is not None and not self._workspace.read_only:
                with suppress(WorkspaceError):
                    write_bytes(first, decision.model_dump_json().encode())
        return decision

    def add(self, decision: Decision) -> Decision:
        """Append a decision, and return it with its number."""
        with self._workspace.lock("decisions"):
            earlier = self.read()
            used = [number for each in earlier for number in (each.number, *each.undoes)]
            decision = decision.model_copy(update={"number": max(used, default=0) + 1})
            name = f"{decision.number:07}-{uuid.uuid4().hex[:8]}.json"
            for folder in self._folders:
                write_bytes(folder / name, decision.model_dump_json().encode())
        return decision


def not_undone(decisions: list[Decision]) -> list[Decision]:
    undone = {number for decision in decisions for number in decision.undoes}
    return [each for each in decisions if not each.undoes and each.number not in undone]
