"""What each fire threatens: its severity, and the towns and assets near it."""

from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from firesift.core.fires import growth_km2
from firesift.core.ids import among
from firesift.features.fires.threat import (
    NEAR_TOWN_KM,
    WEAKEST_THREAT,
    Fronts,
    fastest_growth_km2,
    most_threatened_first,
    towns_within,
)
from firesift.fires.assets import assets_near
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.facts.places import settlements
from firesift.fires.record import FireRecord
from firesift.fires.user_places import places_fingerprint, user_assets
from firesift.fires.wording import listed_by_fire, with_distance
from firesift.storage.stamps import stamp_of
from firesift.storage.workspace import Workspace

_COLUMNS = {
    "severity": FactColumn(
        "Severity", "info, warning or critical: the highest that it has reached"
    ),
    "towns": FactColumn(
        "Towns near",
        "Those whose edge is within 5 km of the perimeter, the most threatened first, with their "
        "distances",
    ),
    "assets": FactColumn("Your assets", "The three nearest to the perimeter, with their distances"),
}
# In times `alert_area_km2`.
_CRITICAL_AREA = 5
_TOWNS_NAMED, _ASSETS_NAMED = 30, 3


class Threats:
    """Of some of the record's fires. Each part is worked out when it is asked for."""

    def __init__(self, record: FireRecord, fires: pd.DataFrame) -> None:
        self._record, self._fires = record, fires
        self._workspace, self._settings = record.workspace, record.workspace.settings

    @cached_property
    def towns(self) -> pd.DataFrame:
        """`event_id`, `town`, `population` and `km`, the most threatened first."""
        places = settlements(self._workspace)
        pairs = towns_within(NEAR_TOWN_KM, self._fires["geometry"].to_numpy(object), places)
        near = {
            "event_id": self._fires["id"].array[pairs["shape"].to_numpy()],
            "town": places["name"].array[pairs["town"].to_numpy()],
            "population": places["population"].array[pairs["town"].to_numpy()],
            "km": pairs["km"],
        }
        return most_threatened_first(pd.DataFrame(near)).drop_duplicates(["event_id", "town"])

    @cached_property
    def assets(self) -> pd.DataFrame:
        """As `assets_near` gives them."""
        return assets_near(self._workspace, self._fires, self._record)

    @cached_property
    def is_large(self) -> pd.Series:
        """Whether it has ever passed a threshold of area, power or growth."""
        fires, settings = self._fires, self._settings
        sure_km2 = growth_km2(fires["area_km2"], fires["detections"].fillna(0) + 1)
        is_large = (sure_km2 >= settings.alert_area_km2) | (
            fires["peak_frp"] >= settings.alert_megawatts
        )
        may_have_grown = fires["id"][~is_large & (sure_km2 >= settings.alert_growth_km2)]
        if len(may_have_grown):
            growth = fastest_growth_km2(self._record.overpasses(list(may_have_grown), fronts=False))
            is_large |= fires["id"].map(growth) >= settings.alert_growth_km2
        return pd.Series(is_large)

    @cached_property
    def severity(self) -> pd.Series:
        fires, settings = self._fires, self._settings
        is_critical = fires["area_km2"] >= _CRITICAL_AREA * settings.alert_area_km2
        is_warning = self.is_large | among(fires["id"], self.assets["event_id"])
        megawatts = settings.threat_megawatts
        may_threaten = fires["peak_frp"] >= WEAKEST_THREAT * megawatts
        if len(members := self._record.members(list(fires["id"][may_threaten & ~is_critical]))):
            fronts = Fronts(members)
            found = fronts.by_towns(settlements(self._workspace), megawatts)
            assets = user_assets(self._workspace)
            near = assets["geometry"][among(assets["name"], self.assets["asset"])].to_numpy(object)
            found["critical"] |= fronts.by_assets(near, settings.asset_km, megawatts)
            is_critical |= fires["id"].isin(found["critical"])
            is_warning |= fires["id"].isin(found["warning"])
        severity = np.select([is_critical, is_warning], ["critical", "warning"], "info")
        return pd.Series(severity, fires.index, "str")


def _look_up(record: FireRecord, fires: pd.DataFrame, now: datetime) -> pd.DataFrame:
    threats = Threats(record, fires)
    towns = _texts(threats.towns.assign(closing_in=False), "town", _TOWNS_NAMED)
    assets = _texts(threats.assets, "asset", _ASSETS_NAMED)
    ids = fires["id"]
    return pd.DataFrame(
        {"severity": threats.severity, "towns": ids.map(towns), "assets": ids.map(assets)}
    )


def _texts(near: pd.DataFrame, column: str, most: int) -> dict[str, str]:
    named = near.groupby("event_id").head(most)
    remarks = np.where(named["closing_in"], ", closing in", "")
    texts = map(with_distance, named[column].tolist(), named["km"].tolist(), remarks)
    listed = listed_by_fire(named["event_id"].tolist(), texts)
    counts = near["event_id"].value_counts()
    for event_id, count in counts[counts > most].items():
        listed[str(event_id)] += f"; {count - most} more"
    return listed


def _stamp(workspace: Workspace, now: datetime) -> str:
    settings = workspace.settings
    large = settings.alert_area_km2, settings.alert_megawatts, settings.alert_growth_km2
    return stamp_of(
        places_fingerprint(workspace), settings.asset_km, settings.threat_megawatts, large
    )


THREAT = Fact(_COLUMNS, _look_up, _stamp)
