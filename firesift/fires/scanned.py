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
from firesift.features.fires.merged import merged_ids
from firesift.features.scans.matching import fires_of_spots, on_fires
from firesift.features.scans.spots import current_ids, latest_power, power_by_scan
from firesift.fires.wording import listed_by_fire

# A provisional fire has no outline. This marks its place in layers that hold only polygons.
_MARKER_DEGREES = 0.001


class Scanned:
    def __init__(
        self,
        spots: pd.DataFrame,
        pixels: pd.DataFrame,
        polar: pd.DataFrame,
        given_ids: pd.Series,
        now: datetime,
    ) -> None:
        """`pixels` are those of the last two days, and `polar` the fires of the spots' days.

        `given_ids` are those that polar fires have or once had.
        """
        self._now, self._given_ids = now, given_ids
        raised = spots.dropna(subset="raised_at")
        self._parts, whole = raised.dropna(subset="part_of"), raised[raised["part_of"].isna()]
        fire = fires_of_spots(whole, polar) if len(whole) else whole["id"]
        is_provisional = fire.isna() & ~among(whole["id"], given_ids)
        if is_provisional.any():  # a part of a dismissed fire is no fire of its own again
            is_provisional &= ~among(whole["id"], merged_ids(polar)["old"])
        whole = whole.assign(event_id=fire.mask(is_provisional, whole["id"]))
        self._spots = whole.assign(provisional=is_provisional).dropna(subset="event_id")
        self._pixels = self._of_fires(pixels, spots, polar)

    def _of_fires(
        self, pixels: pd.DataFrame, spots: pd.DataFrame, polar: pd.DataFrame
    ) -> pd.DataFrame:
        """On a fire that is known, heat need only be seen twice."""
        if pixels.empty:
            return pixels.assign(event_id=pixels["spot"], is_nearest=True)
        pixels = pixels.assign(spot=current_ids(spots, pixels["spot"]))
        counts = spots["raised_at"].notna() | (spots["last_seen"] > spots["first_seen"])
        pixels = pixels.merge(
            spots.loc[counts, ["id", "first_seen"]], left_on="spot", right_on="id"
        )
        is_own = among(pixels["spot"], self._spots["id"][self._spots["provisional"]])
        own = pixels[is_own].assign(event_id=pixels["spot"][is_own], is_nearest=True)
        near = on_fires(pixels, polar)
        near["is_nearest"] &= ~among(near["spot"], own["spot"])
        return pd.concat([own, near], ignore_index=True)

    @cached_property
    def power(self) -> pd.DataFrame:
        """Of each fire, by `event_id`, in each scan of the last two days."""
        return power_by_scan(self._pixels[self._pixels["is_nearest"]], "event_id")

    @cached_property
    def by_fire(self) -> pd.DataFrame:
        """By `event_id`: where and when it was first raised, and its latest scan."""
        firsts = self._spots.sort_values("raised_at", kind="stable").groupby("event_id")
        origin = firsts[["raised_at", "origin_longitude", "origin_latitude", "provisional"]].first()
        own = self._spots[self._spots["provisional"]].set_index("id")
        older = own.assign(acquired_at=own["last_seen"])[["acquired_at", "satellite", "frp"]]
        latest = pd.concat([older, latest_power(self.power, "event_id")])
        latest = latest[~latest.index.duplicated()]
        return origin.join(
            latest.set_axis(["scanned_at", "scanned_by", "scan_frp"], axis=1), how="outer"
        )

    @cached_property
    def other_ids(self) -> dict[str, str]:
        """By `event_id`, the ids under which parts of it were raised, with commas between."""
        fire_of = self._spots.set_index("id")["event_id"]
        parts = self._parts.assign(event_id=fire_of.reindex(self._parts["part_of"]).array)
        both = pd.concat([self._spots, parts]).dropna(subset="event_id")
        both = both[(both["id"] != both["event_id"]) & ~among(both["id"], self._given_ids)]
        listed = listed_by_fire(both["event_id"], both["id"])
        return {name: ids.replace("; ", ",") for name, ids in listed.items()}

    def seen_since(self, moment: datetime) -> pd.Series:
        """The ids of the fires on which a scan has shown heat."""
        return self._pixels["event_id"][self._pixels["acquired_at"] > moment]

    def provisional(
        self, region: Region | None, days: DayRange | None, ids: Collection[str] | None = None
    ) -> pd.DataFrame:
        """In the columns of the record's fires."""
        spots = self._spots[self._spots["provisional"]]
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
