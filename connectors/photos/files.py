"""Find the photos and videos among files and folders."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from firesift.core.errors import InputError

STILLS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff"),
    *(".webp", ".bmp", ".gif", ".heic", ".heif", ".avif"),
)
# With FFmpeg's name for each. Left to guess, it would also follow a playlist's addresses.
VIDEOS = {
    **dict.fromkeys((".mp4", ".mov", ".m4v"), "mov"),
    **dict.fromkeys((".mkv", ".webm"), "matroska"),
    **dict.fromkeys((".ts", ".mts", ".m2ts"), "mpegts"),
    ".avi": "avi",
}
_CLASS_FOLDERS = ("fires?", "(no|non|not)fires?")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS


def media_files(paths: Iterable[Path]) -> list[Path]:
    """List the photos and videos once each. A file given by name counts whatever its extension."""
    return list(dict.fromkeys(file for path in paths for file in _within(path)))


def _within(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, inner, names in os.walk(path):
        # Hidden files are uploads in progress, or what macOS and file servers leave behind.
        inner[:] = sorted(name for name in inner if not name.startswith((".", "@", "__MACOSX")))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() in STILLS or is_video(file):
                yield file


def labelled_stills(folder: Path) -> dict[Path, int]:
    """The photos under `fire/` and `nofire/`, with their positions in `PHOTO_CLASSES`."""
    inner = sorted(path for path in folder.glob("*") if path.is_dir())
    found = {
        file: code
        for code, pattern in enumerate(_CLASS_FOLDERS)
        for each in inner
        if re.fullmatch(rf"{pattern}(images|photos)?", re.sub(r"[\W_]", "", each.name.lower()))
        for file in media_files([each])
        if not is_video(file)
    }
    if len(set(found.values())) < len(_CLASS_FOLDERS):
        message = f"{folder} needs photos in both fire/ and nofire/."
        if inner:
            message += f" It holds {', '.join(f'{path.name}/' for path in inner[:6])}."
        raise InputError(message)
    return found
