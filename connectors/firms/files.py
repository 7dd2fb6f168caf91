"""Read FIRMS downloads: CSV, text, JSON, shapefiles, and zips of those."""

import json
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import pandas as pd

from firesift.connectors.firms.records import Download, csv_parts, joined, table_parts
from firesift.connectors.tables import TextTable, excerpt, table_of_records
from firesift.connectors.zips import check_zip
from firesift.core import schema
from firesift.core.errors import InputError

# A year of the whole Earth from one satellite is about 1.7 GB of CSV.
MAX_BYTES = 4 * 2**30
# It is parsed whole, which takes five times its size. This is about 1.5 million detections.
MAX_JSON_BYTES = 512 * 2**20
_RECORDS = 200_000
_TABLES = (".csv", ".txt", ".tsv", ".json", ".geojson", ".shp")
_OTHER_FORMATS = {
    ".kml": "KML",
    ".kmz": "KML",
    ".xls": "a spreadsheet",
    ".xlsx": "a spreadsheet",
    ".ods": "a spreadsheet",
}


def read_download(path: Path) -> Download:
    return joined(download_parts(path))


def download_parts(path: Path) -> Iterator[Download]:
    """Parts of a bounded size. A fault in the file can come after some of them."""
    try:
        yield from _read_zip(path) if path.suffix.lower() == ".zip" else _read_file(path, str(path))
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None


def _read_file(path: Path, name: str) -> Iterable[Download]:
    suffix = path.suffix.lower()
    is_json = suffix in (".json", ".geojson")
    if path.stat().st_size > (limit := MAX_JSON_BYTES if is_json else MAX_BYTES):
        advice = "Download it as CSV" if is_json else "Split it by year"
        raise InputError(f"{name} is over {limit // 2**20:,} MiB, which is the limit. {advice}.")
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"{name} is {_OTHER_FORMATS[suffix]}, which firesift doesn't read. Save or download "
            "the detections as CSV."
        )
    if suffix in (".shp", ".dbf"):
        return table_parts(lambda: _shapefile_blocks(path, name))
    if is_json:
        return _read_json(path.read_bytes(), name)
    return csv_parts(name, lambda: path.open("rb"))


def _read_json(content: bytes, name: str) -> Iterable[Download]:
    try:
        records = json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}: the JSON is broken or cut short, "
            f"at {excerpt(error.doc[max(error.pos - 30, 0) :])}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not FIRMS data: {error}") from None
    if isinstance(records, dict) and isinstance(records.get("features"), list):
        records = [f.get("properties") if isinstance(f, dict) else f for f in records["features"]]
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{name} is not FIRMS data: it isn't a list of detections")
    if not records:
        return [Download(schema.no_detections(), [])]
    return table_parts(
        lambda: (
            table_of_records(name, pd.DataFrame(records[n : n + _RECORDS], dtype=object), n)
            for n in range(0, len(records), _RECORDS)
        )
    )


def _shapefile_blocks(path: Path, name: str) -> Iterator[TextTable]:
    import pyogrio  # GDAL is slow to load, and only this form needs it

    try:
        for start in range(0, max(pyogrio.read_info(path)["features"], 1), _RECORDS):
            records = pyogrio.read_dataframe(
                path, read_geometry=False, skip_features=start, max_features=_RECORDS
            )
            yield table_of_records(name, records, start)
    except (RuntimeError, ValueError):
        raise InputError(
            f"{name} is a damaged or cut-short shapefile, or lacks its .dbf or .shx file"
        ) from None


def _read_zip(path: Path) -> Iterator[Download]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                check_zip(path, archive, MAX_BYTES)
                files = {name: Path(archive.extract(name, folder)) for name in archive.namelist()}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InputError(f"{path} is not a whole zip file, or is cut short ({error})") from None
        if not (tables := [name for name in files if _is_table(PurePosixPath(name.lower()))]):
            raise InputError(f"{path} is not FIRMS data: it holds no CSV, JSON or shapefile")
        for name in tables:
            yield from _read_file(files[name], f"{path}/{name}")


def _is_table(member: PurePosixPath) -> bool:
    return member.suffix in _TABLES and not member.name.startswith((".", "readme"))
