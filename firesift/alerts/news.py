"""What is news: a fire as it is now, against what a target has received. Pure functions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from firesift.core.alerts import Severity, severity_rank
from firesift.core.fires import MAY_STILL_BURN, Status, growth_km2
from firesift.core.settings import Settings
from firesift.storage.notes import NEWS_FOR
from firesift.storage.received import FireState

if TYPE_CHECKING:
    from firesift.fires.facts.conditions import Outlook

_GROWN = 1.25
_DOUBLED, _TREBLED = 2, 3
# A smaller fire's growth is no news, however fast.
_TREBLED_FROM_KM2 = 1.5
# Coming nearer to a town is news from here on.
NEARS_A_TOWN_KM = 2
# Three satellites pass within about two hours, and each shows a little more of the same fire.
_BETWEEN_UPDATES = timedelta(hours=3)
_SCANS_COMPARE_FOR = timedelta(hours=12)
_BETWEEN_WORDS_OF_A_SITE = timedelta(days=7)
# Pixels wander by about this much from one overpass to the next.
_JITTER_KM = 0.5


class Change(StrEnum):
    """In the order in which they claim a message's title."""

    WITHDRAWN = "withdrawn"
    SPREAD_AFTER_DISMISSAL = "spread_after_dismissal"
    RESTORED = "restored"
    FLARED_UP = "flared_up"
    CONFIRMED = "confirmed"
    NEAR_TOWN = "near_town"
    NEAR_ASSET = "near_asset"
    LARGE = "large"
    GROWN = "grown"
    STRONGER = "stronger"
    MORE_SEVERE = "more_severe"
    NEW = "new"
    WIND_SHIFT = "wind_shift"
    NO_FIELD_BURN = "no_field_burn"
    NEW_AREA = "new_area"
    STILL_BURNING = "still_burning"
    NOT_WATCHED = "not_watched"
    STILL_HOT = "still_hot"
    BEYOND_REGION = "beyond_region"
    NOT_CONFIRMED = "not_confirmed"
    NO_LONGER_SEEN = "no_longer_seen"
    UNUSUAL_HEAT = "unusual_heat"


_OF_STATUS = {Change.WITHDRAWN, Change.NO_LONGER_SEEN, *map(Change, MAY_STILL_BURN)}
_CORRECTIONS = {
    *(Change.SPREAD_AFTER_DISMISSAL, Change.RESTORED, Change.FLARED_UP, Change.STILL_BURNING),
    *_OF_STATUS,
}


@dataclass(frozen=True)
class Fire:
    """A fire as it is now, or a site with unusual heat."""

    id: str
    state: FireState
    # Its properties in the events layer. The facts are added only once it has news.
    row: dict[Any, Any]
    # The ids of the fires that have become part of it.
    merged: Sequence[str] = ()
    # The assets that are near, from the nearest.
    assets: Sequence[Mapping[Any, Any]] = ()
    # The towns that are near, from the most threatened.
    towns: Sequence[Mapping[Any, Any]] = ()
    outlook: "Outlook | None" = None
    # The name of the region that watches it.
    region: str = ""
    # Seen lately enough to be told as new, unlike a fire that ended during a long stop.
    is_recent: bool = True
    # Seen so long ago that nothing more will be learnt of it.
    is_past: bool = False
    is_site: bool = False
    # Why it was withdrawn, if it or a part of it was.
    withdrawal: str | None = None
    # Data that this run has yet to fetch may end its blind spell.
    awaits_data: bool = False


@dataclass(frozen=True)
class News:
    fire: Fire
    changes: Sequence[Change]
    # What the target has received of the fire, by the ids that it knows.
    known: Mapping[str, FireState] = field(default_factory=dict)

    @property
    def before(self) -> FireState | None:
        return _most_told([part for part in self.known.values() if part.is_named])

    @property
    def after(self) -> FireState:
        now, before = self.fire.state, _most_told(list(self.known.values()))
        if before is None:
            return now
        return replace(
            now,
            severity=max(now.severity, before.severity, key=severity_rank),
            is_large=now.is_large or before.is_large,
            assets={**before.assets, **now.assets},
            towns={**before.towns, **now.towns},
            turning_to=now.turning_to | before.turning_to,
            areas=now.areas | before.areas,
            asset_areas=now.asset_areas | before.asset_areas,
        )

    @property
    def is_worse(self) -> bool:
        return not _OF_STATUS.issuperset(self.changes)

    @property
    def is_reassuring(self) -> bool:
        return self.fire.state.status in (Status.NO_LONGER_SEEN, Status.DISMISSED)

    @property
    def is_history(self) -> bool:
        """Whether it is too old for a message of its own."""
        now = self.fire.state
        is_long_over = self.is_reassuring and now.at - now.last_seen > NEWS_FOR
        return self.fire.is_past or (is_long_over and not self.known)

    @property
    def needs_naming(self) -> bool:
        """If not, a count will do. A count can't put right what was said by name."""
        return self.after.is_followed or not _CORRECTIONS.isdisjoint(self.changes)

    @property
    def loudness(self) -> Severity:
        """The end of a fire wakes nobody."""
        if self.is_worse and not self.is_history:
            return self.after.severity
        return "warning" if self.after.is_followed and not self.is_reassuring else "info"


def news_of(fire: Fire, received: Mapping[str, FireState], settings: Settings) -> News | None:
    known = {name: received[name] for name in (fire.id, *fire.merged) if name in received}
    parts = list(known.values())
    changes = _of_site(fire, parts) if fire.is_site else _of_fire(fire, parts, settings)
    return News(fire, sorted(set(changes), key=list(Change).index), known) if changes else None


def _most_told(parts: Sequence[FireState]) -> FireState | None:
    """What was told of a fire that merged from these parts: the most that was told of any."""
    if len(parts) <= 1:
        return parts[0] if parts else None
    # A dismissed part must not silence the fire that has run into it.
    parts = [part for part in parts if part.status != Status.DISMISSED] or parts
    return replace(
        max(parts, key=lambda part: (part.is_followed, part.at)),
        last_seen=max(part.last_seen for part in parts),
        area_km2=max(part.area_km2 for part in parts),
        peak_frp=max(part.peak_frp for part in parts),
        frp=max(part.frp for part in parts),
        severity=max((part.severity for part in parts), key=severity_rank),
        is_large=any(part.is_large for part in parts),
        is_field_burn=all(part.is_field_burn for part in parts),
        is_provisional=any(part.is_provisional for part in parts),
        scan_frp=max(part.scan_frp for part in parts),
        detections=max(part.detections for part in parts),
        assets=_nearest(part.assets for part in parts),
        towns=_nearest(part.towns for part in parts),
    )


def _nearest(distances: Iterable[Mapping[str, float]]) -> dict[str, float]:
    pairs = (pair for each in distances for pair in each.items())
    return dict(sorted(pairs, key=lambda pair: -pair[1]))


def _of_site(site: Fire, parts: Sequence[FireState]) -> list[Change]:
    """A site is told of again after a week, or when its power has doubled."""
    now = site.state
    is_told = any(
        now.last_seen - part.last_seen < _BETWEEN_WORDS_OF_A_SITE
        and now.frp < _DOUBLED * part.frp
        and now.severity in (part.severity, "info")
        and not part.is_unconfirmed
        for part in parts
    )
    return [] if is_told else [Change.UNUSUAL_HEAT]


def _of_fire(fire: Fire, parts: Sequence[FireState], settings: Settings) -> list[Change]:
    now, named = fire.state, [part for part in parts if part.is_named]
    is_in_doubt = any(part.is_unconfirmed for part in parts)
    if now.status == Status.DISMISSED:
        stands = is_in_doubt or any(part.status != Status.DISMISSED for part in named)
        return [Change.WITHDRAWN] if stands else []
    told = _most_told(named)
    if told is None:
        counted = _most_told(parts)
        if is_in_doubt or (fire.is_recent and (now.is_followed or counted is None)):
            return _of_untold(now)
        return _for_the_worse(now, counted, settings, may_wait=False) if counted else []
    changes = _of_status(fire, named, told, is_in_doubt)
    if fire.is_recent or told.is_followed:
        changes += _for_the_worse(now, told, settings, may_wait=not changes)
    return changes


def _of_untold(now: FireState) -> list[Change]:
    changes = [Change.NEW]
    if now.is_large:
        changes.append(Change.LARGE)
    if now.assets:
        changes.append(Change.NEAR_ASSET)
    return changes


def _of_status(
    fire: Fire, named: Sequence[FireState], told: FireState, is_in_doubt: bool
) -> list[Change]:
    now, is_seen_since = fire.state, fire.state.last_seen > told.last_seen
    # That a small fire was seen stays true when it goes out.
    said = {p.status for p in named if told.is_followed or p.status != Status.BURNING}
    if Status.DISMISSED in said:
        return [Change.SPREAD_AFTER_DISMISSAL if fire.withdrawal else Change.RESTORED]
    is_contradicted = is_in_doubt or bool(said - {now.status})
    if now.status == Status.BURNING:
        if not is_contradicted:
            return []
        return [Change.FLARED_UP if Status.NO_LONGER_SEEN in said else Change.STILL_BURNING]
    if now.status == Status.NOT_WATCHED and fire.awaits_data:
        return []
    # Between two runs that lie far apart, it may have flared up and died down again.
    return [Change(now.status)] if is_contradicted or (said and is_seen_since) else []


def _for_the_worse(
    now: FireState, told: FireState, settings: Settings, may_wait: bool
) -> list[Change]:
    is_seen_again = now.last_seen > told.last_seen
    urgent = []
    if told.is_provisional and not now.is_provisional:
        urgent.append(Change.CONFIRMED)
    if has_flared_in_scans(now, told, settings):
        urgent.append(Change.STRONGER)
    if now.is_large and not told.is_large:
        urgent.append(Change.LARGE)
    near_towns = {name: km for name, km in now.towns.items() if km <= NEARS_A_TOWN_KM}
    if is_seen_again and come_nearer(near_towns, told.towns):
        urgent.append(Change.NEAR_TOWN)
    if now.asset_areas - now.areas - told.asset_areas or come_nearer(now.assets, told.assets):
        urgent.append(Change.NEAR_ASSET)
    has_risen = severity_rank(now.severity) > severity_rank(told.severity)
    # With the same detections, it is the rules that have changed, and not the fire.
    if (
        has_risen
        and not urgent
        and (
            now.detections != told.detections
            or now.frp != told.frp
            or now.scan_frp > 0
            or now.severity == "critical"
        )
    ):
        urgent.append(Change.MORE_SEVERE)
    if is_seen_again and now.areas - told.areas:
        urgent.append(Change.NEW_AREA)
    if told.is_field_burn and told.is_named and not now.is_field_burn:
        urgent.append(Change.NO_FIELD_BURN)
    sure_km2 = sure_area_km2(now, told)
    if not told.is_followed:
        has_trebled = sure_km2 >= max(_TREBLED * told.area_km2, _TREBLED_FROM_KM2)
        return [*urgent, Change.GROWN] if has_trebled else urgent

    if now.turning_to - told.turning_to:
        urgent.append(Change.WIND_SHIFT)
    worse = []
    if sure_km2 >= _GROWN * told.area_km2 > 0:
        worse.append(Change.GROWN)
    has_doubled_power = now.is_large and now.peak_frp >= _DOUBLED * told.peak_frp > 0
    is_fierce_again = now.frp >= max(settings.alert_megawatts, _DOUBLED * told.frp)
    if has_doubled_power or (is_seen_again and is_fierce_again):
        worse.append(Change.STRONGER)
    has_doubled = has_doubled_power or (now.is_large and sure_km2 >= _DOUBLED * told.area_km2 > 0)
    is_just_told = told.at.date() == now.at.date() and now.at - told.at < _BETWEEN_UPDATES
    if may_wait and is_just_told and not urgent and not has_doubled:
        return []
    return urgent + worse


def has_flared_in_scans(now: FireState, told: FireState, settings: Settings) -> bool:
    """Most fires die down at night, so yesterday's scans say nothing of today's."""
    lately = told.scan_frp if now.at - told.at < _SCANS_COMPARE_FOR else 0
    least = settings.alert_megawatts if told.is_followed else settings.threat_megawatts
    return now.scan_frp >= max(least, _DOUBLED * max(lately, told.frp))


def sure_area_km2(now: FireState, told: FireState) -> float:
    """Its area, less any gain that is only the footprint of a wide pixel."""
    gain = growth_km2(now.area_km2 - told.area_km2, now.detections - told.detections)
    return told.area_km2 + float(gain)


def come_nearer(now: Mapping[str, float], told: Mapping[str, float]) -> list[str]:
    """The places that a fire has newly come near, has halved its distance to, or has reached."""
    return [
        name
        for name, km in now.items()
        if (before := told.get(name)) is None
        or km == 0 < before
        or km <= min(before / 2, before - _JITTER_KM)
    ]
