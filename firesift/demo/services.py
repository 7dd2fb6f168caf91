"""All the stand-ins together, serving the simulated summer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import shapely

from firesift.demo import landscape, summer
from firesift.demo.firms import FirmsStandIn
from firesift.demo.geostationary import EumetviewStandIn, NoaaStandIn
from firesift.demo.lists import ListsStandIn
from firesift.demo.rasters import RasterStandIn
from firesift.demo.weather import WeatherStandIn

LABELS_UNTIL = summer.NIGHT.date() - timedelta(days=60)


@dataclass(frozen=True)
class Services:
    firms: FirmsStandIn
    weather: WeatherStandIn
    rasters: RasterStandIn
    lists: ListsStandIn
    eumetview: EumetviewStandIn
    noaa: NoaaStandIn

    def settings(self) -> dict[str, str]:
        return (
            self.firms.settings(with_key=True)
            | self.weather.settings()
            | self.rasters.settings()
            | self.lists.settings()
            | self.eumetview.settings()
            | self.noaa.settings()
        )


@contextmanager
def simulated_services() -> Iterator[Services]:
    with (
        FirmsStandIn(summer.simulate(), summer.NIGHT, LABELS_UNTIL) as firms,
        WeatherStandIn() as weather,
        RasterStandIn(landscape.files) as rasters,
        ListsStandIn() as lists,
        EumetviewStandIn() as eumetview,
        NoaaStandIn() as noaa,
    ):
        west, south, east, north = map(float, summer.REGION.split(","))
        firms.countries["Greece"] = shapely.box(west, south, east, north)
        firms.archive_years.append(summer.DAYS.first.year)
        landscape.list_scenes(rasters, summer.DAYS)
        yield Services(firms, weather, rasters, lists, eumetview, noaa)
