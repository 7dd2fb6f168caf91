"""Alerts: pending until their recipients have them, then recorded so that none is repeated."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

from firesift.core.alerts import Severity
from firesift.core.errors import WorkspaceError
from firesift.storage.damage import Notices, read_or_set_aside
from firesift.storage.files import fingerprint, read_shaped, write_json
from firesift.storage.workspace import Workspace

# The names of the audiences of the settings `alert_urls` and `geojson_urls`.
EVERYTHING = "everything"
MACHINES = "machines"
# A pending message is stored twice, so that either file can be rebuilt from the other.
_PENDING_FOLDERS = ("pending", "copies")


@dataclass(frozen=True)
class Subscription:
    """News of one area, or with None of anywhere, from this severity up."""

    area: str | None = None
    severity: Severity = "info"


@dataclass(frozen=True)
class Audience:
    """Addresses that ask for the same news. `recipients` holds their fingerprints."""

    name: str
    subscriptions: list[Subscription]
    recipients: list[str]


@dataclass(frozen=True)
class Message:
    """One alert. `key` names what it tells: a second message with the same key is dropped."""

    key: str
    title: str
    body: str
    created: str
    # Fingerprints of the addresses it was delivered to, since an address can hold a password.
    delivered: list[str] = field(default_factory=list)
    # A file's path from the workspace's root.
    attachment: str | None = None
    # Fingerprints of the addresses it is for. None stands for all of its audience.
    recipients: list[str] | None = None
    # Since when it waits only for recipients that are no longer configured.
    stranded_since: str | None = None
    severity: Severity = "info"
    # Only an address of this audience may stand in for a recipient that was removed.
    audience: str = EVERYTHING

    def __post_init__(self) -> None:
        for moment in (self.created, self.stranded_since):
            if moment is not None:
                datetime.fromisoformat(moment)

    @property
    def is_for_operator(self) -> bool:
        """Whether it is about firesift itself, and not about a fire."""
        return self.key.startswith(("failed ", "notice ", "promotion "))


class Outbox:
    """A workspace's pending and sent alerts. A writer holds the workspace's `alerts` lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._folder = workspace, workspace.root / "alerts"

    def add(self, message: Message) -> None:
        if not self.was_sent(message) and self._read(_file_name(message)) is None:
            self.update(message)

    def was_sent(self, message: Message) -> bool:
        return (self._folder / "sent" / _file_name(message)).exists()

    def pending(self) -> list[Message]:
        """The pending messages, oldest first."""
        names = {
            path.name for each in _PENDING_FOLDERS for path in self._folder.glob(f"{each}/*.json")
        }
        found = []
        for name in names:
            try:
                message = self._read(name)
            except OSError as error:  # it must not hold up the others
                Notices(self._workspace).add(f"The alert {name} can't be read: {error.strerror}.")
                continue
            if message:
                found.append(message)
        return sorted(found, key=lambda message: (message.created, message.key))

    def _read(self, name: str) -> Message | None:
        paths = [self._folder / each / name for each in _PENDING_FOLDERS]
        stored = [path for path in paths if path.exists()]
        read = partial(read_shaped, shape=Message)
        copies = [read_or_set_aside(self._workspace, path, read) for path in stored]
        message: Message | None = next((copy for copy in copies if copy), None)
        if message is None:
            if stored and not (self._folder / "sent" / name).exists():
                Notices(self._workspace).add(
                    f"The unsent message {name} is lost, and may have told of a fire. "
                    "Check the map for current fires."
                )
        elif copies != [message, message] and not self._workspace.read_only:
            with suppress(WorkspaceError):
                self.update(message)
        return message

    def attachments(self, message: Message) -> dict[str, bytes]:
        """The content of a message's attachment by file name, or nothing if it can't be read."""
        if message.attachment:
            path = self._workspace.root / message.attachment
            with suppress(OSError):
                if content := path.read_bytes():
                    return {path.name: content}
        return {}

    def update(self, message: Message) -> None:
        for folder in _PENDING_FOLDERS:
            write_json(self._folder / folder / _file_name(message), asdict(message))

    def close(self, message: Message) -> None:
        write_json(self._folder / "sent" / _file_name(message), asdict(message))
        for folder in _PENDING_FOLDERS:
            (self._folder / folder / _file_name(message)).unlink(missing_ok=True)

    def last_audiences(self) -> list[Audience]:
        """The audiences that were last configured."""
        read = partial(read_shaped, shape=list[Audience])
        return read_or_set_aside(self._workspace, self._recipients_file, read) or []

    def remember_audiences(self, audiences: list[Audience]) -> None:
        if audiences != self.last_audiences():
            write_json(self._recipients_file, [asdict(each) for each in audiences])

    @property
    def _recipients_file(self) -> Path:
        return self._folder / "recipients.json"


def _file_name(message: Message) -> str:
    return f"{fingerprint(message.key)}.json"
