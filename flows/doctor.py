"""Try each configured service and file once, through the code that a night uses."""

import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from firesift.connectors.files.user_labels import read_corrections, read_known_sites
from firesift.connectors.firms.client import Firms
from firesift.connectors.services import countries, notify
from firesift.connectors.services.http import Http, Reply
from firesift.connectors.services.open_meteo import OpenMeteo, OverQuotaError, Place
from firesift.connectors.services.rasters import RasterSource, RemoteRaster
from firesift.core.coverage import DayRange
from firesift.core.errors import FiresiftError, InputError, RefusedKeyError, ServiceError
from firesift.core.region import Box
from firesift.core.settings import Settings
from firesift.features import fwi, weather
from firesift.flows.alerting.failures import cause_of
from firesift.flows.alerting.messages import addresses
from firesift.flows.context.ndvi import catalogue
from firesift.flows.context.terrain import terrain_tiles
from firesift.flows.detections.regions import find_region
from firesift.flows.modelling.registry import load_model
from firesift.flows.orchestration.server import bypass_proxy
from firesift.storage.files import is_local, write_bytes
from firesift.storage.workspace import Workspace

_SILENCE_SECONDS = 10
# For all checks together. A name look-up or a trickling reply can outlast any time-out.
_PATIENCE_SECONDS = 30
# Farmland in Thessaly, and a week in which every source has data for it.
_EAST, _NORTH = 22.1, 39.5
_WEEK = datetime(2025, 8, 1, tzinfo=UTC), datetime(2025, 8, 8, tzinfo=UTC)
_EARTH_ENGINE_FIX = (
    "Check earth_engine_project and earth_engine_url. "
    "Set earth_engine_key_file, or run `earthengine authenticate`."
)


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    fix: str | None = None


@dataclass(frozen=True)
class _Check:
    """`probe` says what it found, or raises. `fix` is the advice for when it raises."""

    name: str
    probe: Callable[[], str]
    fix: str

    def run(self) -> Finding:
        try:
            return Finding(self.name, True, self.probe())
        except RefusedKeyError as error:  # its message names the setting
            return self.fault(error, "Correct the key, or unset it to use the keyless service.")
        except OverQuotaError as error:
            return self.fault(error, "Wait, or set weather_key to a commercial key.")
        except (FiresiftError, OSError) as error:
            return self.fault(error)
        except Exception as error:  # one surprise must not hide the other findings
            return self.fault(cause_of(error))

    def fault(self, cause: object, fix: str | None = None) -> Finding:
        return Finding(self.name, False, str(cause), fix or self.fix)


def examine(location: str | None) -> list[Finding]:
    try:
        settings = Workspace(location).settings
    except (FiresiftError, OSError) as error:
        return [Finding("settings", False, str(error), "Correct this, then run doctor again.")]
    bypass_proxy()  # as a night does
    brisk = {"attempts": 1, "timeout_seconds": min(settings.timeout_seconds, _SILENCE_SECONDS)}
    settings = settings.model_copy(update=brisk)
    checks = [*_own_checks(Workspace(location, settings)), *_service_checks(settings)]
    # Unlike an executor's, this pool's threads don't keep the process from ending.
    with ThreadPool(len(checks)) as pool:
        results = [pool.apply_async(check.run) for check in checks]
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for result in results:
            result.wait(max(deadline - time.monotonic(), 0))
    return [
        result.get() if result.ready() else check.fault("no answer in time")
        for check, result in zip(checks, results, strict=True)
    ]


def _own_checks(workspace: Workspace) -> Iterator[_Check]:
    settings = workspace.settings
    fix = "Make it writable, or give another with --workspace or FIRESIFT_WORKSPACE."
    yield _Check("workspace", partial(_workspace, workspace), fix)
    fix = "Restore models/ from a backup, or run `firesift models promote starter`."
    yield _Check("model", lambda: load_model(workspace).card.id, fix)
    for text in settings.region:
        fix = "Check the setting region and, for a country, natural_earth_url."
        yield _Check("region", partial(_region, workspace, text), fix)
    if sites := settings.known_sites:
        fix = "Mend the file, or check the setting known_sites."
        yield _Check("known sites", lambda: f"{len(read_known_sites(sites)):,} read", fix)
    if corrections := settings.corrections:
        fix = "Mend the file, or check the setting corrections."
        yield _Check("corrections", lambda: f"{len(read_corrections(corrections)):,} read", fix)
    if settings.alert_urls:
        fix = "Write each of alert_urls as Apprise documents it, with spaces between them."
        yield _Check("alerts", partial(_alerts, settings), fix)
    if settings.heartbeat:
        fix = "Set heartbeat to an address that starts with https:// or http://."
        yield _Check("heartbeat", partial(_heartbeat, settings.heartbeat.get_secret_value()), fix)


def _service_checks(settings: Settings) -> Iterator[_Check]:
    def reach(names: str) -> str:
        return f"Check the network, and {names}."

    names = "firms_url and firms_key" if settings.firms_key else "firms_url and firms_feed"
    yield _Check("FIRMS", partial(_firms, settings), reach(names))
    # With a key, only a region that is a country needs them, and its own check covers that.
    if not (settings.firms_key and settings.region):
        yield _Check("country outlines", partial(_outlines, settings), reach("natural_earth_url"))
    variables = fwi.HOURLY if settings.danger else weather.HOURLY
    if "weather" in settings.context or settings.danger:
        # Far enough back for the reanalysis, which is all that a server of one's own may hold.
        probe = partial(_weather, settings, settings.weather_url, variables, -10)
        yield _Check("weather archive", probe, reach("weather_url"))
    if settings.danger:
        probe = partial(_weather, settings, settings.forecast_url, variables, 1)
        yield _Check("weather forecast", probe, reach("forecast_url"))
    if "terrain" in settings.context:
        fix = {
            "stac": reach("nasadem_url, planetary_token_url and glo30_url"),
            "earth-engine": _EARTH_ENGINE_FIX,
        }.get(settings.terrain_source, "Check terrain_source, and the tiles in that folder.")
        yield _Check("terrain", partial(_terrain, settings), fix)
    if "ndvi" in settings.context:
        by_stac = settings.ndvi_source == "stac"
        fix = reach("stac_url and stac_collection") if by_stac else _EARTH_ENGINE_FIX
        yield _Check("Sentinel-2", partial(_sentinel2, settings), fix)
    if address := os.environ.get("PREFECT_API_URL"):
        fix = (
            "Start the server, or check PREFECT_API_URL (its path starts with /api) "
            "and PREFECT_API_KEY or PREFECT_API_AUTH_STRING."
        )
        yield _Check("Prefect", partial(_prefect, settings, address), fix)


def _workspace(workspace: Workspace) -> str:
    workspace.refuse_mixing()
    folder = workspace.root
    if is_local(folder):  # try the nearest folder there is, so as not to make one
        folder = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    write_bytes(trial := folder / f".{uuid.uuid4().hex}.tmp", b"firesift")
    trial.unlink()
    return f"{workspace.root} can be {'written' if workspace.exists() else 'made'}"


def _region(workspace: Workspace, text: str) -> str:
    # Finding a country keeps the outlines, which would make the workspace.
    with tempfile.TemporaryDirectory() as scratch:
        keeper = workspace if workspace.exists() else Workspace(scratch, workspace.settings)
        return find_region(keeper, text).name


def _alerts(settings: Settings) -> str:
    listed = addresses(settings)
    if bad := [str(n) for n, each in enumerate(listed, start=1) if not notify.is_address(each)]:
        raise InputError(f"Apprise can't use address {' or '.join(bad)} of alert_urls")
    return f"{len(listed)} well formed; nothing was sent"


def _heartbeat(address: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return "well formed; it was not called"
    raise InputError("it is no web address")


def _firms(settings: Settings) -> str:
    firms = Firms(settings, wait_for_quota=False)
    if settings.firms_key:
        newest = max(days.last for days in firms.availability().values())
        return f"the key works, and there is data to {newest}"
    firms.probe_keyless()
    return f"no key: the {settings.firms_feed} feed and the yearly archives answer"


def _outlines(settings: Settings) -> str:
    countries.probe_outlines(settings)
    return "Natural Earth answers"


def _weather(settings: Settings, url: str, variables: tuple[str, ...], days_ahead: int) -> str:
    day = datetime.now(UTC).date() + timedelta(days=days_ahead)
    place = Place(_EAST, _NORTH, DayRange(day, day))
    (hours,) = OpenMeteo(settings, url).hourly([place], variables, book=lambda _: None)
    if lacking := [name for name in variables if np.isnan(hours[name]).all()]:
        raise ServiceError(f"Open-Meteo has no {', '.join(lacking)} for {day}")
    return f"Open-Meteo has {day}"


def _read_pixel(source: RasterSource) -> None:
    if isinstance(source, RemoteRaster):
        source = replace(source, may_download_whole=False)
    source.use(lambda raster: raster.read(0, 1, 0, 1))


def _terrain(settings: Settings) -> str:
    tiles = list(terrain_tiles(settings)(int(_EAST), int(_NORTH)))
    for _, source in tiles:
        _read_pixel(source)
    if settings.terrain_source in ("stac", "earth-engine"):
        return f"read {' and '.join(name for name, _ in tiles)} by {settings.terrain_source}"
    return f"{settings.terrain_source} holds tiles"


def _sentinel2(settings: Settings) -> str:
    box = Box(_EAST, _NORTH, _EAST + 0.01, _NORTH + 0.01)
    if not (scenes := catalogue(settings)(box, *_WEEK)):
        raise ServiceError("the catalogue lists no scene for a place and week that have some")
    _read_pixel(scenes[0].bands["scl"])
    return f"found and read a scene by {settings.ndvi_source}"


def _prefect(settings: Settings, address: str) -> str:
    """Prefect's own client takes seconds to load, and writes to its home folder."""
    variable = os.environ.get
    request: dict[str, Any] = {"verify": variable("PREFECT_API_SSL_CERT_FILE") or True}
    if variable("PREFECT_API_TLS_INSECURE_SKIP_VERIFY", "").lower() in ("1", "true"):
        request["verify"] = False
    if password := variable("PREFECT_API_AUTH_STRING"):
        request["auth"] = tuple(password.encode().partition(b":")[::2])
    elif key := variable("PREFECT_API_KEY"):
        request["headers"] = {"Authorization": f"Bearer {key}"}

    def check(reply: Reply) -> None:
        # The server answers with its web page at any path outside the API.
        if reply.status != 200 or reply.content.lstrip().startswith(b"<"):
            raise ServiceError(f"{reply.what}: HTTP {reply.status}, and no greeting from its API")

    # Unlike `health`, this needs the password.
    Http(settings).fetch("Prefect", f"{address.rstrip('/')}/hello", check, **request)
    return "the server answers"
