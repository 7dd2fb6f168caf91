"""Turn what a user types as a region into one."""

from collections.abc import Sequence
from pathlib import Path

from firesift.connectors import countries
from firesift.connectors.vectors import file_region
from firesift.core.errors import InputError
from firesift.core.region import Region, box_region
from firesift.storage.workspace import Workspace

_VECTOR_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".kml", ".fgb")


def all_countries(workspace: Workspace) -> list[countries.Country]:
    zipped = workspace.kept("countries.zip", lambda: countries.fetch_outlines(workspace.settings))
    return countries.read_outlines(zipped)


def find_region(workspace: Workspace, text: str | None) -> Region:
    if not text:
        raise InputError("Give --region: a country, west,south,east,north, or a vector file.")
    if region := box_region(text):
        return region
    path = Path(text).expanduser()
    if path.is_file():
        return file_region(path)
    if path.suffix.lower() in _VECTOR_SUFFIXES:
        raise InputError(f"The region file {path} doesn't exist.")
    if any(character.isdigit() for character in text):
        raise InputError(
            f"The region {text!r} is no box. Give west,south,east,north, with decimal points."
        )
    return countries.country_region(text, all_countries(workspace))


def chosen_regions(workspace: Workspace, texts: Sequence[str]) -> dict[str, str]:
    """The regions given, or else those configured, by name. Finding them checks them."""
    return {
        find_region(workspace, text).name: text
        for text in texts or workspace.settings.region or [""]
    }
