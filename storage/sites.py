"""The workspace's record of persistent sites: a point in each cell that a site has ever held."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from firesift.core.context import as_table
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import replacing
from firesift.storage.parquet import read_parquet, require_columns
from firesift.storage.workspace import Workspace

RECORD_TYPES = {
    "id": "str",
    "longitude": "float64",
    "latitude": "float64",
    # As last seen, for the weeks in which a site has no detection.
    "kind": "str",
    "name": "str",
}


class SiteStore:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.root / "sites.parquet"

    def read(self) -> pd.DataFrame | None:
        """A damaged record is set aside, and then counts as not yet written."""
        return read_or_set_aside(self._workspace, self._path, _read_record)

    def write(self, record: pd.DataFrame) -> None:
        with replacing(self._path) as file:
            as_table(record, RECORD_TYPES).to_parquet(file, index=False)

    def published(self) -> Iterator[pd.DataFrame]:
        """The sites of each region's layer, whose ids users may hold."""
        for path in sorted(self._workspace.root.glob("layers/*/sites.geojson")):
            try:
                sites = _read_layer(path)
            except (OSError, ValueError, LookupError, TypeError):  # the night writes it anew
                continue
            yield sites


def _read_record(path: Path) -> pd.DataFrame:
    record = read_parquet(path)
    require_columns(path, record, RECORD_TYPES)
    return record


def _read_layer(path: Path) -> pd.DataFrame:
    sites = []
    for feature in json.loads(path.read_bytes())["features"]:
        longitude, latitude = feature["geometry"]["coordinates"]
        place = {"longitude": longitude, "latitude": latitude}
        sites.append(feature["properties"] | place | {"name": None})
    return as_table(sites, RECORD_TYPES).dropna(subset=["id", "longitude", "latitude"])
