"""Read FIRMS downloads: CSV, text, JSON, shapefiles, and zips of those."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from firesift.connectors.files.tables import TextTable, check_file, excerpt, table_of_records
from firesift.connectors.files.zips import unpacked
from firesift.connectors.firms.records import Download, csv_parts, joined, table_parts
from firesift.core import schema
from firesift.core.errors import InputError

# A year of the whole Earth from one satellite is about 1.7 GB of CSV.
MAX_BYTES = 4 * 2**30
# It is parsed whole, which takes five times its size. This is about 1.5 million detections.
MAX_JSON_BYTES = 512 * 2**20
_RECORDS = 200_000
_TABLES = (".csv", ".txt", ".tsv", ".json", ".geojson", ".shp")


def read_download(path: Path) -> Download:
    return joined(download_parts(path))


def download_parts(path: Path) -> Iterator[Download]:
    """Read a FIRMS file in parts of bounded size. An error can come after some parts."""
    try:
        if path.suffix.lower() == ".zip":
            yield from _read_zip(path)
        else:
            yield from _read_file(path, str(path))
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None


def _read_file(path: Path, name: str) -> Iterable[Download]:
    suffix = path.suffix.lower()
    if suffix in (".json", ".geojson"):
        check_file(path, MAX_JSON_BYTES, name, " Download it as CSV.")
        return _read_json(path.read_bytes(), name)
    check_file(path, MAX_BYTES, name, " Split it by year.")
    if suffix in (".kml", ".kmz"):
        raise InputError(
            f"{name} is KML, which lacks some columns. Download the detections as CSV."
        )
    if suffix in (".shp", ".dbf"):
        return table_parts(lambda: _shapefile_blocks(path, name))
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
            table_of_records(name, records[n : n + _RECORDS], n)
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
    check_file(path, MAX_BYTES)
    with unpacked(path, MAX_BYTES) as files:
        tables = [name for name in files if _is_table(PurePosixPath(name.lower()))]
        if not tables:
            raise InputError(f"{path} is not FIRMS data: it holds no CSV, JSON or shapefile")
        for name in tables:
            yield from _read_file(files[name], f"{path}/{name}")


def _is_table(member: PurePosixPath) -> bool:
    return member.suffix in _TABLES and not member.name.startswith("readme")
