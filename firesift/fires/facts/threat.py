"""What each fire threatens: its severity, and the towns and assets near it."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from itertools import repeat
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from firesift.core.fires import growth_km2
from firesift.core.ids import among, positions
from firesift.features.fires.threat import (
    NEAR_TOWN_KM,
    WEAKEST_THREAT,
    Fronts,
    fastest_growth_km2,
    most_threatened_first,
    scan_severity,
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
_MOST_FIRES_HELD = 200_000


class _Known(NamedTuple):
    # A hash of each fire that has been looked at.
    versions: np.ndarray
    rows: pd.DataFrame


# A run asks about the same fires for its alerts, layers, report and season.
_known: WeakKeyDictionary[Workspace, dict[str, _Known]] = WeakKeyDictionary()


class Threats:
    """Of some of the record's fires. Each part is worked out when it is asked for."""

    def __init__(self, record: FireRecord, fires: pd.DataFrame) -> None:
        self._record, self._fires = record, fires
        self._workspace, self._settings = record.workspace, record.workspace.settings

    @cached_property
    def towns(self) -> pd.DataFrame:
        """`event_id`, `town`, `population` and `km`. A fire's most threatened come first."""
        return self._once(self._towns)

    @cached_property
    def assets(self) -> pd.DataFrame:
        """As `assets_near` gives them."""
        return self._once(self._assets)

    @property
    def is_large(self) -> pd.Series:
        """Whether it has ever passed a threshold of area, power or growth."""
        return self._grade_of_each["is_large"]

    @property
    def severity(self) -> pd.Series:
        return self._grade_of_each["severity"]

    @cached_property
    def _grade_of_each(self) -> pd.DataFrame:
        grades = self._once(self._grades)
        found = positions(self._fires["id"], grades["event_id"])
        return grades.take(found).set_axis(self._fires.index)

    @cached_property
    def _versions(self) -> np.ndarray:
        figures = self._fires[["area_km2", "detections", "peak_frp", "active"]].astype("float64")
        versions = figures.assign(id=self._fires["id"].astype("str"))
        return pd.util.hash_pandas_object(versions, index=False, categorize=False).to_numpy()

    def _once(self, look_up: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        """The rows that it gives for these fires. It is asked only of new or changed ones."""
        held = _known.setdefault(self._workspace, {})
        name = f"{look_up.__name__} {_stamp(self._workspace)}"
        known = held.get(name)
        if known and len(known.versions) > _MOST_FIRES_HELD:
            known = None
        is_new = ~pd.Index(self._versions).isin(known.versions if known else [])
        if known is None or is_new.any():
            fires, versions = self._fires[is_new], self._versions[is_new]
            rows = look_up(fires)
            rows = rows.assign(version=versions[positions(rows["event_id"], fires["id"])])
            if known:
                versions = np.concatenate([known.versions, versions])
                rows = pd.concat([known.rows, rows], ignore_index=True)
            known = held[name] = _Known(versions, rows)
        return known.rows[known.rows["version"].isin(self._versions)].drop(columns="version")

    def _towns(self, fires: pd.DataFrame) -> pd.DataFrame:
        return _towns_near(self._workspace, fires)

    def _assets(self, fires: pd.DataFrame) -> pd.DataFrame:
        return assets_near(self._workspace, fires, self._record)

    def _are_large(self, fires: pd.DataFrame) -> pd.Series:
        settings = self._settings
        sure_km2 = growth_km2(fires["area_km2"], fires["detections"].fillna(0) + 1)
        is_large = (sure_km2 >= settings.alert_area_km2) | (
            fires["peak_frp"] >= settings.alert_megawatts
        )
        may_have_grown = fires["id"][~is_large & (sure_km2 >= settings.alert_growth_km2)]
        if len(may_have_grown):
            growth = fastest_growth_km2(self._record.overpasses(list(may_have_grown), fronts=False))
            is_large |= fires["id"].map(growth) >= settings.alert_growth_km2
        return pd.Series(is_large)

    def _grades(self, fires: pd.DataFrame) -> pd.DataFrame:
        settings, is_large = self._settings, self._are_large(fires)
        is_critical = fires["area_km2"] >= _CRITICAL_AREA * settings.alert_area_km2
        is_warning = is_large | among(fires["id"], self.assets["event_id"])
        megawatts = settings.threat_megawatts
        may_threaten = (fires["peak_frp"] >= WEAKEST_THREAT * megawatts) & (fires["area_km2"] > 0)
        if len(members := self._record.members(list(fires["id"][may_threaten & ~is_critical]))):
            fronts = Fronts(members)
            found = fronts.by_towns(settlements(self._workspace), megawatts)
            assets = user_assets(self._workspace)
            names = self.assets["asset"][among(self.assets["event_id"], members["event_id"])]
            near = assets["geometry"][among(assets["name"], names)].to_numpy(object)
            found["critical"] |= fronts.by_assets(near, settings.asset_km, megawatts)
            is_critical |= fires["id"].isin(found["critical"])
            is_warning |= fires["id"].isin(found["warning"])
        if (is_provisional := fires["area_km2"].isna()).any():
            by_scans = self._by_scans(fires[is_provisional]).reindex(fires.index)
            is_critical |= by_scans == "critical"
            is_warning |= by_scans == "warning"
        severity = np.select([is_critical, is_warning], ["critical", "warning"], "info")
        grades = {"event_id": fires["id"], "severity": severity, "is_large": is_large}
        return pd.DataFrame(grades).astype({"event_id": "str", "severity": "str", "is_large": bool})

    def _by_scans(self, fires: pd.DataFrame) -> pd.Series:
        near = pd.concat([self.towns[["event_id", "km"]], self.assets[["event_id", "km"]]])
        km = near.groupby("event_id")["km"].min().reindex(fires["id"])
        megawatts = repeat(self._settings.threat_megawatts)
        return pd.Series(list(map(scan_severity, fires["peak_frp"], km, megawatts)), fires.index)


def _towns_near(workspace: Workspace, fires: pd.DataFrame) -> pd.DataFrame:
    places = settlements(workspace)
    pairs = towns_within(NEAR_TOWN_KM, fires["geometry"].to_numpy(object), places)
    near = {
        "event_id": fires["id"].astype("str").array[pairs["shape"].to_numpy()],
        "town": places["name"].array[pairs["town"].to_numpy()],
        "population": places["population"].array[pairs["town"].to_numpy()],
        "km": pairs["km"],
    }
    return most_threatened_first(pd.DataFrame(near)).drop_duplicates(["event_id", "town"])


def _look_up(record: FireRecord, fires: pd.DataFrame, now: datetime) -> pd.DataFrame:
    threats = Threats(record, fires)
    towns = _texts(threats.towns.assign(closing_in=False), "town", _TOWNS_NAMED)
    assets = _texts(threats.assets, "asset", _ASSETS_NAMED)
    ids = fires["id"]
    return pd.DataFrame(
        {"severity": threats.severity, "towns": ids.map(towns), "assets": ids.map(assets)}
    )


def near_perimeters(record: FireRecord, perimeters: pd.DataFrame) -> pd.DataFrame:
    """The `towns` and `assets` of any shapes that have an `id`, such as earlier perimeters."""
    towns = _towns_near(record.workspace, perimeters).assign(closing_in=False)
    assets = assets_near(record.workspace, perimeters)
    texts = {
        "towns": _texts(towns, "town", _TOWNS_NAMED),
        "assets": _texts(assets, "asset", _ASSETS_NAMED),
    }
    return pd.DataFrame({name: perimeters["id"].map(each) for name, each in texts.items()})


def _texts(near: pd.DataFrame, column: str, most: int) -> dict[str, str]:
    named = near.groupby("event_id").head(most)
    remarks = np.where(named["closing_in"], ", closing in", "")
    texts = map(with_distance, named[column].tolist(), named["km"].tolist(), remarks)
    listed = listed_by_fire(named["event_id"].tolist(), texts)
    counts = near["event_id"].value_counts()
    for event_id, count in counts[counts > most].items():
        listed[str(event_id)] += f"; {count - most} more"
    return listed


def _stamp(workspace: Workspace, now: datetime | None = None) -> str:
    settings = workspace.settings
    large = settings.alert_area_km2, settings.alert_megawatts, settings.alert_growth_km2
    return stamp_of(
        places_fingerprint(workspace), settings.asset_km, settings.threat_megawatts, large
    )


THREAT = Fact(_COLUMNS, _look_up, _stamp)
