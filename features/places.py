"""Where a point is, in words: its nearest town, its province and country, and its time zone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from pyproj import Geod
from scipy.spatial import KDTree
from tzfpy import get_tz

from firesift.core.cells import Floats, in_space

# Time zones end at borders, except for these two, which also cover a neighbour or part of one.
_SECOND_COUNTRY = {"Asia/Bangkok": "VN", "Europe/Belgrade": "XK"}
# A town that is further away says little about the province.
_PROVINCE_KM = 100
_TOWNS_TO_SEARCH = 32


class Gazetteer:
    """Towns, with `name`, `province`, `country_code`, `population`, `longitude`, `latitude`."""

    def __init__(self, towns: pd.DataFrame, zone_countries: Mapping[str, str]) -> None:
        self._towns = towns
        self._zone_countries = dict(zone_countries)
        points = in_space(towns["longitude"].to_numpy(), towns["latitude"].to_numpy())
        self._tree = KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)

    def locate(self, longitude: Floats, latitude: Floats) -> pd.DataFrame:
        """One row a point. `town_bearing` is the direction from the town to the point."""
        points = in_space(longitude, latitude)
        town = self._towns.iloc[self._tree.query(points)[1]].reset_index(drop=True)
        bearing, _, metres = Geod(ellps="WGS84").inv(
            town["longitude"].to_numpy(), town["latitude"].to_numpy(), longitude, latitude
        )
        km = np.asarray(metres) / 1000
        zone = pd.Series(list(map(get_tz, longitude.tolist(), latitude.tolist())), dtype="str")
        country = zone.map(self._zone_countries).astype("str")
        is_shared = zone.map(_SECOND_COUNTRY).astype("str") == town["country_code"]
        country = country.mask(is_shared, town["country_code"])
        province = town["province"].where(km <= _PROVINCE_KM)
        abroad = (country != town["country_code"]).to_numpy()
        if abroad.any():
            province[abroad] = self._province(points[abroad], country[abroad].to_numpy(object))
        return pd.DataFrame(
            {
                "town": town["name"],
                "town_km": km,
                "town_bearing": np.asarray(bearing) % 360,
                "town_province": town["province"],
                "town_country_code": town["country_code"],
                "province": province,
                "country_code": country,
                "time_zone": zone.mask(zone == "", "UTC"),
            }
        )

    def _province(self, points: Floats, country: NDArray[np.object_]) -> NDArray[np.object_]:
        """The province of the nearest town in each point's own country, or null."""
        km, near = self._tree.query(points, _TOWNS_TO_SEARCH, distance_upper_bound=_PROVINCE_KM)
        is_found = np.isfinite(km)
        near = np.where(is_found, near, 0)
        codes, countries = self._towns["country_code"].factorize()
        own_code = pd.Index(countries).get_indexer(pd.Index(country))
        is_own = is_found & (codes[near] == own_code[:, None])
        nearest = near[np.arange(len(near)), is_own.argmax(axis=1)]
        return np.asarray(self._towns["province"].iloc[nearest].where(is_own.any(axis=1)), object)

    def towns_in(self, box: shapely.Geometry | tuple[float, float, float, float]) -> pd.DataFrame:
        """Largest first. A box whose west is above its east lies across the antimeridian."""
        west, south, east, north = shapely.bounds(box) if isinstance(box, shapely.Geometry) else box
        longitude = self._towns["longitude"]
        if west <= east:
            inside = longitude.between(west, east)
        else:
            inside = (longitude >= west) | (longitude <= east)
        towns = self._towns[inside & self._towns["latitude"].between(south, north)]
        towns = towns.sort_values("population", ascending=False, kind="stable", ignore_index=True)
        return towns.drop(columns="country_code")
