"""Add hot pixels to the spots, and raise those that prove to be fires."""

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.coverage import span_of
from firesift.core.ids import among
from firesift.core.scans import PIXEL_TYPES, SCANS_KEPT_FOR, SPOT_LASTS
from firesift.core.tables import as_table
from firesift.features.points import pairs_within
from firesift.features.scans import rule
from firesift.features.scans.spots import brought_up_to_date, current_ids, unseen, with_spots
from firesift.storage.scans import ScanStore
from firesift.storage.workspace import Workspace

# From a coarse pixel to a plant, a flare or a crater that may be its source.
_AT_A_SITE_KM = 2.4


def add_scans(store: ScanStore, pixels: pd.DataFrame) -> int:
    """Gives the number of pixels that were new."""
    if pixels.empty:
        return 0
    stored = store.scans.read_days(span_of(pixels).widened(SPOT_LASTS.days))
    new = unseen(stored, as_table(pixels, PIXEL_TYPES))
    if new.empty:
        return 0
    new, spots = with_spots(stored, new, store.spots())
    scans = pd.concat([stored.assign(spot=current_ids(spots, stored["spot"])), new])
    asked = new[~among(new["spot"], spots["id"][spots["raised_at"].notna()])]
    raised_at = _fires_among(store, scans, asked).groupby("spot")["acquired_at"].min()
    store.add(new, brought_up_to_date(spots, scans[among(scans["spot"], new["spot"])], raised_at))
    return len(new)


def _fires_among(store: ScanStore, scans: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    if asked.empty:
        return asked
    signs = rule.signs_of(scans, asked)
    is_fire = rule.looks_like_fire(scans, asked, signs)
    if len(doubted := np.flatnonzero(is_fire & ~rule.stands_out(signs))):
        is_fire[doubted] = ~_is_at_a_site(store.workspace, asked.iloc[doubted])
    if len(doubted := np.flatnonzero(is_fire & ~rule.outlasts_glint(signs))):
        earlier = store.scans.read_days(span_of(asked).widened(SCANS_KEPT_FOR.days))
        is_fire[doubted] = ~rule.is_often_hot(pd.concat([earlier, scans]), asked.iloc[doubted])
    return asked[is_fire]


def _is_at_a_site(workspace: Workspace, pixels: pd.DataFrame) -> np.ndarray:
    # These are slow to load, and most runs have no use for them.
    from firesift.dataset.world import known_world
    from firesift.fires.user_labels import UserFiles

    world = known_world(workspace.settings).describe(pixels)
    km = world[["atlas_km", "atlas_sample_km", "flare_km", "volcano_km"]].min(axis=1)
    own_sites = UserFiles(workspace, lenient=workspace.exists()).site_places()
    is_at_a_site = (km <= _AT_A_SITE_KM).to_numpy(copy=True)
    is_at_a_site[pairs_within(_AT_A_SITE_KM, schema.coordinates(pixels), own_sites).row] = True
    return np.asarray(is_at_a_site)
