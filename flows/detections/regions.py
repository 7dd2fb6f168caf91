"""Turn what a user types as a region into one."""

import os
from collections.abc import Sequence
from datetime import UTC, date, datetime
from pathlib import Path

from firesift.connectors.services import countries
from firesift.core.errors import InputError, ServiceError
from firesift.core.region import Region, box_region
from firesift.storage.damage import set_aside
from firesift.storage.publication import RegionState
from firesift.storage.selection import Selection, day_range
from firesift.storage.workspace import Workspace

_OUTLINES = "countries.zip"
_NO_REGION = (
    "Give --region, or set FIRESIFT_REGION: a country, west,south,east,north, or a vector file."
)


def all_countries(workspace: Workspace) -> list[countries.Country]:
    def fetch() -> bytes:
        return countries.fetch_outlines(workspace.settings)

    zipped = workspace.cached_download(_OUTLINES, fetch)
    try:
        return countries.read_outlines(zipped)
    except (RuntimeError, KeyError, ValueError):
        set_aside(workspace, workspace.download_path(_OUTLINES), "it holds no outlines")
    return countries.read_outlines(
        fetch() if workspace.read_only else workspace.cached_download(_OUTLINES, fetch)
    )


def _country(workspace: Workspace, text: str) -> Region:
    """If the outlines can't be downloaded, the one that the last night used will do."""
    try:
        return countries.country_region(text, all_countries(workspace))
    except ServiceError:
        for state in RegionState.all(workspace):
            if state.read("run").get("region") == text:
                return state.region()
        raise


def find_region(workspace: Workspace, text: str | None) -> Region:
    if not text:
        raise InputError(_NO_REGION)
    if region := box_region(text):
        return region
    from firesift.connectors.files.vectors import FORMATS, ZIPS, file_region  # GDAL is slow to load

    # Unlike pathlib, these don't raise on text that can be no path.
    path = Path(os.path.expanduser(text.strip()))  # noqa: PTH111
    if os.path.isfile(path):  # noqa: PTH113
        return file_region(path, workspace.settings.encoding)
    if path.suffix.lower() in (*FORMATS, *ZIPS):
        raise InputError(f"The region file {path} doesn't exist.")
    if any(character.isdigit() for character in text):
        raise InputError(
            f"The region {text!r} is no box. Give west,south,east,north, such as 19.5,34,29,42."
        )
    return _country(workspace, text)


def require_regions(workspace: Workspace, texts: Sequence[str]) -> list[str]:
    """The regions given, or else those configured."""
    regions = list(texts or workspace.settings.region)
    if not regions:
        raise InputError(_NO_REGION)
    return regions


def chosen_regions(workspace: Workspace, texts: Sequence[str]) -> dict[str, str]:
    """The text of each region by its name. Finding a region checks it."""
    return {find_region(workspace, text).name: text for text in require_regions(workspace, texts)}


def select(
    workspace: Workspace, region: str | None, first: date | None, last: date | None
) -> Selection:
    """The stored detections that a command's options choose."""
    days = day_range(first, last)
    area = find_region(workspace, region) if region else None
    return Selection(workspace, area, days, datetime.now(UTC))
