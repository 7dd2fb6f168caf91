"""Persistent sites: a point in each cell that a site has ever held."""

from functools import partial

import pandas as pd

from firesift.core.tables import as_table
from firesift.storage.damage import read_or_set_aside
from firesift.storage.parquet import read_parquet, write_parquet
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
        read = partial(read_parquet, types=RECORD_TYPES, keys=("id", "longitude", "latitude"))
        return read_or_set_aside(self._workspace, self._path, read)

    def write(self, record: pd.DataFrame) -> None:
        write_parquet(self._path, as_table(record, RECORD_TYPES))
