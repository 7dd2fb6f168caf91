"""What is known of each detection's place, from its inputs: the facts that verdicts rest on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import persistence

Mask = NDArray[np.bool_]
SITE_KINDS = ("flare", "industry", "volcano", "offshore")


@dataclass(frozen=True)
class Places:
    at_sea: Mask
    near_shore: Mask
    listed_flare: Mask
    atlas_site: Mask
    # By the workspace's own history.
    established: Mask
    hot_before: Mask
    young: Mask
    labelled_volcano: Mask
    lava_before: Mask
    near_volcano: Mask

    @classmethod
    def of(cls, inputs: pd.DataFrame) -> "Places":
        return cls(
            at_sea=np.asarray(inputs["open_sea"] > 0),
            near_shore=np.asarray(inputs["near_shore"] > 0),
            listed_flare=persistence.at_listed_flare(inputs),
            atlas_site=persistence.at_atlas_site(inputs),
            established=persistence.at_established_site(inputs),
            hot_before=np.asarray(inputs["site_days_old"] > 0),
            young=persistence.is_young(inputs),
            labelled_volcano=persistence.at_labelled_volcano(inputs),
            lava_before=persistence.had_lava_before(inputs),
            near_volcano=persistence.near_volcano(inputs),
        )

    @property
    def site(self) -> Mask:
        """At a site that the lists, the atlas or the workspace's history knows."""
        return self.listed_flare | self.atlas_site | self.established

    def subjects(self) -> dict[str, Mask]:
        """The rows that a model can judge only if it has learnt from others like them."""
        return {
            "flares": self.listed_flare,
            "atlas": self.atlas_site,
            "volcanoes": self.near_volcano,
        }

    def site_kinds(self, is_fire: Mask, is_sure_lava: Mask) -> pd.Series:
        """One of `SITE_KINDS`, or null. What may be a fire that has burnt for long is no site."""
        may_be_fire = self.young & (is_fire | ~self.at_sea)
        site = self.site & ~may_be_fire
        applies = {
            "volcano": is_sure_lava | (site & self.labelled_volcano),
            "offshore": site & self.at_sea,
            "flare": self.listed_flare,
            "industry": site,
        }
        position = np.select(list(applies.values()), range(len(applies)), -1)
        return pd.Series(pd.array(list(applies), "str").take(position, allow_fill=True))
