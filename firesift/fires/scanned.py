"""What the geostationary satellites add to the record: provisional fires, and power in between."""

from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.fires import ACTIVE_HOURS, FIRE_TYPES, Status
from firesift.core.ids import among
from firesift.core.region import Region
from firesift.core.scans import SPOT_LASTS
from firesift.core.tables import as_table
from firesift.features.scans.matching import fires_of_spots
from firesift.fires.wording import listed_by_fire

# A provisional fire has no outline. This marks its place in layers that hold only polygons.
_MARKER_DEGREES = 0.001


class Scanned:
    def __init__(
        self, raised: pd.DataFrame, polar: pd.DataFrame, given_ids: pd.Series, now: datetime
    ) -> None:
        """`raised` has spots with their parts, and `polar` the fires of their days.

        `given_ids` are those that polar fires have or once had.
        """
        self._parts, self._now = raised.dropna(subset="part_of"), now
        spots = raised[raised["part_of"].isna()]
        spots = spots.assign(event_id=fires_of_spots(spots, polar) if len(spots) else spots["id"])
        is_provisional = spots["event_id"].isna() & ~among(spots["id"], given_ids)
        spots = spots.assign(event_id=spots["event_id"].mask(is_provisional, spots["id"]))
        self.spots = spots.assign(provisional=is_provisional).dropna(subset="event_id")

    @cached_property
    def by_fire(self) -> pd.DataFrame:
        """By `event_id`: where and when it was first raised, and its latest scan."""
        firsts = self.spots.sort_values("raised_at", kind="stable").groupby("event_id")
        lasts = self.spots.sort_values(["last_seen", "frp"]).groupby("event_id")
        origin = firsts[["raised_at", "origin_longitude", "origin_latitude", "provisional"]].first()
        latest = lasts[["last_seen", "frp", "satellite"]].last()
        return origin.join(latest.set_axis(["scanned_at", "scan_frp", "scanned_by"], axis=1))

    @cached_property
    def other_ids(self) -> dict[str, str]:
        """By `event_id`, the ids under which parts of it were raised, with commas between."""
        fire_of = self.spots.set_index("id")["event_id"]
        parts = self._parts.assign(event_id=fire_of.reindex(self._parts["part_of"]).array)
        both = pd.concat([self.spots, parts]).dropna(subset="event_id")
        both = both[both["id"] != both["event_id"]]
        listed = listed_by_fire(both["event_id"], both["id"])
        return {name: ids.replace("; ", ",") for name, ids in listed.items()}

    def seen_since(self, moment: datetime) -> pd.Series:
        return self.spots["event_id"][self.spots["last_seen"] > moment]

    def provisional(
        self, region: Region | None, days: DayRange | None, ids: Collection[str] | None = None
    ) -> pd.DataFrame:
        """In the columns of the record's fires."""
        spots = self.spots[self.spots["provisional"]]
        if days:
            spots = spots[spots["last_seen"].dt.date >= days.first]
            spots = spots[spots["first_seen"].dt.date <= days.last]
        if ids is not None:
            spots = spots[spots["id"].isin(list(ids))]
        if region:
            spots = spots[region.holds(spots)]
        if spots.empty:
            return as_table([], FIRE_TYPES)
        age = self._now - spots["last_seen"]
        markers = shapely.buffer(
            shapely.points(*schema.coordinates(spots)), _MARKER_DEGREES, quad_segs=2
        )
        fires = spots.assign(
            active=age <= timedelta(hours=ACTIVE_HOURS),
            status=np.where(age <= SPOT_LASTS, Status.BURNING, Status.NOT_CONFIRMED),
            detections=0,
            merged=spots["id"].map(self.other_ids),
            geometry=np.asarray(
                shapely.multipolygons(np.asarray(shapely.orient_polygons(markers))[:, None])
            ),
        )
        return as_table(fires.sort_values("id", ignore_index=True), FIRE_TYPES)
