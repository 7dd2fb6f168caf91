"""Who is told of what. A target is one mailbox, phone, topic or program."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field

from pydantic import SecretStr

from firesift.connectors.services import notify
from firesift.core.alerts import Severity, severity_rank
from firesift.core.settings import Settings
from firesift.storage.files import fingerprint


@dataclass(frozen=True)
class Subscription:
    """News of one area, or with None of anywhere, from this severity up."""

    area: str | None = None
    severity: Severity = "info"


@dataclass
class Target:
    id: str
    # What it is called in a warning, such as "Address 2 of alert_urls".
    label: str
    address: SecretStr
    # None for a program, and for an address that Apprise can't use.
    channel: notify.Channel | None
    is_program: bool = False
    # Whether it also hears of firesift itself.
    is_operator: bool = False
    subscriptions: set[Subscription] = field(default_factory=set)

    def wants(self, areas: Set[str], severity: Severity) -> bool:
        spelt = {None, *_spellings(areas)}
        return any(
            each.area in spelt and severity_rank(severity) >= severity_rank(each.severity)
            for each in self.subscriptions
        )


def spelt_area(name: str) -> str:
    """An area's name without case, accents or extra spaces."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join("".join(letters).casefold().split())


def _shared_name(area: str) -> str:
    """Less what tells it from others of its name: a parent or code in brackets, or a place."""
    return re.sub(r"( \([^()]*\))*( at -?\d+\.\d+, -?\d+\.\d+.*)?$", "", area)


def _spellings(areas: Iterable[str]) -> set[str]:
    """A name that several areas share stands for them all."""
    return {spelt_area(name) for area in areas for name in (area, _shared_name(area))}


def unknown_areas(settings: Settings, known: Iterable[str]) -> list[str]:
    """The areas that recipients ask for, and that are not among the `known` names."""
    asked = {area for recipient in settings.recipients for area in recipient.areas}
    spelt = _spellings(known) if asked else set()
    return sorted(area for area in asked if spelt_area(area) not in spelt)


def configured_targets(settings: Settings, unknown: Iterable[str] = ()) -> list[Target]:
    """Each once, with all that it asks for. One that asks for an `unknown` area gets every area.

    Too many messages are noticed and mended. Too few are not.
    """
    found: dict[str, Target] = {}
    for target in _people(settings.alert_urls, "alert_urls"):
        target.is_operator, target.subscriptions = True, {Subscription()}
        found.setdefault(target.id, target)
    for number, recipient in enumerate(settings.recipients, start=1):
        areas = [None if name in unknown else spelt_area(name) for name in recipient.areas]
        asked = {Subscription(area, recipient.severity) for area in areas or [None]}
        for target in _people(recipient.urls, f"recipient {number}"):
            found.setdefault(target.id, target).subscriptions.update(asked)
    for label, address in _addresses(settings.geojson_urls, "geojson_urls"):
        program = Target(fingerprint(address), label, SecretStr(address), None, is_program=True)
        found.setdefault(program.id, program).subscriptions.add(Subscription())
    return list(found.values())


def _addresses(urls: SecretStr | None, setting: str) -> Iterator[tuple[str, str]]:
    for number, address in enumerate(urls.get_secret_value().split() if urls else [], start=1):
        yield f"Address {number} of {setting}", address


def _people(urls: SecretStr | None, setting: str) -> Iterator[Target]:
    for label, address in _addresses(urls, setting):
        channels = notify.channels(address)
        if not channels:
            yield Target(fingerprint(address), label, SecretStr(address), None)
        for channel in channels:
            name = f"{label} ({channel.hint})" if len(channels) > 1 else label
            yield Target(fingerprint(channel.identity), name, SecretStr(address), channel)


def has_addresses(settings: Settings) -> bool:
    return bool(settings.alert_urls or settings.recipients or settings.geojson_urls)


def addresses_stamp(settings: Settings) -> str:
    listed = (
        settings.alert_urls,
        settings.geojson_urls,
        *(each.urls for each in settings.recipients),
    )
    return fingerprint(repr([urls and urls.get_secret_value() for urls in listed]))
