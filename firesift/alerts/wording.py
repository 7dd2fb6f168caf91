"""The words for news of one fire: its title, its sentences, and its line in a summary."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from firesift.alerts.news import Change, News
from firesift.core.fires import Status
from firesift.fires.wording import STATUS_WORDS, area_text, compass, local_time, one_line

PLACE_LINK = "https://www.openstreetmap.org/?mlat={latitude:.4f}&mlon={longitude:.4f}"
_ASSETS_SHOWN, _AREAS_SHOWN, _IDS_SHOWN = 5, 3, 5
_SURE_FROM = 0.8
_HAPPENINGS = {
    Change.SPREAD_AFTER_DISMISSAL: "burning after its dismissal",
    Change.RESTORED: "no longer dismissed",
    Change.FLARED_UP: "flared up again",
    Change.LARGE: "now large",
    Change.GROWN: "growing",
    Change.STRONGER: "burning harder",
    Change.MORE_SEVERE: "growing",
    Change.NEW_AREA: "in another area",
    Change.STILL_BURNING: "still burning",
    Change.UNUSUAL_HEAT: "unusual heat at a known site",
}
# Each is short enough to go into any SMS.
_CAUTIONS = {
    Status.NO_LONGER_SEEN: "Cloud or smoke can hide a fire.",
    Status.NOT_WATCHED: "It may burn on.",
    Status.STILL_HOT: "It may burn on.",
    Status.BEYOND_REGION: "It may burn on.",
}
_EXPLANATIONS = {
    Status.NO_LONGER_SEEN: "Two days of later overpasses showed no heat there.",
    Status.NOT_WATCHED: "Not watched since {seen}: satellite data is missing.",
    Status.STILL_HOT: "The heat there is now taken for a plant, or for another fire.",
    Status.BEYOND_REGION: "It reached the edge of your region, and nothing is watched beyond.",
}
_COVERS = {"built": "built-up land", "bare": "bare ground", "crops": "cropland"}


class Sentence(NamedTuple):
    text: str
    # Any other is left out if there is no room.
    is_essential: bool = False


def title(news: News) -> str:
    if news.is_worse:
        return f"{news.after.severity.capitalize()}: {_place(news)}, {_happening(news)}"
    return f"{STATUS_WORDS[news.fire.state.status].capitalize()}: fire {_place(news)}"


def sentences(news: News, workspace: str) -> list[Sentence]:
    """The most urgent first."""
    fire, row, status = news.fire, news.fire.row, news.fire.state.status
    seen, said = _time(news, row["last_seen"]), []
    if status in _CAUTIONS:
        lead = f"Now {STATUS_WORDS[status]}. " if news.is_worse else ""
        said.append(Sentence(lead + _CAUTIONS[status], is_essential=True))
        said.append(Sentence(_EXPLANATIONS[status].format(seen=seen)))
    if status == Status.DISMISSED and fire.withdrawal:
        said.append(Sentence(fire.withdrawal))
    if fire.is_site:
        said.append(Sentence(f"{_unusual_power(news)}."))
    else:
        said.append(Sentence(f"{_size(news)}."))
    if news.is_worse and not fire.is_site:
        said.append(Sentence(f"{_power(news)}."))
    if pd.notna(row["first_seen"]) and row["first_seen"] < row["last_seen"]:
        seen += f", first seen {_time(news, row['first_seen'])}"
    said.append(Sentence(f"Last seen {seen}."))
    said += [Sentence(f"{each[0].upper()}{each[1:]}.") for each in _circumstances(news)]
    said.append(Sentence("At {latitude:.3f}, {longitude:.3f}.".format_map(row)))
    said.append(Sentence(fire.id if fire.is_site else f"Fire {fire.id}", is_essential=True))
    said.append(Sentence(PLACE_LINK.format_map(row)))
    if news.is_worse and not fire.is_site:
        said.append(Sentence(dismissal(fire.id, workspace)))
    return said


def short_line(news: News) -> str:
    fire, status = news.fire, news.fire.state.status
    size = _megawatts(fire.state.frp) if fire.is_site else area_text(fire.state.area_km2)
    now = f", now {STATUS_WORDS[status]}" if news.is_worse and status != Status.BURNING else ""
    return f"- {title(news)}{now}, {size} ({fire.id})"


def long_line(news: News) -> str:
    row = news.fire.row
    facts = [
        _unusual_power(news) if news.fire.is_site else f"{_megawatts(row['peak_frp'])} at most"
    ]
    facts.append(f"last seen {_time(news, row['last_seen'])}")
    facts += _circumstances(news, in_brief=True)
    return f"{short_line(news)}: {'; '.join(facts)} {PLACE_LINK.format_map(row)}"


def dismissal(fire_id: str, workspace: str) -> str:
    return (
        f"Not a fire? firesift correct {fire_id} static_land --workspace {shlex.quote(workspace)}"
    )


def _happening(news: News) -> str:
    if news.changes[0] == Change.NEAR_ASSET:
        return f"fire near {_asset(_threatened(news))}"
    if Change.NEW in news.changes:
        return "new large fire" if Change.LARGE in news.changes else "new fire"
    return _HAPPENINGS[news.changes[0]]


def _place(news: News) -> str:
    if pd.notna(news.fire.row["place"]):
        return str(news.fire.row["place"])
    return "at {latitude:.3f}, {longitude:.3f}".format_map(news.fire.row)


def _time(news: News, moment: Any) -> str:
    return local_time(moment, news.fire.row["time_zone"], news.fire.state.at)


def _size(news: News) -> str:
    row, before = news.fire.row, news.before
    text = area_text(row["area_km2"])
    if pd.notna(row["land_cover"]) and row["land_cover"] not in ("unknown", "water"):
        text += f" of {_COVERS.get(row['land_cover'], row['land_cover'])}"
    if before and area_text(before.area_km2) != area_text(max(row["area_km2"], before.area_km2)):
        text += f", up from {area_text(before.area_km2)} at {_time(news, before.last_seen)}"
    if pd.notna(row["direction"]) and not news.is_reassuring:
        text += f", moving {compass(row['direction'])}"
    return text


def _power(news: News) -> str:
    row, before = news.fire.row, news.before
    text = f"{_megawatts(row['frp'])} in the last overpass"
    if _megawatts(row["peak_frp"]) != _megawatts(row["frp"]):
        text += f", and {_megawatts(row['peak_frp'])} at most"
    if before and Change.STRONGER in news.changes:
        has_new_peak = row["peak_frp"] > before.peak_frp
        text += (
            f". You were last told of {_megawatts(before.peak_frp if has_new_peak else before.frp)}"
        )
    return text


def _unusual_power(news: News) -> str:
    power, usual = news.fire.state.frp, news.fire.row["usual_frp"]
    against = f", against at most {usual:,.0f} in the days before" if pd.notna(usual) else ""
    return _megawatts(power) + against


def _megawatts(power: float) -> str:
    return "under 1 MW" if power < 1 else f"{power:,.0f} MW"


def _circumstances(news: News, in_brief: bool = False) -> Iterator[str]:
    fire, row, shown = news.fire, news.fire.row, 1 if in_brief else _ASSETS_SHOWN
    joined = [name for name, part in news.known.items() if name != fire.id and part.is_named]
    if joined:
        yield f"it now includes what you knew as fire {_some_of(joined, _IDS_SHOWN)}"
    if news.is_reassuring:
        return
    first = [_threatened(news)] if fire.assets else []
    for asset in [*first, *(each for each in fire.assets if each not in first)][:shown]:
        yield _distance(asset) + (", and closing in" if asset["closing_in"] and asset["km"] else "")
    if len(fire.assets) > shown:
        yield f"{len(fire.assets) - shown:,} more of your assets nearby"
    if fire.state.areas:
        yield f"in {_some_of(sorted(fire.state.areas), _AREAS_SHOWN)}"
    if pd.notna(row["danger_class"]):
        yield f"{row['danger_class'].replace('_', ' ')} danger"
    if fire.is_site:
        return
    if row["agricultural"]:
        yield "likely a field burn"
    if pd.notna(row["site_id"]):
        yield "unusual heat at a known site, which may be the site's own"
    elif row["review"] or row["p_fire"] < _SURE_FROM:
        yield f"it may not be a fire (probability {row['p_fire']:.2f})"


def _some_of(names: list[str], most: int) -> str:
    shown = [one_line(name) for name in names[:most]]
    return " and ".join([*shown, f"{len(names) - most:,} more"] if len(names) > most else shown)


def _threatened(news: News) -> Mapping[Any, Any]:
    """The nearest asset that the fire has come closer to since it was told, or else the nearest."""
    told, assets = news.before.assets if news.before else {}, news.fire.assets
    closer = (each for each in assets if each["km"] < told.get(each["asset"], float("inf")))
    return next(closer, assets[0])


def _asset(asset: Mapping[Any, Any]) -> str:
    name = one_line(asset["asset"])
    kind = one_line(asset["kind"]) if pd.notna(asset["kind"]) else ""
    return f"your {name}" if kind.lower() in name.lower() else f"your {kind} {name}"


def _distance(asset: Mapping[Any, Any]) -> str:
    if asset["km"] < 0.05:
        return f"it has reached {_asset(asset)}"
    return f"{asset['km']:.1f} km from {_asset(asset)}"
