"""Writes that appear whole or not at all."""

import filecmp
import io
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from firesift.core.errors import WorkspaceError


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
        if not (path.is_file() and filecmp.cmp(draft, path, shallow=False)):
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _upload(path: Path) -> Iterator[BinaryIO]:
    """Write to memory, then upload. An object appears only when its upload is complete."""
    draft = io.BytesIO()
    yield draft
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


def damaged(path: Path, error: Exception) -> WorkspaceError:
    return WorkspaceError(f"{path} is damaged ({error}). Restore it from a backup.")
