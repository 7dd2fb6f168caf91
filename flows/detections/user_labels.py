"""Read users' files of known sites and corrections, and match them to detections."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.settings import Settings
from firesift.models.verdicts import NO_CLASS, UserLabels


class UserFiles:
    """The files that the settings `known_sites` and `corrections` name. Either may be unset."""

    def __init__(self, settings: Settings) -> None:
        self._sites = pd.DataFrame()
        self._corrections = pd.DataFrame()
        if settings.known_sites or settings.corrections:
            # The readers are slow to load.
            from firesift.connectors.files.user_labels import read_corrections, read_known_sites

            if settings.known_sites:
                self._sites = read_known_sites(settings.known_sites)
            if settings.corrections:
                self._corrections = read_corrections(settings.corrections)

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
            row, site = shapely.STRtree(self._sites["area"]).query(points, "within")
            position[row] = site
        return self._sites.reindex(index=position, columns=["name", "code"]).set_axis(rows.index)

    def _corrected_classes(self, rows: pd.DataFrame) -> NDArray[np.int64]:
        """A correction follows its row through reprocessing, which changes the row's id."""
        classes = np.full(len(rows), NO_CLASS, np.int64)
        if self._corrections.empty:
            return classes
        from firesift.features.linking import reprocessed_as  # SciPy is slow to load

        position = pd.Index(rows["id"]).get_indexer(pd.Index(self._corrections["id"]))
        standard = np.flatnonzero(rows["processing"] == "standard")
        twin = reprocessed_as(self._corrections, rows.iloc[standard])
        reprocessed = (position < 0) & (twin >= 0)
        position[reprocessed] = standard[twin[reprocessed]]
        found = position >= 0
        classes[position[found]] = self._corrections["code"][found]
        return classes
