"""The folder that holds everything firesift keeps: its format version, lock and small files."""

import copy
import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from firesift.core.errors import BusyError, WorkspaceError
from firesift.core.region import folder_name
from firesift.core.settings import Settings, workspace_location
from firesift.core.settings_file import load_settings
from firesift.storage import object_store
from firesift.storage.damage import set_aside
from firesift.storage.files import DamagedError, is_local, read_shaped, write_bytes, write_json
from firesift.storage.notes import Note

_log = logging.getLogger(__name__)
FORMAT = 2
LOCK_WAIT_SECONDS = 3600


@dataclass(frozen=True)
class Marker:
    format: int = FORMAT
    simulated: bool | None = None
    # A migration has finished, but for removing the older format's files.
    has_leftovers: bool = False


class Workspace:
    """A folder or S3 prefix, with its settings. Nothing is created until the first write."""

    def __init__(
        self,
        location: str | Path | None = None,
        settings: Settings | None = None,
        read_only: bool = False,
    ) -> None:
        """With `read_only`, damaged files are listed in `notices` and not set aside."""
        self.read_only = read_only
        # The unwritable workspace that this one is a migrated copy of.
        self.stands_in_for: str | None = None
        # This process's warnings about files, and all that it has noted for people, by cause.
        self.notices: dict[str, str] = {}
        self.notes: dict[str, Note] = {}
        text = workspace_location(str(location or ""))
        self.root = object_store.open_root(text) if "://" in text else Path(text).expanduser()
        if self.root.is_file():
            raise WorkspaceError(f"The workspace {self.root} is a file, not a folder.")
        self._marker_path = self.root / "workspace.json"
        found = self.marker().format
        if found > FORMAT:
            raise WorkspaceError(
                f"{self.root} has format {found}, and this firesift reads up to format {FORMAT}. "
                "Upgrade firesift."
            )
        self.settings = settings or load_settings(self.root / "firesift.toml")

    def marker(self) -> Marker:
        """A damaged marker is set aside, and the next writer makes a new one."""
        try:
            marker: Marker = read_shaped(self._marker_path, Marker)
        except FileNotFoundError:
            pass
        except DamagedError as error:
            with suppress(WorkspaceError):
                set_aside(self, self._marker_path, error)
        else:
            return marker
        # It may have been of any format, and a needless migration changes nothing.
        return Marker(format=1 if (self.root / "coverage").exists() else FORMAT)

    def write_marker(self, marker: Marker) -> None:
        write_json(self._marker_path, asdict(marker))

    @contextmanager
    def presence(self, name: str) -> Iterator[None]:
        """Let other processes see, through `is_present`, that this one is alive."""
        with ExitStack() as held:
            if self.exists():
                with suppress(WorkspaceError):  # as on a full disk, which the job meets too
                    held.callback(self._remove_lock, f"run-{name}")
                    held.enter_context(self.lock(f"run-{name}"))
            yield

    def is_present(self, name: str) -> bool:
        try:
            with self.lock(f"run-{name}", wait=False):
                pass
        except BusyError:
            return True
        self._remove_lock(f"run-{name}")
        return False

    def _remove_lock(self, name: str) -> None:
        path = self.root / ".locks" / f"{name}.lock"
        with suppress(OSError):
            for each in [path] if is_local(path) else list(path.glob("*")):
                each.unlink()

    @contextmanager
    def lock(
        self, name: str = "write", wait: bool = True, seconds: float = LOCK_WAIT_SECONDS
    ) -> Iterator[None]:
        """Wait for other holders of the named lock. A killed process's locks are released."""
        from filelock import FileLock  # a command that only reads takes no lock

        if self.stands_in_for:
            raise WorkspaceError(f"{self.stands_in_for} can't be written.")
        path = self.root / ".locks" / f"{name}.lock"
        if not wait:
            seconds = 0
        with ExitStack() as held:
            try:
                if is_local(path):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    held.enter_context(FileLock(path, timeout=seconds))
                else:
                    held.enter_context(object_store.lease(path, seconds))
            except TimeoutError:
                raise BusyError(
                    f"Another firesift holds {path}. This one waited {seconds / 60:.0f} minutes."
                ) from None
            except OSError as error:
                cause = error.strerror or error
                raise WorkspaceError(f"{self.root} can't be written: {cause}") from None
            if not self._marker_path.exists():
                self.write_marker(Marker(self.marker().format, self.settings.simulated))
            yield

    @contextmanager
    def lock_if_writable(self, name: str, seconds: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
        """For work that must go on even if nothing can be written, as on a full disk."""
        with ExitStack() as held:
            try:
                held.enter_context(self.lock(name, seconds=seconds))
            except BusyError:
                raise
            except WorkspaceError as error:
                _log.info("Going on without a lock: %s", error)
            yield

    def impatient(self, silence_seconds: float) -> "Workspace":
        """The same workspace, in which a request is tried once and given little time."""
        impatient = copy.copy(self)
        impatient.settings = self.settings.impatient(silence_seconds)
        return impatient

    def exists(self) -> bool:
        return self._marker_path.exists() or (self.root / "damaged").exists()

    @property
    def address(self) -> str:
        """The workspace's absolute path or URL, by which another process can open it."""
        return str(self.root.resolve() if is_local(self.root) else self.root)

    def local_folder(self, name: str) -> Path:
        """A folder on this machine, even for an S3 workspace, for programs that need one."""
        if is_local(self.root):
            return self.root.resolve() / name
        return Path.home() / ".cache" / "firesift" / folder_name(self.address) / name

    @property
    def simulated(self) -> bool:
        recorded = self.marker().simulated
        return self.settings.simulated if recorded is None else recorded

    def refuse_mixing(self) -> None:
        """Keep simulated and real detections out of each other's workspaces."""
        if self.simulated != self.settings.simulated:
            kind = "the demo's simulated" if self.simulated else "real"
            raise WorkspaceError(f"{self.root} holds {kind} data. Choose another --workspace.")

    @contextmanager
    def checkpoints(self, job: str) -> Iterator[Path]:
        """A local folder for a job's progress, which is removed only when the job succeeds."""
        name = hashlib.sha256(job.encode()).hexdigest()[:16]
        with self.lock("training"):
            folder = self.local_folder("checkpoints") / name
            folder.mkdir(parents=True, exist_ok=True)
            yield folder
            shutil.rmtree(folder)

    def download_path(self, name: str) -> Path:
        return self.root / "downloads" / name

    def cached_download(self, name: str, fetch: Callable[[], bytes]) -> bytes:
        """The file of this name in `downloads/`, fetched first if it is not there yet."""
        path = self.download_path(name)
        if not path.exists():
            content = fetch()
            with self.lock():
                write_bytes(path, content)
        return path.read_bytes()

    def keep_rejected(self, source: str, rows: Sequence[Mapping[str, str]]) -> Path:
        """Keep bad rows as JSON lines, named by their content so that a repeat adds nothing."""
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        checksum = hashlib.sha256(content).hexdigest()[:12]
        path = self.root / "rejected" / f"{folder_name(source)[:80]}-{checksum}.jsonl"
        with self.lock():
            write_bytes(path, content)
        return path
