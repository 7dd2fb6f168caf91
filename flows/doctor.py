"""Try each configured service and file once, through the code that a night uses."""

import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool

import pandas as pd

from firesift.alerts.failures import cause_of
from firesift.alerts.health import alert_checks, is_web_address
from firesift.connectors.files.user_labels import read_corrections, read_known_sites
from firesift.connectors.files.user_places import read_areas, read_assets
from firesift.connectors.firms.client import Firms
from firesift.connectors.scan_sources import scan_checks
from firesift.connectors.services import countries
from firesift.connectors.services.open_meteo import WeatherQuotaError
from firesift.connectors.services.prefect_server import (
    bypass_proxy,
    configured_address,
    greet_server,
)
from firesift.connectors.services.probes import probe_weather
from firesift.core.errors import FiresiftError, InputError, OfflineError, RefusedKeyError
from firesift.core.health import Check, network_advice
from firesift.core.region import Region
from firesift.core.settings import Settings
from firesift.features import fwi
from firesift.flows.context.sources import nightly_sources
from firesift.flows.detections.regions import find_region
from firesift.flows.lists.health import list_checks
from firesift.flows.modelling.registry import load_model
from firesift.flows.offline import blocking_setting, skipped_check
from firesift.outputs.gis.postgis import postgis_checks
from firesift.storage.files import is_local, write_bytes
from firesift.storage.workspace import Workspace

_SILENCE_SECONDS = 10
# For all checks together. A name look-up or a trickling reply can outlast any time-out.
_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    fix: str | None = None


def _run(check: Check) -> Finding:
    try:
        return Finding(check.name, True, check.probe())
    except RefusedKeyError as error:  # its message names the setting
        return _fault(check, error, "Correct the key, or unset it to use the keyless service.")
    except OfflineError as error:
        return _fault(check, error, "A nightly run under these settings needs it.")
    except WeatherQuotaError as error:
        return _fault(check, error, "Wait, or set weather_key to a commercial key.")
    except (FiresiftError, OSError) as error:
        return _fault(check, error)
    except Exception as error:  # one surprise must not hide the other findings
        return _fault(check, cause_of(error))


def _fault(check: Check, cause: object, fix: str | None = None) -> Finding:
    return Finding(check.name, False, str(cause), fix or check.fix)


def examine(location: str | None) -> list[Finding]:
    try:
        settings = Workspace(location, read_only=True).settings
        nightly_sources(settings)
    except (FiresiftError, OSError) as error:
        return [Finding("settings", False, str(error), "Correct this, then run doctor again.")]
    bypass_proxy()  # as a night does
    settings = settings.impatient(_SILENCE_SECONDS)
    # Fire danger asks more of the weather archive than context does, so its later check stands.
    services = {check.name: check for check in _service_checks(settings)}
    checks = [*_own_checks(Workspace(location, settings, read_only=True)), *services.values()]
    # Unlike an executor's, this pool's threads don't keep the process from ending.
    with ThreadPool(len(checks)) as pool:
        results = [pool.apply_async(copy_context().run, [_run, check]) for check in checks]
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for result in results:
            result.wait(max(deadline - time.monotonic(), 0))
    return [
        result.get() if result.ready() else _fault(check, "no answer in time")
        for check, result in zip(checks, results, strict=True)
    ]


def _own_checks(workspace: Workspace) -> Iterator[Check]:
    settings = workspace.settings
    fix = "Make it writable, or give another with --workspace or FIRESIFT_WORKSPACE."
    yield Check("workspace", partial(_workspace, workspace), fix)
    fix = "Restore models/ from a backup, or run `firesift models promote starter`."
    yield Check("model", lambda: load_model(workspace).card.id, fix)
    for text in settings.region:
        fix = "Check the setting region and, for a country, natural_earth_url."
        yield Check("region", partial(_region, workspace, text), fix)
    encoding = settings.encoding
    if sites := settings.known_sites:
        fix = "Mend the file, or check the setting known_sites."
        yield Check("known sites", lambda: f"{len(read_known_sites(sites, encoding)):,} read", fix)
    for setting, read in (("areas", read_areas), ("assets", read_assets)):
        for path in getattr(settings, setting):
            fix = f"Mend the file, or check the settings {setting} and name_columns."
            yield Check(
                setting, partial(_names, partial(read, path, settings.name_columns, encoding)), fix
            )
    if corrections := settings.corrections:
        fix = "Mend the file, or check the setting corrections."
        yield Check(
            "corrections", lambda: f"{len(read_corrections(corrections, encoding)):,} read", fix
        )
    yield from scan_checks(settings, partial(_found_region, workspace))
    yield from alert_checks(workspace)
    yield from postgis_checks(workspace)
    if settings.heartbeat:
        fix = "Set heartbeat to an address that starts with https:// or http://."
        yield Check("heartbeat", partial(_heartbeat, settings.heartbeat.get_secret_value()), fix)


def _service_checks(settings: Settings) -> Iterator[Check]:
    names = "firms_url and firms_key" if settings.firms_key else "firms_url and firms_feed"
    if settings.is_off_limits("firms_url") and not settings.region:
        yield skipped_check("FIRMS", "firms_url")  # files can still be ingested and scored
    else:
        yield Check("FIRMS", partial(_firms, settings), network_advice(names))
    if settings.is_off_limits("natural_earth_url"):
        yield skipped_check("country outlines", "natural_earth_url")
    # With a key, only a region that is a country needs them, and its own check covers that.
    elif not (settings.firms_key and settings.region):
        fix = network_advice("natural_earth_url")
        yield Check("country outlines", partial(_outlines, settings), fix)
    yield from list_checks(settings)
    for source in nightly_sources(settings):
        if setting := blocking_setting(source, settings):
            yield skipped_check(source.name, setting)
        else:
            yield from source.checks(settings)
    if settings.danger:
        probe = partial(probe_weather, settings, settings.weather_url, fwi.HOURLY)
        yield Check("weather archive", probe, network_advice("weather_url"))
        probe = partial(probe_weather, settings, settings.forecast_url, fwi.HOURLY, days_ahead=1)
        yield Check("weather forecast", probe, network_advice("forecast_url"))
    if configured_address():
        fix = (
            "Start the server, or check your Prefect profile: PREFECT_API_URL (its path starts "
            "with /api), and PREFECT_API_KEY or PREFECT_API_AUTH_STRING."
        )
        yield Check("Prefect", greet_server, fix)


def _workspace(workspace: Workspace) -> str:
    workspace.refuse_mixing()
    folder = workspace.root
    if is_local(folder):  # try the nearest folder there is, so as not to make one
        folder = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    write_bytes(trial := folder / f".{uuid.uuid4().hex}.tmp", b"firesift")
    trial.unlink()
    return f"{workspace.root} can be {'written' if workspace.exists() else 'made'}"


def _region(workspace: Workspace, text: str) -> str:
    return _found_region(workspace, text).name


def _found_region(workspace: Workspace, text: str) -> Region:
    # Finding a country keeps the outlines, which would make the workspace.
    with tempfile.TemporaryDirectory() as scratch:
        keeper = workspace if workspace.exists() else Workspace(scratch, workspace.settings)
        return find_region(keeper, text)


def _names(read: Callable[[], pd.DataFrame]) -> str:
    names = read()["name"].unique()
    return f"{len(names):,} read, such as {', '.join(map(repr, names[:3]))}"


def _heartbeat(address: str) -> str:
    if not is_web_address(address):
        raise InputError("it is no web address")
    return "well formed; it was not called"


def _firms(settings: Settings) -> str:
    firms = Firms(settings)
    if settings.firms_key:
        newest = max(days.last for days in firms.availability().values())
        return f"the key works, and there is data to {newest}"
    firms.probe_keyless()
    return f"no key: the {settings.firms_feed} feed and the yearly archives answer"


def _outlines(settings: Settings) -> str:
    countries.probe_outlines(settings)
    return "Natural Earth answers"
