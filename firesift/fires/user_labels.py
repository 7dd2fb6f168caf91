"""Read users' files of known sites and corrections, and match them to detections."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.cells import Floats
from firesift.core.errors import InputError
from firesift.fires.corrections import corrected_detections, unlogged_decisions
from firesift.fires.decisions import corrected_classes
from firesift.models.verdicts import NO_CLASS, UserLabels
from firesift.storage import last_good
from firesift.storage.corrections import DecisionLog
from firesift.storage.files import fingerprint
from firesift.storage.notes import add_notice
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
        add_notice(workspace, f"The {setting} file can't be used, so {instead}: {error}")
        return pd.DataFrame() if kept is None else kept
    last_good.keep_table(workspace, setting, table)
    return table


class UserFiles:
    """The files that `known_sites` and `corrections` name, and what `firesift correct` recorded."""

    def __init__(self, workspace: Workspace, lenient: bool = False) -> None:
        """If `lenient`, a file that can't be used gives way to its last good copy, or none."""
        settings = workspace.settings
        read: Callable[[str, Path], pd.DataFrame] = partial(_read, encoding=settings.encoding)
        if lenient:
            read = partial(_read_or_last_good, workspace)
        self._sites = pd.DataFrame()
        if settings.known_sites:
            self._sites = read("known_sites", settings.known_sites)
        in_file = pd.DataFrame()
        if settings.corrections:
            in_file = read("corrections", settings.corrections)
        decisions = DecisionLog(workspace).read()
        # For the file's rows that name a fire, with the detections that it has now.
        self.unlogged = unlogged_decisions(workspace, in_file, decisions)
        self.corrections = corrected_detections(in_file, decisions + self.unlogged)

    @property
    def sites_stamp(self) -> str:
        return fingerprint(self._sites.to_csv(index=False))

    def labels(self, rows: pd.DataFrame) -> UserLabels | None:
        """What the files say of each row, or None if they hold nothing."""
        if self._sites.empty and self.corrections.empty:
            return None
        sites = self.sites_at(rows)
        return UserLabels(
            site_name=sites["name"].to_numpy(object),
            site_class=sites["code"].fillna(NO_CLASS).to_numpy(np.int64),
            corrected_class=corrected_classes(rows, self.corrections),
        )

    def site_places(self) -> tuple[Floats, Floats]:
        """The longitude and latitude of each known site's centre."""
        areas = shapely.from_wkb(self._sites.reindex(columns=["area"])["area"].to_numpy(object))
        centres = shapely.centroid(areas)
        return shapely.get_x(centres), shapely.get_y(centres)

    def sites_at(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The `name` and `code` of the known site at each row, or nulls."""
        position = np.full(len(rows), -1)
        if len(self._sites):
            points = shapely.points(*schema.coordinates(rows))
            areas = shapely.from_wkb(self._sites["area"].to_numpy(object))
            row, site = shapely.STRtree(areas).query(points, "within")
            position[row] = site
        return self._sites.reindex(index=position, columns=["name", "code"]).set_axis(rows.index)
