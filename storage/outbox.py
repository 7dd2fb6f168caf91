"""Alerts: pending until delivered to every address, then recorded so that none is repeated."""

import hashlib
from dataclasses import asdict, dataclass, field
from pathlib import Path

from firesift.storage.files import read_json, write_json
from firesift.storage.workspace import Workspace


@dataclass(frozen=True)
class Message:
    """One alert. `key` identifies its subject: a second message with the same key is dropped."""

    key: str
    title: str
    body: str
    created: str
    # Digests of the addresses it was delivered to, since an address can hold a password.
    delivered: list[str] = field(default_factory=list)
    # A file's path from the workspace's root.
    attachment: str | None = None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


class Outbox:
    """A workspace's pending and sent alerts. The caller holds the workspace's `alerts` lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._root, self._folder = workspace.root, workspace.root / "alerts"

    def add(self, message: Message) -> None:
        if not any(self._path(state, message).exists() for state in ("pending", "sent")):
            self.update(message)

    def pending(self) -> list[Message]:
        found = (Message(**read_json(path, {})) for path in self._folder.glob("pending/*.json"))
        return sorted(found, key=lambda message: (message.created, message.key))

    def attachments(self, message: Message) -> dict[str, bytes]:
        """The content of a message's attachment by file name, or nothing if the file is gone."""
        if not message.attachment:
            return {}
        path = self._root / message.attachment
        return {path.name: path.read_bytes()} if path.exists() else {}

    def update(self, message: Message) -> None:
        write_json(self._path("pending", message), asdict(message))

    def close(self, message: Message) -> None:
        write_json(self._path("sent", message), asdict(message))
        self._path("pending", message).unlink()

    def _path(self, state: str, message: Message) -> Path:
        return self._folder / state / f"{digest(message.key)}.json"
