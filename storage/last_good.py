"""The last good copies of users' files, for a night on which one can't be read."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from firesift.core.errors import InputError, WorkspaceError
from firesift.core.settings import Settings
from firesift.core.settings_file import load_settings
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import is_local, replacing
from firesift.storage.notes import add_notice
from firesift.storage.parquet import read_parquet, write_parquet
from firesift.storage.workspace import Workspace


def settings_or_last_good(workspace: Workspace) -> Settings:
    """The settings from `firesift.toml`, or from its copy if it is broken, empty or gone."""
    file = workspace.root / "firesift.toml"
    # Beside the file, since the paths in it start from its folder.
    copy = workspace.root / "firesift.last-good.toml"
    if _is_blank(file):
        if _is_blank(copy):
            return load_settings(file)
        fault = InputError(f"{file} is empty or missing. If you meant that, delete {copy.name}.")
    else:
        try:
            settings = load_settings(file)
        except InputError as error:
            fault = error
        else:
            with suppress(WorkspaceError, OSError):
                _copy_with_permissions(file, copy)
            return settings
    if not _is_blank(copy):
        with suppress(InputError):
            settings = load_settings(copy)
            add_notice(workspace, f"The last good settings are in use: {fault}")
            return settings
    raise fault


def _is_blank(file: Path) -> bool:
    return not file.exists() or file.stat().st_size == 0


def _copy_with_permissions(file: Path, copy: Path) -> None:
    """The file may hold secrets, which nobody else should be able to read in the copy."""
    with replacing(copy) as draft:
        if is_local(file):
            shutil.copymode(file, draft.name)
        draft.write(file.read_bytes())
    if is_local(file):  # an unchanged copy is not replaced
        shutil.copymode(file, copy)


def keep_table(workspace: Workspace, name: str, rows: pd.DataFrame) -> None:
    """Keep what was read from a user's file. A disk that is full is passed over."""
    with suppress(WorkspaceError):
        write_parquet(_table_path(workspace, name), rows)


def kept_table(workspace: Workspace, name: str, columns: Sequence[str]) -> pd.DataFrame | None:
    read = partial(read_parquet, keys=columns)
    return read_or_set_aside(workspace, _table_path(workspace, name), read)


def _table_path(workspace: Workspace, name: str) -> Path:
    return workspace.root / "last_good" / f"{name}.parquet"
