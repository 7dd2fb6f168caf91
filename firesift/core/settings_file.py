"""Read `firesift.toml` as people write it, and say where a bad setting came from."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import SettingsError

from firesift.core.errors import InputError
from firesift.core.settings import ENV_PREFIX, PATH_LISTS, Settings, split_at_semicolons
from firesift.core.text import decoded

MAX_FILE_BYTES = 2**20
_BACKSLASHES = "Put a Windows path in single quotes, such as 'C:\\data\\sites.csv'."


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{file} is over {MAX_FILE_BYTES // 2**20} MiB, which is the limit.")
        text = decoded(str(file), file.read_bytes(), encoding=None)
    except OSError as error:
        raise InputError(f"{file} can't be read: {error.strerror}") from None
    try:
        return tomllib.loads("\n".join(text.splitlines()).replace("\u00a0", " "))
    except (ValueError, RecursionError) as error:
        advice = _BACKSLASHES if "\\" in text else 'Write lines such as region = "Greece".'
        raise InputError(f"{file} is not TOML: {error}. {advice}") from None


def _entries(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each setting's name and value in a TOML table, also under a heading such as `[firesift]`."""
    for key, value in table.items():
        if isinstance(value, dict) and key.lower() in ("firesift", "tool", "settings"):
            yield from _entries(value)
        else:
            yield key.lower().replace("-", "_").removeprefix(ENV_PREFIX.lower()), value


def _path_from(file: Path, text: str) -> Path:
    """A path in a settings file starts from that file's folder."""
    # Unlike pathlib's, this one doesn't raise on an unknown user.
    path = os.path.expanduser(text.strip().replace("\\", "/"))  # noqa: PTH111
    return Path(file.parent if isinstance(file, Path) else "") / path


def _file_values(file: Path) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in _entries(_read_toml(file)):
        if name not in Settings.model_fields:
            raise InputError(f"{file}: there is no setting called {name!r}")
        if name in values:
            raise InputError(f"{file}: {name} is set twice")
        is_path = Settings.model_fields[name].annotation == Path | None
        # In double quotes, the \n of "data\new.csv" is a line break.
        texts = value if isinstance(value, list) else [value]
        may_be_path = is_path or name in ("region", "terrain_source", *PATH_LISTS)
        if may_be_path and any(re.search(r"[\x00-\x1f]", str(text)) for text in texts):
            raise InputError(f"{file}, {name}: a backslash was taken for an escape. {_BACKSLASHES}")
        if value == "" and Settings.model_fields[name].default is None:
            value = None
        elif is_path and isinstance(value, str):
            value = _path_from(file, value)
        elif name in PATH_LISTS and all(isinstance(text, str) for text in texts):
            paths = split_at_semicolons(value) if isinstance(value, str) else texts
            value = [_path_from(file, path) for path in paths]
        values[name] = value
    return values


def load_settings(file: Path) -> Settings:
    try:
        return Settings(**(_file_values(file) if file.exists() else {}))
    except SettingsError as error:
        raise InputError(f"{error}. Write a list as [1, 2].") from None
    except ValidationError as error:
        first = error.errors()[0]
    name = str(first["loc"][0])
    variable = ENV_PREFIX + name.upper()
    origin = variable if os.environ.get(variable) else f"{file}, {name}"
    if name == "recipients" and len(first["loc"]) > 1:
        origin += f", entry {int(first['loc'][1]) + 1}"
        # A key that is no plain word may be a misplaced address.
        origin += "".join(f", {key}" for key in first["loc"][2:] if str(key).isidentifier())
    raise InputError(f"{origin}: {first['msg'].removeprefix('Value error, ')}")
