"""Let users' known sites and corrections overrule the model, and NASA's labels."""

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.settings import Settings
from firesift.features.grid import Ints
from firesift.models.verdicts import P_FIRE_DISMISSED, may_be_spreading


class Knowledge:
    """The readers are slow to load, so they wait for a setting that needs them."""

    def __init__(self, settings: Settings) -> None:
        self._sites = self._corrections = pd.DataFrame()
        if settings.known_sites or settings.corrections:
            from firesift.connectors.files.user_labels import read_corrections, read_known_sites

            if settings.known_sites:
                self._sites = read_known_sites(settings.known_sites)
            if settings.corrections:
                self._corrections = read_corrections(settings.corrections)

    def sites_at(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The `name` and `code` of the known site at each row, or nulls."""
        position = np.full(len(rows), -1)
        if len(self._sites):
            points = shapely.points(*schema.coordinates(rows))
            row, site = shapely.STRtree(self._sites["area"]).query(points, "within")
            position[row] = site
        return self._sites.reindex(index=position, columns=["name", "code"]).set_axis(rows.index)

    def corrected(self, rows: pd.DataFrame) -> pd.Series:
        """Each row's right class, or null. A correction follows its row through reprocessing."""
        code = np.full(len(rows), np.nan)
        if len(self._corrections):
            from firesift.features.linking import reprocessed_as

            at: Ints = pd.Index(rows["id"]).get_indexer(pd.Index(self._corrections["id"]))
            standard = np.flatnonzero(rows["processing"] == "standard")
            twins = np.append(standard, -1)[reprocessed_as(self._corrections, rows.iloc[standard])]
            at = np.where(at >= 0, at, twins)
            code[at[at >= 0]] = self._corrections["code"][at >= 0]
        return pd.Series(code, rows.index)

    def overrule(self, scored: pd.DataFrame) -> pd.DataFrame:
        if self._sites.empty and self._corrections.empty:
            return scored
        site, corrected = self.sites_at(scored), self.corrected(scored)
        was_fire = scored["class"] == schema.CLASSES[schema.FIRE]
        at_site, is_corrected = site["code"].notna(), corrected.notna()
        overrun = at_site & was_fire & scored["may_spread"]
        code = corrected.fillna(site["code"].mask(overrun)).fillna(scored["class"].cat.codes)
        p_fire = scored["p_fire"].mask(
            at_site & ~overrun, scored["p_fire"].clip(upper=P_FIRE_DISMISSED)
        )
        name = site["name"].astype("str")
        reason = scored["reason"].astype("str").mask(at_site, "known site: " + name)
        reason = reason.mask(overrun, "spreading fire at known site: " + name)
        return scored.assign(
            **{"class": pd.Categorical.from_codes(code.astype(int), pd.Index(schema.CLASSES))},
            p_fire=p_fire.mask(is_corrected, (corrected == schema.FIRE) * 1.0),
            reason=reason.mask(is_corrected, "corrected by a user"),
            review=scored["review"].mask(at_site, overrun) & ~is_corrected,
            usual=scored["usual"] & ~overrun & ~is_corrected,
        )

    def relabel(self, rows: pd.DataFrame, inputs: pd.DataFrame, corrected: pd.Series) -> pd.Series:
        """Users' labels, or nulls. A spreading fire at a known site keeps NASA's."""
        return corrected.fillna(self.sites_at(rows)["code"].mask(may_be_spreading(inputs)))
