"""The words for news of one fire: its title, its sentences, and its line in a summary."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from firesift.alerts.news import NEARS_A_TOWN_KM, Change, News, come_nearer, sure_area_km2
from firesift.core.fires import Status
from firesift.core.scans import IMAGER_OF
from firesift.fires.wording import (
    STATUS_WORDS,
    area_text,
    compass,
    distance_text,
    local_time,
    one_line,
    with_distance,
)
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.features.fires.wind import Wind
    from firesift.fires.facts.conditions import Downwind

PLACE_LINK = "https://www.openstreetmap.org/?mlat={latitude:.4f}&mlon={longitude:.4f}"
_TOWNS_SHOWN, _ASSETS_SHOWN, _AREAS_SHOWN, _IDS_SHOWN = 3, 5, 3, 5
_TOWN_COMES_FIRST_KM = 3
_FIELD_BURN = "likely a field burn"
_SURE_FROM = 0.8
# Each leaves room for the severity and the place in a title's first 40 characters.
_HAPPENINGS = {
    Change.SPREAD_AFTER_DISMISSAL: "dismissed fire burns",
    Change.RESTORED: "fire reinstated",
    Change.FLARED_UP: "fire flares up",
    Change.CONFIRMED: "fire confirmed",
    Change.NEAR_TOWN: "fire now",
    Change.NEAR_ASSET: "fire now",
    Change.LARGE: "fire now large",
    Change.GROWN: "fire grows",
    Change.STRONGER: "fire fiercer",
    Change.MORE_SEVERE: "fire worse",
    Change.WIND_SHIFT: "wind will turn",
    Change.NO_FIELD_BURN: "no field burn",
    Change.NEW_AREA: "fire spreads",
    Change.STILL_BURNING: "still burning",
    Change.UNUSUAL_HEAT: "unusual heat",
}
# Each is short enough to go into any SMS.
_CAUTIONS = {
    Status.NO_LONGER_SEEN: "Cloud or smoke can hide a fire.",
    Status.NOT_WATCHED: "It may burn on.",
    Status.STILL_HOT: "It may burn on.",
    Status.BEYOND_REGION: "It may burn on.",
    Status.NOT_CONFIRMED: "It may burn on.",
}
_EXPLANATIONS = {
    Status.NO_LONGER_SEEN: "Two days of later overpasses showed no heat there.",
    Status.NOT_WATCHED: "Not watched since {seen}: satellite data is missing.",
    Status.STILL_HOT: "The heat there is now taken for a plant, or for another fire.",
    Status.BEYOND_REGION: "It reached the edge of your region, and nothing is watched beyond.",
    Status.NOT_CONFIRMED: "No sharper satellite has seen it, and the scans can miss a small fire.",
}
_COVERS = {"built": "built-up land", "bare": "bare ground", "crops": "cropland"}


class Sentence(NamedTuple):
    text: str
    # Any other is left out if there is no room.
    is_essential: bool = False


class Wording:
    def __init__(self, news: News, workspace: Workspace) -> None:
        self._news, self._workspace = news, workspace
        self._fire, self._row, self._state = news.fire, news.fire.row, news.fire.state

    @property
    def may_be_dismissed(self) -> bool:
        """A slip of the thumb must not withdraw a large or critical fire."""
        after = self._news.after
        is_serious = after.is_large or after.severity == "critical" or after.is_provisional
        return self._news.is_worse and not self._fire.is_site and not is_serious

    def title(self) -> str:
        """It ends with the figures, so that two in a row differ."""
        news, state, place = self._news, self._state, self.place()
        if pd.notna(abroad := self._row["abroad"]) and abroad not in place:
            place += f", {abroad}"
        has_area = not (self._fire.is_site or state.is_provisional)
        figures = [self._area(state.area_km2)] if has_area else []
        if not news.is_worse:
            return ", ".join([f"{STATUS_WORDS[state.status].capitalize()}: fire {place}", *figures])
        happening = _HAPPENINGS.get(news.changes[0], "")
        if Change.NEW in news.changes:
            happening = "possible fire" if state.is_provisional else "new fire"
        elif news.changes[0] == Change.WIND_SHIFT:
            place = f"to {self._turning_to()}, fire {place}"
        if place.startswith("at ") and happening == "fire now":
            happening, place = "fire has reached", place.removeprefix("at ")
        is_by_peak = Change.NEW in news.changes or state.is_provisional
        figures.append(_megawatts(state.scan_frp or (state.peak_frp if is_by_peak else state.frp)))
        return f"{news.after.severity.capitalize()}: {happening} {place}, {', '.join(figures)}"

    def place(self) -> str:
        """What it threatens most, or has just come nearer to. Failing that, the nearest town."""
        if asset := self._asset_in_title():
            return _from(asset["km"], _asset(asset["asset"], asset["kind"]))
        if towns := self._towns():
            return _from(towns[0]["km"], towns[0]["town"])
        if pd.notna(self._row["place"]):
            return str(self._row["place"])
        return "at {latitude:.3f}, {longitude:.3f}".format_map(self._row)

    def sentences(self) -> list[Sentence]:
        """The most urgent first."""
        news, fire, row, status = self._news, self._fire, self._row, self._state.status
        seen, said = self._time(row["last_seen"]), []
        if status in _CAUTIONS:
            lead = f"Now {STATUS_WORDS[status]}. " if news.is_worse else ""
            said.append(Sentence(lead + _CAUTIONS[status], is_essential=True))
            said.append(Sentence(_EXPLANATIONS[status].format(seen=seen)))
        if self._state.is_provisional and news.is_worse:
            said.append(Sentence(f"{self._doubt().capitalize()}.", is_essential=True))
        if status == Status.DISMISSED and fire.withdrawal:
            said.append(Sentence(fire.withdrawal))
        if pd.notna(row["first_seen"]) and row["first_seen"] < row["last_seen"]:
            seen += f", first seen {self._time(row['first_seen'])}"
        texts = [*self._nearby(_TOWNS_SHOWN, _ASSETS_SHOWN)]
        if news.is_worse:
            texts += self._wind()
        if fire.is_site:
            texts.append(f"{self._unusual_power()}, at a known site")
        elif self._state.is_provisional:
            texts.append(self._scan())
        else:
            texts += [self._scan()] if self._state.scan_frp else []
            texts += [self._size(), *([self._power()] if news.is_worse else [])]
        if not self._state.is_provisional:
            texts.append(f"last seen {seen}")
        texts += self._circumstances()
        texts.append("at {latitude:.3f}, {longitude:.3f}".format_map(row))
        if pd.notna(row["province"]):
            texts[-1] += f", in {row['province']}"
        said += [Sentence(f"{each[0].upper()}{each[1:]}.") for each in texts]
        said.append(Sentence(fire.id if fire.is_site else f"Fire {fire.id}", is_essential=True))
        said.append(Sentence(self._link()))
        if self.may_be_dismissed:
            said.append(Sentence(dismissal(fire.id, self._workspace)))
        return said

    def short_line(self) -> str:
        status = self._state.status
        is_unseen = self._news.is_worse and status != Status.BURNING
        now = f", now {STATUS_WORDS[status]}" if is_unseen else ""
        doubt = ", likely a field burn" if self._state.is_field_burn and self._news.is_worse else ""
        if self._state.is_provisional and self._news.is_worse:
            doubt = f", {self._doubt()}"
        return f"- {self.title()}{now}{doubt} ({self._fire.id})"

    def long_line(self) -> str:
        facts = [self._unusual_power()] if self._fire.is_site else []
        facts.append(f"last seen {self._time(self._row['last_seen'])}")
        facts += self._nearby(towns=0, assets=1)
        facts += [each for each in self._circumstances() if each != _FIELD_BURN]
        return f"{self.short_line()}: {'; '.join(facts)} {self._link()}"

    def _doubt(self) -> str:
        km = IMAGER_OF[self._row["scanned_by"]].scatter_km
        return f"unconfirmed, and its place may be {km:g} km out"

    def _scan(self) -> str:
        row = self._row
        name, at = IMAGER_OF[row["scanned_by"]].name, self._time(row["scanned_at"])
        return f"{_megawatts(row['scan_frp'])} by {name} at {at}"

    def _link(self) -> str:
        address = self._workspace.settings.map_link
        if address and self._fire.region and self._state.status != Status.DISMISSED:
            return f"{address.replace('{region}', self._fire.region)}#fire={self._fire.id}"
        return PLACE_LINK.format_map(self._row)

    def _area(self, km2: float) -> str:
        return area_text(km2, self._workspace.settings.alert_area_unit)

    def _time(self, moment: Any) -> str:
        return local_time(moment, self._row["time_zone"], self._state.at)

    def _towns(self) -> list[Mapping[Any, Any]]:
        towns = self._fire.towns
        if Change.NEAR_TOWN not in self._news.changes:
            return list(towns)
        near = self._newly_near_first([t for t in towns if t["km"] <= NEARS_A_TOWN_KM], "town")
        return near + [town for town in towns if town not in near]

    def _newly_near_first(
        self, places: Sequence[Mapping[Any, Any]], kind: str
    ) -> list[Mapping[Any, Any]]:
        told = getattr(self._news.before, f"{kind}s", {})
        nearer = set(come_nearer({each[kind]: each["km"] for each in places}, told))
        return sorted(places, key=lambda each: each[kind] not in nearer)

    def _asset_in_title(self) -> Mapping[Any, Any] | None:
        """People come first, unless the news is of an asset or it is much the nearer."""
        if not self._fire.assets:
            return None
        asset, towns = self._newly_near_first(self._fire.assets, "asset")[0], self._towns()
        is_the_news = self._news.changes[0] == Change.NEAR_ASSET and self._news.before
        if is_the_news or not towns:
            return asset
        is_far = towns[0]["km"] > _TOWN_COMES_FIRST_KM or self._state.severity != "critical"
        return asset if is_far and asset["km"] < towns[0]["km"] else None

    def _nearby(self, towns: int, assets: int) -> Iterator[str]:
        if self._news.is_reassuring:
            return
        if named := self._towns()[:towns]:
            yield _edge_of(named)
        near = self._newly_near_first(self._fire.assets, "asset")
        for each in near[:assets]:
            text = _from(each["km"], _asset(each["asset"], each["kind"]), "it has reached")
            yield text + (", and closing in" if each["closing_in"] and each["km"] else "")
        if len(near) > assets:
            yield f"{len(near) - assets:,} more of your assets nearby"

    def _wind(self) -> Iterator[str]:
        if (outlook := self._fire.outlook) is None:
            return
        now = [f"wind {_blowing(outlook.wind)}"]
        if outlook.downwind:
            now.append(f"downwind: {_places(outlook.downwind)}")
        later = []
        if outlook.shift:
            later = [f"from about {self._time(outlook.shift.at)}, wind {_blowing(outlook.shift)}"]
            if outlook.downwind_then:
                later[0] += f". Downwind then: {_places(outlook.downwind_then)}"
        yield from later + now if self._news.changes[0] == Change.WIND_SHIFT else now + later

    def _turning_to(self) -> str:
        new = self._state.turning_to - (self._news.before or self._state).turning_to
        places = self._fire.outlook.downwind_then if self._fire.outlook else []
        return next((one_line(each.name) for each in places if each.name in new), "others")

    def _size(self) -> str:
        row, before = self._row, self._news.before
        text = f"its pixels cover {self._area(row['area_km2'])}"
        if (
            before
            and not before.is_provisional
            and self._area(before.area_km2) != self._area(sure_area_km2(self._state, before))
        ):
            text += f", up from {self._area(before.area_km2)} at {self._time(before.last_seen)}"
        if pd.notna(row["direction"]) and not self._news.is_reassuring:
            text += f", moving {compass(row['direction'])}"
        if pd.notna(row["fuel"]) and not self._news.is_reassuring:
            text += f", in {' and '.join(_COVERS.get(w, w) for w in row['fuel'].split(' and '))}"
        return text

    def _power(self) -> str:
        row, before = self._row, self._news.before
        text = f"{_megawatts(row['frp'])} in the last overpass"
        if _megawatts(row["peak_frp"]) != _megawatts(row["frp"]):
            text += f", and {_megawatts(row['peak_frp'])} at most"
        if before and Change.STRONGER in self._news.changes and not self._state.scan_frp:
            earlier = before.peak_frp if row["peak_frp"] > before.peak_frp else before.frp
            text += f". You were last told of {_megawatts(earlier)}"
        return text

    def _unusual_power(self) -> str:
        usual = self._row["usual_frp"]
        against = f", against at most {usual:,.0f} in the days before" if pd.notna(usual) else ""
        return _megawatts(self._state.frp) + against

    def _circumstances(self) -> Iterator[str]:
        news, fire, row = self._news, self._fire, self._row
        joined = [name for name, part in news.known.items() if name != fire.id and part.is_named]
        if joined:
            yield f"it now includes what you knew as fire {_some_of(joined, _IDS_SHOWN)}"
        if news.is_reassuring:
            return
        if fire.state.areas:
            yield f"in {_some_of(sorted(fire.state.areas), _AREAS_SHOWN)}"
        if pd.notna(row["danger_class"]):
            yield f"{row['danger_class'].replace('_', ' ')} danger"
        if fire.is_site or fire.state.is_provisional:
            return
        if fire.state.is_field_burn:
            yield _FIELD_BURN
        if Change.NO_FIELD_BURN in news.changes:
            yield "it is no longer taken for a field burn"
        if pd.notna(row["site_id"]):
            yield "unusual heat at a known site, which may be the site's own"
        elif row["review"] or row["p_fire"] < _SURE_FROM:
            yield f"it may not be a fire (probability {row['p_fire']:.2f})"


def dismissal(fire_id: str, workspace: Workspace) -> str:
    where = shlex.quote(workspace.address)
    return f"Not a fire? firesift correct {fire_id} static_land --workspace {where}"


def _from(km: float, name: str, reached: str = "at") -> str:
    return f"{reached} {name}" if km < 0.05 else f"{distance_text(km)} from {name}"


def _edge_of(towns: Sequence[Mapping[Any, Any]]) -> str:
    def with_people(town: Mapping[Any, Any]) -> str:
        people = float(f"{town['population']:.3g}")
        return f"{town['town']} ({people:,.0f} people)" if people else str(town["town"])

    return ", ".join(_from(each["km"], with_people(each)) for each in towns)


def _blowing(wind: "Wind") -> str:
    text = f"from the {compass(wind.from_degrees)} at {wind.kmh:.0f} km/h"
    if pd.notna(wind.gust_kmh):
        text += f", gusts {wind.gust_kmh:.0f}"
    return f"{text}, humidity {wind.humidity:.0f}%" if pd.notna(wind.humidity) else text


def _places(places: Sequence["Downwind"]) -> str:
    names = (each.name if each.kind is None else _asset(each.name, each.kind) for each in places)
    return ", ".join(map(with_distance, names, (each.km for each in places)))


def _megawatts(power: float) -> str:
    return "under 1 MW" if power < 1 else f"{power:,.0f} MW"


def _some_of(names: list[str], most: int) -> str:
    shown = [one_line(name) for name in names[:most]]
    *first, last = [*shown, f"{len(names) - most:,} more"] if len(names) > most else shown
    return f"{', '.join(first)} and {last}" if first else last


def _asset(name: str, kind: object) -> str:
    name, kind = one_line(name), one_line(kind) if isinstance(kind, str) else ""
    is_plain = kind in ("point", "area") or kind.lower() in name.lower()
    return f"your {name}" if is_plain else f"your {kind} {name}"
