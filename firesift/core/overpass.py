"""When two detections are of the same overpass, and how far reprocessing can move one in time."""

import pandas as pd

# One overpass can span two six-minute granules, so its pixels have several time stamps.
OVERPASS_MINUTES = 12

# The next two compare two processings of one overpass, and differ in which mistake is the worse.
# A correction or an event passes to a reprocessed row only if it is surely the same detection.
SAME_DETECTION_MINUTES = 10
# A provisional row that outlived its replacement would be counted twice, so this one is wider.
SUPERSEDING_MINUTES = 20


def overpass_numbers(rows: pd.DataFrame, place: str) -> pd.Series:
    """A number for each overpass of one satellite over one value of the column `place`."""
    in_order = rows.sort_values([place, "satellite", "acquired_at"])
    gap = in_order.groupby([place, "satellite"], observed=True)["acquired_at"].diff()
    starts_overpass = gap.isna() | (gap > pd.Timedelta(minutes=OVERPASS_MINUTES))
    return starts_overpass.cumsum().reindex(rows.index)
