"""Small published lists for tests."""

import pandas as pd

from firesift.core.lists import FLARE_DTYPES, VOLCANO_DTYPES, PublishedLists, known_day


def published(flares=(), volcanoes=()):
    """Flares as (longitude, latitude, year), and volcanoes as (name, longitude, latitude)."""
    table = pd.DataFrame(list(flares), columns=["longitude", "latitude", "year"])
    table["known_day"] = table["year"].map(known_day)
    return PublishedLists(
        table.reindex(columns=list(FLARE_DTYPES)).astype(FLARE_DTYPES),
        pd.DataFrame(list(volcanoes), columns=list(VOLCANO_DTYPES)).astype(VOLCANO_DTYPES),
    )
