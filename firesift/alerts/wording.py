"""The words of the messages about fires."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from firesift.alerts.delivery import PLACE_LINK
from firesift.alerts.news import Change, News
from firesift.core.fires import BURNING
from firesift.fires.wording import area_text, compass, local_time

# For each part of a summary.
_FULL_LINES = 20
_ASSETS_SHOWN = 5
_NAME_LENGTH = 80
_SURE_FROM = 0.8
_HAPPENINGS = {
    Change.WITHDRAWN: "is withdrawn",
    Change.SPREAD_AFTER_DISMISSAL: "is spreading after its dismissal",
    Change.RESTORED: "is no longer dismissed",
    Change.FLARED_UP: "has flared up again",
    Change.GROWN: "is growing",
    Change.STRONGER: "is burning harder",
    Change.NEW_AREA: "has reached another area",
    Change.NO_LONGER_SEEN: "is no longer seen",
}
_LEADS = {
    Change.WITHDRAWN: "Withdrawn",
    Change.SPREAD_AFTER_DISMISSAL: "Dismissed, but spreading",
    Change.RESTORED: "No longer dismissed",
    Change.NEAR_ASSET: "Near an asset",
    Change.FLARED_UP: "Flared up again",
    Change.LARGE: "Now large",
    Change.GROWN: "Growing",
    Change.STRONGER: "Burning harder",
    Change.NEW: "New",
    Change.NEW_AREA: "In another area",
    Change.NO_LONGER_SEEN: "No longer seen",
}
_COVERS = {"built": "built-up land", "bare": "bare ground", "crops": "cropland"}
_CLOUD = "Later overpasses did not show it, but cloud or smoke can hide a fire."


@dataclass(frozen=True)
class Item:
    """News, with the fire's row of the record and its places, and its assets from the nearest."""

    news: News
    row: Mapping[Any, Any]
    assets: Sequence[Mapping[Any, Any]] = ()
    # Fires that people know by another id, and that are now part of this one.
    joined: Sequence[str] = ()
    remark: str | None = None


def one_line(text: object, length: int = _NAME_LENGTH) -> str:
    """Users' text without line breaks or control characters, and cut to a length."""
    words = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return words if len(words) <= length else f"{words[: length - 1]}…"


def by_importance(items: Sequence[Item]) -> list[Item]:
    """Fires that burn come first: those near an asset, then the largest. Specks come last."""

    def order(item: Item) -> tuple[object, ...]:
        news, fire = item.news, item.news.fire
        is_burning = item.row.get("status") == BURNING
        size = -fire.area_km2 if news.deserves_message else -fire.peak_frp
        return news.is_relief, news.can_wait, not is_burning, not fire.assets, size, fire.id

    return sorted(items, key=order)


def title(item: Item, region: str | None) -> str:
    news = item.news
    # "large fire" calls for action, so a message of relief never has those words.
    noun = "large fire" if news.after.is_large and not news.is_relief else "fire"
    happening = _HAPPENINGS.get(news.changes[0], "")
    if news.changes[0] == Change.NEAR_ASSET:
        happening = f"is near {_asset(_threatened(item))}"
    text = f"{noun} {news.fire.id} {happening}".strip()
    return f"{region or 'firesift'}: {text}, {_place(item)}"


def body(item: Item, workspace: str) -> str:
    news, row = item.news, item.row
    lines = [f"{_lead(news)}: fire {_place(item)}.", f"{_size(item)}."]
    if item.remark:
        lines.insert(1, item.remark)
    if not news.is_relief:
        lines.append(f"{_power(item)}.")
    seen = f"Last seen {_time(item, row['last_seen'])}"
    if pd.notna(row["first_seen"]) and row["first_seen"] < row["last_seen"]:
        seen += f", first seen {_time(item, row['first_seen'])}"
    lines.append(f"{seen}.")
    if Change.NO_LONGER_SEEN in news.changes:
        lines.append(_CLOUD)
    if not news.is_relief:
        lines += [f"{sentence[0].upper()}{sentence[1:]}." for sentence in _circumstances(item)]
    lines += ["", "{latitude:.3f}, {longitude:.3f}: ".format_map(row) + _link(item)]
    if not news.is_relief:
        lines.append(_dismissal(news.fire.id, workspace))
    return "\n".join(lines)


def summary_title(items: Sequence[Item], region: str) -> str:
    changes = [item.news.changes for item in items]
    new = sum(Change.NEW in each for each in changes)
    sites = sum(Change.UNUSUAL_HEAT in each for each in changes)
    large = sum(item.news.after.is_large and not item.news.is_relief for item in items)
    near = sum(bool(item.assets) and not item.news.is_relief for item in items)
    counts = {
        _counted(new, "new fire"): new,
        f"news of {_counted(len(items) - new - sites, 'known fire')}": len(items) - new - sites,
        f"unusual heat at {_counted(sites, 'site')}": sites,
    }
    text = ", ".join(words for words, count in counts.items() if count)
    if large:
        text += f", with {_counted(large, 'large fire')}"
    if near:
        text += f", {near:,} near your assets"
    return f"{region}: {text}"


def summary_body(items: Sequence[Item], workspace: str) -> str:
    """Every fire that deserves a message is named. Of the rest, the weakest are only counted."""
    parts: dict[str, list[Item]] = {heading: [] for heading in _HEADINGS}
    for item in by_importance(items):
        parts[_heading(item)].append(item)
    paragraphs = []
    for heading, part in parts.items():
        if not part:
            continue
        lines = [f"{heading}:", *(_line(item) for item in part[:_FULL_LINES])]
        rest = part[_FULL_LINES:]
        named = [item for item in rest if item.news.deserves_message]
        lines += map(_short_line, named)
        if len(rest) > len(named):
            lines.append(f"and {len(rest) - len(named):,} weaker ones, which are on the map.")
        paragraphs.append("\n".join(lines))
    return "\n\n".join([*paragraphs, _dismissal("ID", workspace)])


_MAJOR = "Large, or near your assets"
_BURNING = "Still burning"
_SITES = "Unusual heat at known sites"
_QUIET = "Not seen lately, though cloud can hide a fire"
_WITHDRAWN = "Withdrawn"
_MINOR = "Specks and likely field burns"
_HEADINGS = (_MAJOR, _BURNING, _SITES, _QUIET, _WITHDRAWN, _MINOR)


def _heading(item: Item) -> str:
    news = item.news
    if Change.UNUSUAL_HEAT in news.changes:
        return _SITES
    if Change.WITHDRAWN in news.changes:
        return _WITHDRAWN
    if news.deserves_message:
        return _QUIET if news.is_relief else _MAJOR
    if news.can_wait:
        return _MINOR
    return _BURNING if item.row["status"] == BURNING else _QUIET


def _line(item: Item) -> str:
    news, row = item.news, item.row
    if Change.UNUSUAL_HEAT in news.changes:
        facts = [
            f"{row['frp']:,.0f} MW, against at most {row['usual_frp']:,.0f} in the days before"
        ]
    else:
        facts = [_size(item), f"{_megawatts(row['peak_frp'])} at most"]
    facts.append(f"last seen {_time(item, row['last_seen'])}")
    if Change.UNUSUAL_HEAT not in news.changes and not news.is_relief:
        facts += _circumstances(item, in_brief=True)
    is_plain = news.changes[0] in (Change.NEW, Change.UNUSUAL_HEAT)
    lead = "" if is_plain else f"{_lead(news)}: "
    return f"- {lead}{_place(item)}: {'; '.join(facts)} ({news.fire.id}) {_link(item)}"


def _short_line(item: Item) -> str:
    fire = item.news.fire
    near = f", {_distance(item.assets[0])}" if item.assets else ""
    town = item.row["town"] if pd.notna(item.row["town"]) else _place(item)
    return f"- {town}: {area_text(fire.area_km2)}{near} ({fire.id})"


def _lead(news: News) -> str:
    if Change.NEW in news.changes:
        return "New and large" if Change.LARGE in news.changes else "New"
    return _LEADS[news.changes[0]]


def _place(item: Item) -> str:
    if pd.notna(item.row["place"]):
        return str(item.row["place"])
    return "at {latitude:.3f}, {longitude:.3f}".format_map(item.row)


def _time(item: Item, moment: Any) -> str:
    return local_time(moment, item.row["time_zone"])


def _link(item: Item) -> str:
    place = {name: f"{item.row[name]:.4f}" for name in ("latitude", "longitude")}
    return PLACE_LINK.format_map(place)


def _size(item: Item) -> str:
    row, before = item.row, item.news.before
    text = area_text(row["area_km2"])
    if pd.notna(row["land_cover"]) and row["land_cover"] not in ("unknown", "water"):
        text += f" of {_COVERS.get(row['land_cover'], row['land_cover'])}"
    if before and area_text(before.area_km2) != area_text(max(row["area_km2"], before.area_km2)):
        text += f", up from {area_text(before.area_km2)} at {_time(item, before.last_seen)}"
    if pd.notna(row["direction"]) and not item.news.is_relief:
        text += f", moving {compass(row['direction'])}"
    return text


def _power(item: Item) -> str:
    row, before = item.row, item.news.before
    text = f"{_megawatts(row['frp'])} in the last overpass"
    if _megawatts(row["peak_frp"]) != _megawatts(row["frp"]):
        text += f", and {_megawatts(row['peak_frp'])} at most"
    if before and Change.STRONGER in item.news.changes:
        has_new_peak = row["peak_frp"] > before.peak_frp
        text += (
            f". You were last told of {_megawatts(before.peak_frp if has_new_peak else before.frp)}"
        )
    return text


def _megawatts(power: float) -> str:
    return "under 1 MW" if power < 1 else f"{power:,.0f} MW"


def _circumstances(item: Item, in_brief: bool = False) -> Iterator[str]:
    row, shown = item.row, 1 if in_brief else _ASSETS_SHOWN
    threatened = [_threatened(item)] if item.assets else []
    for asset in [*threatened, *(each for each in item.assets if each not in threatened)][:shown]:
        yield _distance(asset) + (", and closing in" if asset["closing_in"] and asset["km"] else "")
    if len(item.assets) > shown:
        yield f"{len(item.assets) - shown} more of your assets nearby"
    if item.news.fire.areas:
        yield f"in {' and '.join(map(one_line, sorted(item.news.fire.areas)))}"
    if item.joined:
        yield f"it now includes what you knew as fire {' and '.join(item.joined)}"
    if pd.notna(row["danger_class"]):
        yield f"{row['danger_class'].replace('_', ' ')} danger"
    if row["agricultural"]:
        yield "likely a field burn"
    if pd.notna(row["site_id"]):
        yield "unusual heat at a known site, which may be the site's own"
    elif row["review"] or row["p_fire"] < _SURE_FROM:
        yield f"it may not be a fire (probability {row['p_fire']:.2f})"


def _threatened(item: Item) -> Mapping[Any, Any]:
    """The nearest asset that the fire has come closer to since it was told, or else the nearest."""
    told = item.news.before.assets if item.news.before else {}
    closer = (each for each in item.assets if each["km"] < told.get(each["asset"], float("inf")))
    return next(closer, item.assets[0])


def _asset(asset: Mapping[Any, Any]) -> str:
    name = one_line(asset["asset"])
    kind = one_line(asset["kind"]) if pd.notna(asset["kind"]) else ""
    return f"your {name}" if kind.lower() in name.lower() else f"your {kind} {name}"


def _distance(asset: Mapping[Any, Any]) -> str:
    if asset["km"] < 0.05:
        return f"it has reached {_asset(asset)}"
    return f"{asset['km']:.1f} km from {_asset(asset)}"


def _dismissal(fire_id: str, workspace: str) -> str:
    return (
        f"Not a fire? firesift correct {fire_id} static_land --workspace {shlex.quote(workspace)}"
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
