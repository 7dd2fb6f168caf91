"""Unpack a zip or a compressed file, unless it comes to far more than any real download."""

import bz2
import gzip
import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from firesift.core.errors import InputError

# FIRMS's CSV shrinks about 5 times, and its shapefiles' tables about 20.
MAX_EXPANSION = 200
MAX_MEMBERS = 20_000
_HARMLESS_BYTES = 32 * 2**20
COMPRESSED: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def check_zip(path: Path, archive: zipfile.ZipFile, most_bytes: int) -> None:
    """Refuse a zip that is too large by its declared sizes, past which `zipfile` never reads."""
    size = sum(member.file_size for member in archive.infolist())
    if size > most_bytes:
        raise InputError(f"{path} unpacks to over {most_bytes // 2**20:,} MiB, which is the limit.")
    if size > max(MAX_EXPANSION * path.stat().st_size, _HARMLESS_BYTES):
        raise InputError(f"{path} unpacks to over {MAX_EXPANSION} times its size, the limit.")
    if len(archive.infolist()) > MAX_MEMBERS:
        raise InputError(f"{path} holds over {MAX_MEMBERS:,} files, which is the limit.")


@contextmanager
def decompressed(path: Path, name: str, most_bytes: int) -> Iterator[Path]:
    """Unpack a file such as `fires.csv.gz` to a temporary `fires.csv`."""
    limit = min(most_bytes, max(MAX_EXPANSION * path.stat().st_size, _HARMLESS_BYTES))
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / path.stem
        with COMPRESSED[path.suffix.lower()](path) as source, plain.open("wb") as target:
            while target.tell() <= limit:
                try:
                    chunk = source.read(2**20)
                except (OSError, EOFError, zlib.error, lzma.LZMAError):
                    raise InputError(f"{name} is damaged or cut short.") from None
                if not chunk:
                    break
                target.write(chunk)
        if plain.stat().st_size > limit:
            raise InputError(f"{name} unpacks to over {limit // 2**20:,} MiB, which is its limit.")
        yield plain


@contextmanager
def unpacked(path: Path, most_bytes: int) -> Iterator[dict[str, Path]]:
    """Unpack to a temporary folder, and give the files by name, without macOS's hidden ones."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                check_zip(path, archive, most_bytes)
                files = {name: Path(archive.extract(name, folder)) for name in archive.namelist()}
        except InputError:
            raise
        except Exception as error:  # each method of compression has errors of its own
            raise InputError(f"{path} is not a whole zip file, or is cut short ({error})") from None
        yield {name: file for name, file in files.items() if not file.name.startswith(".")}
