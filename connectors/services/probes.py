"""The smallest request that shows whether a service works."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from firesift.connectors.services.open_meteo import OpenMeteo, Place
from firesift.connectors.services.rasters import RasterSource, RemoteRaster
from firesift.core.coverage import DayRange
from firesift.core.errors import ServiceError
from firesift.core.health import PROBE_LATITUDE, PROBE_LONGITUDE
from firesift.core.settings import Settings

# Far enough back for the reanalysis, which is all that a server of one's own may hold.
ARCHIVE_DAYS_AHEAD = -10


def read_one_pixel(source: RasterSource) -> None:
    if isinstance(source, RemoteRaster):
        source = replace(source, may_download_whole=False)
    source.use(lambda raster: raster.read(0, 1, 0, 1))


def probe_weather(
    settings: Settings, url: str, variables: tuple[str, ...], days_ahead: int = ARCHIVE_DAYS_AHEAD
) -> str:
    day = datetime.now(UTC).date() + timedelta(days=days_ahead)
    place = Place(PROBE_LONGITUDE, PROBE_LATITUDE, DayRange(day, day))
    (hours,) = OpenMeteo(settings, url).hourly([place], variables, lambda _: None)
    lacking = [name for name in variables if np.isnan(hours[name]).all()]
    if lacking:
        raise ServiceError(f"Open-Meteo has no {', '.join(lacking)} for {day}")
    return f"Open-Meteo has {day}"
