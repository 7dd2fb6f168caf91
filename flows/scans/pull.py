"""Fetch a region's new scans within a deadline, and raise fires from them."""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

import pandas as pd

from firesift.connectors.scan_sources import FIRMS, ScanSource, shares_of
from firesift.connectors.services.background import in_background
from firesift.connectors.services.deadlines import seconds_left
from firesift.core.errors import ServiceError
from firesift.core.region import Box, Region
from firesift.core.settings import Settings
from firesift.flows.scans.raising import add_scans
from firesift.storage.publication import RegionState
from firesift.storage.scans import ScanStore
from firesift.storage.workspace import Workspace

_SECONDS, _SILENCE_SECONDS = 30, 12
_FIRST_SOURCES_SHARE = 0.6
# After a longer stop, the polar satellites have more to say than the scans that were missed.
_CATCHES_UP = timedelta(hours=2)


def pull_scans(workspace: Workspace, region: Region, now: datetime) -> list[str]:
    """Gives what failed, which `status` shows until a later pull succeeds."""
    settings, state = (
        workspace.settings.impatient(_SILENCE_SECONDS),
        RegionState(workspace, region.name),
    )
    earlier, deadline, fetching = state.read("scans"), time.time() + _SECONDS, {}
    read_until = dict(earlier.get("read_until", {}))
    for source, box in shares_of(region, settings):
        share = f"{source.name} {box.west:g},{box.south:g},{box.east:g},{box.north:g}"
        since = datetime.fromisoformat(read_until[share]) if share in read_until else None
        if since is None or not now - _CATCHES_UP < since <= now:
            since = now - _CATCHES_UP
        fetching[share] = in_background(partial(_fetch, settings, source, box, since, now))
    parts, failures = [], []
    for share, each in fetching.items():
        try:
            pixels, until, failure = each.result(seconds_left(deadline))
        except (ServiceError, TimeoutError) as error:
            failures.append(str(error) or f"{share.split()[0]}: no answer in time")
            continue
        parts.append(pixels)
        failures += filter(None, [failure])
        if not failure:
            read_until[share] = until.isoformat()
    if any(map(len, parts)):
        with workspace.lock("scans"):
            add_scans(ScanStore(workspace), pd.concat(parts))
    if fetching or earlier:
        kept = {share: read_until[share] for share in fetching if share in read_until}
        state.write("scans", {"read_until": kept, "failures": failures})
    return failures


def _fetch(
    settings: Settings, source: ScanSource, box: Box, since: datetime, now: datetime
) -> tuple[pd.DataFrame, datetime, str | None]:
    """With the source's failure, if FIRMS has stood in for it."""
    has_stand_in = (
        source is not FIRMS and settings.geostationary == "auto" and FIRMS.is_usable(settings)
    )
    asking = in_background(partial(source.fetch, settings, box, since, now))
    try:
        return *asking.result(_SECONDS * _FIRST_SOURCES_SHARE if has_stand_in else None), None
    except (ServiceError, TimeoutError) as error:
        failure = ServiceError(str(error) or f"{source.name}: no answer in time")
    if has_stand_in:
        with suppress(ServiceError):
            return *FIRMS.fetch(settings, box, since, now), f"{failure}. FIRMS stands in for it"
    raise failure
