"""Read users' files of known sites and corrections, and match them to detections."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.errors import InputError
from firesift.fires.decisions import corrected_detections
from firesift.models.verdicts import NO_CLASS, UserLabels
from firesift.storage import last_good
from firesift.storage.damage import Notices
from firesift.storage.workspace import Workspace

# By the name of the setting.
_COLUMNS = {
    "known_sites": ["name", "code", "area"],
    "corrections": ["id", "satellite", "acquired_at", "latitude", "longitude", "code"],
}


def _read(setting: str, path: Path, encoding: str) -> pd.DataFrame:
    """A user's file as a table that can be stored, with its shapes as WKB."""
    # The readers are slow to load.
    from firesift.connectors.files.user_labels import read_corrections, read_known_sites

    if setting == "corrections":
        return read_corrections(path, encoding)[_COLUMNS[setting]]
    sites = read_known_sites(path, encoding)
    return sites.assign(area=shapely.to_wkb(sites["area"].to_numpy(object)))


def _read_or_last_good(workspace: Workspace, setting: str, path: Path) -> pd.DataFrame:
    try:
        table = _read(setting, path, workspace.settings.encoding)
    except (InputError, OSError) as error:
        kept = last_good.kept_table(workspace, setting, _COLUMNS[setting])
        instead = "the run did without" if kept is None else "its last good copy is in use"
        Notices(workspace).add(f"The {setting} file can't be used, so {instead}: {error}")
        return pd.DataFrame() if kept is None else kept
    last_good.keep_table(workspace, setting, table)
    return table


class UserFiles:
    """The files that `known_sites` and `corrections` name, and what `firesift correct` recorded."""

    def __init__(self, workspace: Workspace, is_night: bool = False) -> None:
        settings = workspace.settings
        read: Callable[[str, Path], pd.DataFrame] = partial(_read, encoding=settings.encoding)
        if is_night:
            read = partial(_read_or_last_good, workspace)
        self._sites = pd.DataFrame()
        if settings.known_sites:
            self._sites = read("known_sites", settings.known_sites)
        in_file = pd.DataFrame()
        if settings.corrections:
            in_file = read("corrections", settings.corrections)
        self._corrections = corrected_detections(workspace, in_file, keep=is_night)

    @classmethod
    def for_night(cls, workspace: Workspace) -> "UserFiles":
        """A file that can't be used gives way to its last good copy, or to none, with a notice."""
        return cls(workspace, is_night=True)

    @property
    def fingerprint(self) -> str:
        """A text that changes when the content in use does."""
        content = hashlib.sha256()
        for table in (self._sites, self._corrections):
            if len(table):
                content.update(table.to_csv(index=False).encode())
        return content.hexdigest()[:20]

    def labels(self, rows: pd.DataFrame) -> UserLabels | None:
        """What the files say of each row, or None if they hold nothing."""
        if self._sites.empty and self._corrections.empty:
            return None
        sites = self.sites_at(rows)
        return UserLabels(
            site_name=sites["name"].to_numpy(object),
            site_class=sites["code"].fillna(NO_CLASS).to_numpy(np.int64),
            corrected_class=self._corrected_classes(rows),
        )

    def sites_at(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The `name` and `code` of the known site at each row, or nulls."""
        position = np.full(len(rows), -1)
        if len(self._sites):
            points = shapely.points(*schema.coordinates(rows))
            areas = shapely.from_wkb(self._sites["area"].to_numpy(object))
            row, site = shapely.STRtree(areas).query(points, "within")
            position[row] = site
        return self._sites.reindex(index=position, columns=["name", "code"]).set_axis(rows.index)

    def _corrected_classes(self, rows: pd.DataFrame) -> NDArray[np.int64]:
        """A correction follows its row through reprocessing, which changes the row's id."""
        classes = np.full(len(rows), NO_CLASS, np.int64)
        if self._corrections.empty:
            return classes
        from firesift.core.twins import twins

        position = pd.Index(rows["id"]).get_indexer(pd.Index(self._corrections["id"]))
        standard = np.flatnonzero(rows["processing"] == "standard")
        twin = twins(self._corrections, rows.iloc[standard])
        reprocessed = (position < 0) & (twin >= 0)
        position[reprocessed] = standard[twin[reprocessed]]
        found = position >= 0
        classes[position[found]] = self._corrections["code"][found]
        return classes
