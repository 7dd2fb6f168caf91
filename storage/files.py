"""Writes that appear whole or not at all."""

import filecmp
import hashlib
import io
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import xxhash
from pydantic import TypeAdapter, ValidationError

from firesift.core.errors import WorkspaceError
from firesift.storage.object_store import refuse_if_lapsed

_DRAFT_NAME = re.compile(r"\.[0-9a-f]{32}\.tmp")
_STALE_DRAFT_SECONDS = 24 * 3600


class DamagedError(WorkspaceError):
    """A file's bytes could be read, and are not what was written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path} is damaged ({self.cause}). Restore it from a backup."


class InUseError(WorkspaceError):
    """A file can't be replaced. On Windows that is so while any program has it open."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} can't be replaced: a program has it open, or permission is denied."


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def file_digest(path: Path) -> str:
    """Of the file's bytes. It is empty if they can't be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
    except OSError:
        return ""


def is_local(path: Path) -> bool:
    """Whether a path is on disk. One in an object store only acts like a `Path`."""
    return isinstance(path, Path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole."""
    open_draft = _local_draft if is_local(path) else _upload
    try:
        with open_draft(path) as file:
            yield file
    except OSError as error:
        raise WorkspaceError(f"{path} can't be written: {error.strerror or error}") from None


@contextmanager
def _local_draft(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            if not (path.is_file() and filecmp.cmp(draft, path, shallow=False)):
                draft.replace(path)
        except PermissionError:
            raise InUseError(path) from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _upload(path: Path) -> Iterator[BinaryIO]:
    """Write to memory, then upload. An object appears only when its upload is complete."""
    draft = io.BytesIO()
    yield draft
    refuse_if_lapsed()
    path.write_bytes(draft.getvalue())


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_json(path: Path, value: object) -> None:
    write_bytes(path, json.dumps(value, indent=1, allow_nan=False).encode() + b"\n")


def read_json(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default
    except ValueError as error:
        raise damaged(path, error) from None


def read_shaped(path: Path, shape: Any) -> Any:
    """Read a JSON file as an instance of the type `shape`."""
    try:
        return TypeAdapter(shape).validate_json(path.read_bytes())
    except ValidationError as error:
        raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> DamagedError:
    if isinstance(cause, ValidationError):
        first = cause.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
    printable = "".join(each if each.isprintable() else " " for each in str(cause)[:160])
    return DamagedError(path, " ".join(printable.split()))


def remove_stale_drafts(root: Path) -> int:
    """Remove and count the drafts of killed writers: those that have not changed for a day."""
    if not is_local(root):
        return 0
    removed = 0
    for folder, _, names in os.walk(root):
        for name in filter(_DRAFT_NAME.fullmatch, names):
            draft = Path(folder, name)
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _STALE_DRAFT_SECONDS:
                    draft.unlink()
                    removed += 1
    return removed


def remove_all(path: Path) -> None:
    """A file, or a folder with all that it holds."""
    if not is_local(path):
        remote: Any = path
        remote.fs.rm(str(path), recursive=True)
    elif path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
