"""Unpack a zip, unless it would come to far more than any real download does."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firesift.core.errors import InputError

# FIRMS's CSV shrinks about 5 times, and its shapefiles' tables about 20.
MAX_EXPANSION = 200
MAX_MEMBERS = 20_000
_HARMLESS_BYTES = 32 * 2**20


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
