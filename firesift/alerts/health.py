"""The checks of who is alerted, for `firesift doctor`. Nothing is sent."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from firesift.alerts.targets import configured_targets, unknown_areas
from firesift.core.errors import InputError
from firesift.core.health import Check
from firesift.core.settings import Settings
from firesift.fires.user_places import user_areas
from firesift.storage.workspace import Workspace


def alert_checks(workspace: Workspace) -> Iterator[Check]:
    settings = workspace.settings
    if settings.alert_urls or settings.recipients:
        fix = "Write each address as Apprise documents it, with spaces between them."
        yield Check("alerts", partial(_apprise_addresses, settings), fix)
    if settings.recipients:
        fix = "Spell each recipient's areas as the file of areas does, and set alert_urls too."
        yield Check("recipients", partial(_recipients, workspace), fix)
    if settings.geojson_urls:
        fix = "Start each of geojson_urls with https:// or http://, with spaces between them."
        yield Check("GeoJSON post", partial(_geojson_addresses, settings), fix)


def is_web_address(address: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    return False


def _apprise_addresses(settings: Settings) -> str:
    listed = [each for each in configured_targets(settings) if not each.is_program]
    bad = [each.label for each in listed if each.channel is None]
    if bad:
        raise InputError(f"Apprise can't use {' or '.join(bad).lower()}")
    return f"{len(listed)} well formed. To try them: firesift alerts test"


def _geojson_addresses(settings: Settings) -> str:
    listed = settings.geojson_urls.get_secret_value().split() if settings.geojson_urls else []
    for number, address in enumerate(listed, start=1):
        if not is_web_address(address):
            raise InputError(f"address {number} of geojson_urls is no web address")
    return f"{len(listed)} well formed; nothing was posted"


def _recipients(workspace: Workspace) -> str:
    settings = workspace.settings
    unknown = unknown_areas(settings, user_areas(workspace)["name"])
    if unknown:
        raise InputError(f"you have no area called {' or '.join(map(repr, unknown))}")
    if not settings.alert_urls:
        raise InputError("without alert_urls, nobody is told when a run fails")
    return f"{len(settings.recipients)} listed, and each of their areas is known"
