"""What is news: a fire as it is now, against what people were last told. Pure functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum

from firesift.core.alerts import Severity, severity_rank
from firesift.core.settings import Settings
from firesift.storage.alert_history import LastAlert

_GROWN = 1.25
_DOUBLED = 2
# Three satellites pass within about two hours, and each shows a little more of the same fire.
_BETWEEN_UPDATES = timedelta(hours=3)
# In times `alert_area_km2`.
_CRITICAL_AREA = 5
# Pixels wander by about this much from one overpass to the next.
_JITTER_KM = 0.5
_JITTER_KM2 = 0.5
_SPECK_DETECTIONS = 2
_SPECK_MEGAWATTS = 10


class Change(StrEnum):
    """In the order in which they claim a message's title."""

    WITHDRAWN = "withdrawn"
    SPREAD_AFTER_DISMISSAL = "spread_after_dismissal"
    RESTORED = "restored"
    NEAR_ASSET = "near_asset"
    FLARED_UP = "flared_up"
    LARGE = "large"
    GROWN = "grown"
    STRONGER = "stronger"
    NEW = "new"
    NEW_AREA = "new_area"
    NO_LONGER_SEEN = "no_longer_seen"
    UNUSUAL_HEAT = "unusual_heat"


@dataclass(frozen=True)
class FireState:
    """What the decision needs to know of a fire."""

    id: str
    last_seen: datetime
    area_km2: float
    growth_km2: float
    peak_frp: float
    frp: float
    detections: int = 1
    agricultural: bool = False
    at_site: bool = False
    # The distance to each asset that is near, in km.
    assets: Mapping[str, float] = field(default_factory=dict)
    areas: frozenset[str] = frozenset()
    # The areas in which one of those assets is near it. The fire itself may be in another.
    asset_areas: frozenset[str] = frozenset()
    longitude: float = 0
    latitude: float = 0
    # Seen lately enough to be news, unlike a fire that ended during a long stop.
    is_recent: bool = True
    # Later overpasses were fetched, and do not show it.
    is_missed: bool = False
    # A person has dismissed all of its detections, or at least its earlier ones.
    is_dismissed: bool = False
    was_dismissed: bool = False

    @property
    def is_speck(self) -> bool:
        is_faint = self.detections <= _SPECK_DETECTIONS and self.peak_frp < _SPECK_MEGAWATTS
        return is_faint and not self.at_site


@dataclass(frozen=True)
class News:
    fire: FireState
    changes: Sequence[Change]
    before: LastAlert | None
    after: LastAlert

    @property
    def deserves_message(self) -> bool:
        """Whether it gets a message of its own, or on a busy night its name in the summary."""
        return self.after.is_followed

    @property
    def can_wait(self) -> bool:
        is_minor = self.fire.is_speck or self.fire.agricultural
        return is_minor and not self.deserves_message

    @property
    def areas(self) -> frozenset[str]:
        """The areas whose recipients it concerns."""
        return self.after.areas | self.after.asset_areas

    @property
    def is_relief(self) -> bool:
        return self.after.state != "burning"


def is_large(fire: FireState, settings: Settings) -> bool:
    return (
        fire.area_km2 >= settings.alert_area_km2
        or fire.peak_frp >= settings.alert_megawatts
        or fire.growth_km2 >= settings.alert_growth_km2
    )


def most_told(parts: Sequence[LastAlert]) -> LastAlert | None:
    """What was told of a fire that merged from these parts: the most that was told of any."""
    if len(parts) <= 1:
        return parts[0] if parts else None
    # A dismissed part must not silence the fire that has run into it.
    parts = [part for part in parts if part.state != "withdrawn"] or parts
    leading = max(parts, key=lambda part: (part.is_followed, part.at))
    assets: dict[str, float] = {}
    for part in parts:
        for name, km in part.assets.items():
            assets[name] = min(km, assets.get(name, km))
    return replace(
        leading,
        area_km2=max(part.area_km2 for part in parts),
        peak_frp=max(part.peak_frp for part in parts),
        frp=max(part.frp for part in parts),
        severity=max((part.severity for part in parts), key=severity_rank),
        is_large=any(part.is_large for part in parts),
        assets=assets,
        # Only the areas that heard of the leading part, so that the others hear of the whole.
        areas=leading.areas,
        asset_areas=leading.asset_areas,
    )


def news_of(
    fire: FireState, told: LastAlert | None, settings: Settings, now: datetime
) -> News | None:
    changes = _changes(fire, told, settings, now)
    if not changes:
        return None
    return News(
        fire, sorted(changes, key=list(Change).index), told, as_told(fire, told, settings, now)
    )


def as_told(
    fire: FireState, before: LastAlert | None, settings: Settings, now: datetime
) -> LastAlert:
    """What people know of a fire once they are told of it now."""
    told = LastAlert(
        now,
        fire.last_seen,
        fire.area_km2,
        fire.peak_frp,
        fire.frp,
        areas=fire.areas,
        asset_areas=fire.asset_areas,
        longitude=fire.longitude,
        latitude=fire.latitude,
    )
    if before:
        told = replace(
            told,
            severity=before.severity,
            is_large=before.is_large,
            assets=before.assets,
            areas=fire.areas | before.areas,
            asset_areas=fire.asset_areas | before.asset_areas,
        )
    if fire.is_dismissed:
        return replace(told, state="withdrawn")
    large = told.is_large or is_large(fire, settings)
    severity: Severity = "warning" if large else "info"
    if fire.assets or fire.area_km2 >= _CRITICAL_AREA * settings.alert_area_km2:
        severity = "critical"
    return replace(
        told,
        state="ended" if fire.is_missed and told.is_followed else "burning",
        severity=max(severity, told.severity, key=severity_rank),
        is_large=large,
        assets={**told.assets, **fire.assets},
    )


def _changes(
    fire: FireState, told: LastAlert | None, settings: Settings, now: datetime
) -> list[Change]:
    if fire.is_dismissed:
        return [Change.WITHDRAWN] if told and told.state != "withdrawn" else []
    if told is None:
        return _of_untold(fire, settings) if fire.is_recent else []
    if told.state == "withdrawn":
        if not fire.was_dismissed:
            return [Change.RESTORED]
        return [Change.SPREAD_AFTER_DISMISSAL] if _has_spread(fire, told, settings) else []
    if fire.is_missed and told.is_followed:
        # Between two runs that lie far apart, it may have flared up and died down again.
        has_changed = fire.last_seen > told.last_seen or _has_doubled(fire, told)
        return [Change.NO_LONGER_SEEN] if told.state == "burning" or has_changed else []
    return _for_the_worse(fire, told, settings, now) if fire.is_recent else []


def _of_untold(fire: FireState, settings: Settings) -> list[Change]:
    changes = [Change.NEW]
    if is_large(fire, settings):
        changes.append(Change.LARGE)
    if fire.assets:
        changes.append(Change.NEAR_ASSET)
    return changes


def _has_spread(fire: FireState, told: LastAlert, settings: Settings) -> bool:
    """A dismissed plant that is merely hot again has not spread."""
    if is_large(fire, settings) and _has_doubled(fire, told):
        return True
    if fire.last_seen <= told.last_seen:
        return False
    growth = fire.area_km2 - told.area_km2
    return (
        growth >= min(max((_GROWN - 1) * told.area_km2, _JITTER_KM2), settings.alert_growth_km2)
        or fire.frp >= settings.alert_megawatts
        or (growth > 0 and _nears_an_asset(fire, told))
    )


def _has_doubled(fire: FireState, told: LastAlert) -> bool:
    return fire.area_km2 >= _DOUBLED * told.area_km2 or _has_doubled_power(fire, told)


def _has_doubled_power(fire: FireState, told: LastAlert) -> bool:
    return fire.peak_frp > 0 and fire.peak_frp >= _DOUBLED * told.peak_frp


def _nears_an_asset(fire: FireState, told: LastAlert) -> bool:
    if fire.asset_areas - fire.areas - told.asset_areas:
        return True
    for name, km in fire.assets.items():
        before = told.assets.get(name)
        if before is None or km == 0 < before or km <= min(before / 2, before - _JITTER_KM):
            return True
    return False


def _for_the_worse(
    fire: FireState, told: LastAlert, settings: Settings, now: datetime
) -> list[Change]:
    large, is_seen_again = is_large(fire, settings), fire.last_seen > told.last_seen
    urgent = []
    if large and not told.is_large:
        urgent.append(Change.LARGE)
    if _nears_an_asset(fire, told):
        urgent.append(Change.NEAR_ASSET)
    if is_seen_again and told.state == "ended":
        urgent.append(Change.FLARED_UP)
    if is_seen_again and fire.areas - told.areas:
        urgent.append(Change.NEW_AREA)
    if not told.is_followed:
        return urgent

    worse = []
    if fire.area_km2 >= _GROWN * told.area_km2:
        worse.append(Change.GROWN)
    is_fierce_again = fire.frp >= max(settings.alert_megawatts, _DOUBLED * told.frp)
    if (large and _has_doubled_power(fire, told)) or (is_seen_again and is_fierce_again):
        worse.append(Change.STRONGER)
    is_just_told = told.at.date() == now.date() and now - told.at < _BETWEEN_UPDATES
    if is_just_told and not urgent and not (large and _has_doubled(fire, told)):
        return []
    return urgent + worse
