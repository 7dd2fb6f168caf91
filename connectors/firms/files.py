"""Read FIRMS downloads: CSV, text, JSON, shapefiles, and zips of those."""

import json
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import pandas as pd

from firesift.connectors.firms.records import Download, read_csv, read_table
from firesift.connectors.tables import excerpt, table_of_records
from firesift.core import schema
from firesift.core.errors import InputError

# A year of the whole Earth from one satellite is about 1.7 GB of CSV.
MAX_BYTES = 4 * 2**30
_TABLES = (".csv", ".txt", ".tsv", ".json", ".geojson", ".shp")
_OTHER_FORMATS = {
    ".kml": "KML",
    ".kmz": "KML",
    ".xls": "a spreadsheet",
    ".xlsx": "a spreadsheet",
    ".ods": "a spreadsheet",
}


def read_download(path: Path) -> Download:
    try:
        if path.suffix.lower() == ".zip":
            return _read_zip(path)
        return _read_file(path, str(path))
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} holds more than {MAX_BYTES // 2**30} GiB. Split it by year.")


def _read_file(path: Path, name: str) -> Download:
    _check_size(name, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"{name} is {_OTHER_FORMATS[suffix]}, which firesift doesn't read. Save or download "
            "the detections as CSV."
        )
    if suffix in (".shp", ".dbf"):
        return _read_shapefile(path, name)
    if suffix in (".json", ".geojson"):
        return _read_json(path.read_bytes(), name)
    return read_csv(name, path.read_bytes())


def _read_json(content: bytes, name: str) -> Download:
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
        return Download(schema.no_detections(), [])
    return read_table(table_of_records(name, pd.DataFrame(records, dtype=object)))


def _read_shapefile(path: Path, name: str) -> Download:
    import pyogrio  # GDAL is slow to load, and only this form needs it

    try:
        records = pyogrio.read_dataframe(path, read_geometry=False)
    except RuntimeError:
        raise InputError(
            f"{name} is a damaged or cut-short shapefile, or lacks its .dbf or .shx file"
        ) from None
    return read_table(table_of_records(name, records))


def _read_zip(path: Path) -> Download:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            _check_size(str(path), sum(member.file_size for member in archive.infolist()))
            unpacked = {name: Path(archive.extract(name, folder)) for name in archive.namelist()}
            parts = [
                _read_file(file, f"{path}/{name}")
                for name, file in unpacked.items()
                if _is_table(PurePosixPath(name.lower()))
            ]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is not a whole zip file, or is cut short ({error})") from None
    if not parts:
        raise InputError(f"{path} is not FIRMS data: it holds no CSV, JSON or shapefile")
    rows = schema.without_copies(pd.concat([part.detections for part in parts]))
    return Download(rows, [row for part in parts for row in part.bad_rows])


def _is_table(member: PurePosixPath) -> bool:
    return member.suffix in _TABLES and not member.name.startswith((".", "readme"))
