"""Flare surveys and the list of volcanoes, in the files that their publishers offer."""

import html
import io
import json
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from firesift.connectors.files.cells import decimals
from firesift.connectors.files.spreadsheets import SPREADSHEETS
from firesift.core.errors import InputError
from firesift.core.lists import FLARE_DTYPES, VOLCANO_DTYPES, PublishedLists, known_day
from firesift.core.text import decoded

# The largest published file has about a tenth of this.
MAX_FILE_BYTES = 200 * 2**20
_log = logging.getLogger(__name__)
_YEAR = r"(?<![\d.])(20\d\d)(?!\d)"
# A column's meaning by the start of its name, in lower case and with letters alone.
_SPELLINGS = {
    "longitude": r"(longitude|long|lon)$",
    "latitude": r"(latitude|lat)$",
    "volume": r"bcm",
    "temperature": r"avgtemp|tavg|tmean|temperature",
    "detection_frequency": r"detectionfreq",
}
# The types of site in the workbooks. The KML files also list other heat, such as `unknown`.
_FLARE_TYPES = r"(?i)\s*((up|mid|down)stream|oil|gas|refinery|lng|gpp|opp|flare)"


def list_files(folder: Path) -> list[Path]:
    """The files of a folder of lists, without hidden ones and Excel's lock files."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"The folder of lists {folder} can't be read: {error.strerror}") from None
    return [path for path in paths if not path.name.startswith((".", "~$")) and not path.is_dir()]


def read_lists(folder: Path) -> PublishedLists:
    """All the lists in a folder. A damaged or unknown file is skipped with a warning."""
    parts = []
    for path in list_files(folder):
        try:
            parts.append(read_list(path))
        except InputError as error:
            _log.warning("%s It is skipped.", error)
    return PublishedLists.joined(parts)


def read_list(path: Path) -> PublishedLists:
    try:
        if not path.is_file():
            raise InputError(f"{path} is no file, or is a link to none.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES // 2**20} MiB, which is the limit.")
        return parse_list(path, path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None


def parse_list(path: Path, content: bytes) -> PublishedLists:
    """One file's list. Its name gives the format and, for a flare survey, the year."""
    suffix, none = path.suffix.lower(), PublishedLists.none()
    if suffix in (".geojson", ".json"):
        return PublishedLists(none.flares, _volcanoes(path, content))
    if suffix in SPREADSHEETS:
        return PublishedLists(_flares(path, _sheets(path, content)), none.volcanoes)
    if suffix == ".kml":
        return PublishedLists(_flares(path, [_placemarks(path, content)]), none.volcanoes)
    raise InputError(
        f"{path} is neither a flare survey (.xlsx, .kml) nor a list of volcanoes (.geojson)."
    )


def _volcanoes(path: Path, content: bytes) -> pd.DataFrame:
    text = decoded(str(path), content, encoding=None)  # as its publisher wrote it
    try:
        rows = [_volcano(feature) for feature in json.loads(text)["features"]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path} is not whole GeoJSON with a point for each volcano.") from None
    table = pd.DataFrame(rows, columns=list(VOLCANO_DTYPES))
    table = table.assign(longitude=_numbers(table.longitude), latitude=_numbers(table.latitude))
    table = table[_is_on_earth(table) & (table["name"] != "")]
    if table.empty:
        raise InputError(f"{path} holds no volcano with a Volcano_Name and a position.")
    return table.astype(VOLCANO_DTYPES).reset_index(drop=True)


def _volcano(feature: dict[str, Any]) -> dict[str, object]:
    fields = {name.lower(): value for name, value in (feature["properties"] or {}).items()}
    longitude, latitude = fields.get("longitude"), fields.get("latitude")
    # The fields come first, since a WFS server may give a point's axes in either order.
    if (longitude is None or latitude is None) and feature.get("geometry"):
        longitude, latitude = feature["geometry"]["coordinates"][:2]
    name = " ".join(str(fields.get("volcano_name") or "").split())
    return {"name": name, "longitude": longitude, "latitude": latitude}


def _sheets(path: Path, content: bytes) -> list[pd.DataFrame]:
    """The sheets of sites. The others hold totals by country."""
    from python_calamine import CalamineWorkbook  # a run with cached lists needn't load it

    sheets = []
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        cells = [
            workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in workbook.sheet_names
        ]
    except Exception:  # its zip, XML and cell errors share no class
        raise InputError(f"{path} is not a whole Excel workbook.") from None
    for rows in cells:
        for number, row in enumerate(rows[:10]):
            header = [str(cell) for cell in row]
            if _column(header, "latitude") and _column(header, "longitude"):
                sheet = pd.DataFrame(rows[number + 1 :], columns=header)
                sheets.append(sheet.loc[:, ~sheet.columns.duplicated()])
                break
    return sheets


def _placemarks(path: Path, content: bytes) -> pd.DataFrame:
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError):
        raise InputError(f"{path} is not a whole KML file.") from None
    rows = []
    for placemark in root.iterfind(".//{*}Placemark"):
        point = placemark.findtext(".//{*}Point/{*}coordinates", "").split(",")
        if len(point) >= 2:
            rows.append({"longitude": point[0], "latitude": point[1]} | dict(_figures(placemark)))
    return pd.DataFrame(rows)


def _figures(placemark: ElementTree.Element) -> Iterator[tuple[str, str]]:
    """The named values of a placemark's balloon, such as `BCM_total=0.12` and `Type: lng`."""
    text = html.unescape(re.sub(r"<[^<>]*>", " ", placemark.findtext("{*}description", "")))
    pattern = r"(?i)\b(bcm_total|t[ _]?(?:avg|mean))\.?\s*[=:]\s*(\d+\.?\d*(?:e-?\d+)?)"
    for found in re.finditer(pattern, text):
        yield found[1], found[2]
    if kind := re.search(r"(?i)\btype\b\W*(\w*)", text):
        yield "type", kind[1]


def _flares(path: Path, sheets: Sequence[pd.DataFrame]) -> pd.DataFrame:
    parts = []
    for sheet in sheets:
        years = _survey_years(path, list(sheet.columns)) if len(sheet) else []
        for year in years:
            sites = _survey(sheet, year)
            if len(years) > 1:
                # A catalogue of several years also lists a site for those before it was lit.
                sites = sites[(sites["volume"] > 0) | (sites["detection_frequency"] > 0)]
            parts.append(sites)
    if not any(len(part) for part in parts):
        raise InputError(f"{path} holds no flare sites with a Latitude and a Longitude.")
    flares = pd.concat(parts).drop_duplicates(["longitude", "latitude", "year"])
    # Some years give a percentage, and others a share.
    highest = flares.groupby("year")["detection_frequency"].transform("max")
    flares["detection_frequency"] /= np.where(highest > 1.5, 100, 1)
    flares["temperature"] = flares["temperature"].where(flares["temperature"] > 0)
    return flares[list(FLARE_DTYPES)].astype(FLARE_DTYPES).reset_index(drop=True)


def _survey_years(path: Path, header: list[str]) -> list[int]:
    volumes = " ".join(name for name in header if _means(name, "volume"))
    years = re.findall(_YEAR, volumes) or re.findall(_YEAR, path.name)[:1]
    if not years:
        raise InputError(f"{path} doesn't say which year it surveys. Put that in its name.")
    return sorted(set(map(int, years)))


def _survey(sheet: pd.DataFrame, year: int) -> pd.DataFrame:
    header = [name for name in sheet.columns if re.findall(_YEAR, name) in ([], [str(year)])]
    sites = pd.DataFrame({"year": year, "known_day": known_day(year)}, index=sheet.index)
    for meaning in _SPELLINGS:
        name = _column(header, meaning)
        sites[meaning] = _numbers(sheet[name]) if name else np.nan
    return sites[_is_on_earth(sites) & _is_flare(sheet)]


def _is_flare(sheet: pd.DataFrame) -> pd.Series:
    """Where sites have types, one with none, or with that of other heat, is no flare."""
    for name in sheet.columns:
        if name.strip().lower() == "type":
            return sheet[name].astype("str").str.match(_FLARE_TYPES, na=False)
    return pd.Series(True, sheet.index)


def _means(name: str, meaning: str) -> bool:
    return bool(re.match(_SPELLINGS[meaning], re.sub("[^a-z]", "", name.lower())))


def _column(header: list[str], meaning: str) -> str | None:
    return next((name for name in header if _means(name, meaning)), None)


def _numbers(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce").astype("float64")
    if numbers.isna().any():  # a cell may be text with a decimal comma
        numbers = numbers.fillna(decimals(cells[numbers.isna()].astype("str")))
    return numbers.where(np.isfinite(numbers))


def _is_on_earth(places: pd.DataFrame) -> pd.Series:
    return places["longitude"].between(-180, 180) & places["latitude"].between(-90, 90)
