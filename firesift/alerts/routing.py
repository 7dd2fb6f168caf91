"""Who is sent what: the configured addresses, grouped by what they ask for."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace

import shapely
from pydantic import SecretStr

from firesift.core.alerts import Severity, severity_rank
from firesift.core.settings import Settings
from firesift.storage.damage import Notices
from firesift.storage.files import fingerprint
from firesift.storage.outbox import EVERYTHING, MACHINES, Audience, Message, Outbox, Subscription
from firesift.storage.workspace import Workspace


@dataclass(frozen=True)
class Address:
    url: SecretStr
    # What it is called in a warning, such as "Address 2 of alert_urls".
    label: str
    audience: str


def _split(urls: SecretStr | None) -> list[str]:
    return urls.get_secret_value().split() if urls else []


def _spelt(area: str) -> str:
    """An area's name without case, accents or extra spaces."""
    letters = (c for c in unicodedata.normalize("NFKD", area) if not unicodedata.combining(c))
    return " ".join("".join(letters).casefold().split())


def _subscriptions(settings: Settings) -> dict[str, list[Subscription]]:
    """All that each address of `recipients` asks for, in however many entries."""
    asked: dict[str, set[Subscription]] = defaultdict(set)
    for recipient in settings.recipients:
        by_area = [Subscription(_spelt(name), recipient.severity) for name in recipient.areas]
        for url in _split(recipient.urls):
            asked[url].update(by_area or [Subscription(None, recipient.severity)])
    return {url: sorted(each, key=repr) for url, each in asked.items()}


def addresses(settings: Settings) -> dict[str, Address]:
    """Each configured address once, by its fingerprint. One in `alert_urls` gets everything."""
    found: dict[str, Address] = {}

    def add(url: str, label: str, audience: str) -> None:
        found.setdefault(fingerprint(url), Address(SecretStr(url), label, audience))

    for number, url in enumerate(_split(settings.alert_urls), start=1):
        add(url, f"Address {number} of alert_urls", EVERYTHING)
    asked = _subscriptions(settings)
    for entry, recipient in enumerate(settings.recipients, start=1):
        for number, url in enumerate(_split(recipient.urls), start=1):
            add(url, f"Address {number} of recipient {entry}", fingerprint(repr(asked[url])))
    for number, url in enumerate(_split(settings.geojson_urls), start=1):
        add(url, f"Address {number} of geojson_urls", MACHINES)
    return found


def configured_audiences(settings: Settings) -> list[Audience]:
    """The audience of `alert_urls` comes first, and is there even with no address."""
    asked = _subscriptions(settings)
    found = {EVERYTHING: Audience(EVERYTHING, [Subscription()], [])}
    for name, address in addresses(settings).items():
        if address.audience not in found:
            subscriptions = asked.get(address.url.get_secret_value(), [Subscription()])
            found[address.audience] = Audience(address.audience, subscriptions, [])
        found[address.audience].recipients.append(name)
    return list(found.values())


def audiences(workspace: Workspace) -> list[Audience]:
    """The configured audiences or, in a run that has no address at all, the last ones."""
    configured = configured_audiences(workspace.settings)
    if any(each.recipients for each in configured):
        return configured
    return Outbox(workspace).last_audiences() or configured


def unknown_areas(settings: Settings, known: Iterable[str]) -> list[str]:
    """The areas that recipients ask for, and that are not among the `known` names."""
    spelt = set(map(_spelt, known))
    asked = {area for recipient in settings.recipients for area in recipient.areas}
    return sorted(area for area in asked if _spelt(area) not in spelt)


class Router:
    """Says which audiences want news of a place."""

    def __init__(self, workspace: Workspace) -> None:
        from firesift.fires.user_places import user_areas  # a failure is told without it

        self.audiences = audiences(workspace)
        areas = user_areas(workspace)
        self._areas = list(zip(areas["name"], areas["geometry"], strict=True))
        self._known = {_spelt(name) for name, _ in self._areas}
        for name in unknown_areas(workspace.settings, self._known):
            Notices(workspace).add(
                f"A recipient asks for the area {name!r}, which is not among your areas. Until "
                "that is mended, it is told of fires anywhere."
            )

    def wants(self, audience: Audience, areas: Set[str], severity: Severity) -> bool:
        spelt = set(map(_spelt, areas))
        return any(
            # Too many messages are noticed and mended. Too few are not.
            (each.area in spelt or each.area not in self._known)
            and severity_rank(severity) >= severity_rank(each.severity)
            for each in audience.subscriptions
        )

    def areas_at(self, longitude: float, latitude: float) -> set[str]:
        point = shapely.Point(longitude, latitude)
        return {name for name, shape in self._areas if shapely.intersects(shape, point)}

    def copies(self, message: Message, areas: Set[str]) -> Iterator[Message]:
        """The message for each audience of people that wants it."""
        for audience in self.audiences:
            if audience.name != MACHINES and self.wants(audience, areas, message.severity):
                yield addressed(message, audience)


def addressed(message: Message, audience: Audience) -> Message:
    key = message.key if audience.name == EVERYTHING else f"{message.key} for {audience.name}"
    return replace(message, key=key, audience=audience.name, recipients=audience.recipients)
