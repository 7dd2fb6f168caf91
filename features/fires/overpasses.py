"""Each fire at each overpass: its power, its perimeter so far, and its front."""

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.cells import Floats, Ints
from firesift.core.fires import STORED_OVERPASS_TYPES
from firesift.core.sensors import pass_numbers
from firesift.core.tables import as_table
from firesift.features.fires.shapes import (
    Origins,
    Shapes,
    footprints,
    joined,
    on_the_map,
    perimeters,
)

# Overpasses. Until it is WKB, each perimeter takes some kilobytes.
_DRAWN_AT_A_TIME = 4000


class FirePixels:
    """The members of whole fires, in order of fire and overpass. There is at least one."""

    def __init__(self, members: pd.DataFrame) -> None:
        members = members.assign(fire=pd.factorize(members["event_id"])[0]).reset_index(drop=True)
        by_overpass = members.groupby(pass_numbers(members, place="fire"))
        start = by_overpass["acquired_at"].transform("min").to_numpy("datetime64[m]")
        keys = members["satellite"].cat.codes.to_numpy(), start, members["fire"].to_numpy()
        order = np.lexsort((*schema.coordinates(members), *keys))
        self.rows = members.iloc[order].reset_index(drop=True)
        # By pixel: the number of its fire and of its overpass, both from 0 and in order.
        self.fire: Ints = self.rows["fire"].to_numpy()
        self.overpass: Ints = pd.factorize(by_overpass.ngroup().to_numpy()[order])[0]
        self.first_of_fire = _starts(self.fire)
        self.first_of_overpass = _starts(self.overpass)
        self.origins = Origins(*schema.coordinates(self.rows))[self.first_of_fire[self.fire]]
        self.east, self.north = self.origins.to_km(*schema.coordinates(self.rows))

    def centres(self, group: Ints) -> dict[str, object]:
        """The mean `longitude` and `latitude` of each fire, or of each overpass."""
        sizes = np.bincount(group)
        east, north = (np.bincount(group, km) / sizes for km in (self.east, self.north))
        longitude, latitude = self.origins[_starts(group)].to_degrees(east, north)
        return {
            "longitude": ((longitude + 180) % 360 - 180).round(5),
            "latitude": latitude.round(5),
        }


def describe_overpasses(pixels: FirePixels, known: pd.DataFrame) -> pd.DataFrame:
    """In the order of `pixels`. A perimeter that `known` has of the same pixels is reused."""
    rows, first = pixels.rows, pixels.first_of_overpass
    by_overpass = rows.groupby(pixels.overpass)
    footprint = rows[["longitude", "latitude", "scan", "track"]]
    hashes = np.add.reduceat(pd.util.hash_pandas_object(footprint, index=False).to_numpy(), first)
    fire = pixels.fire[first]
    table = pd.DataFrame(
        {
            "event_id": rows["event_id"].array[first],
            "acquired_at": by_overpass["acquired_at"].max(),
            "satellite": rows["satellite"].iloc[first].astype("str").array,
            "detections": by_overpass.size(),
            "frp": by_overpass["frp"].sum().round(1),
            "pixels": pd.Series(hashes).groupby(fire).cumsum(),
            **pixels.centres(pixels.overpass),
        }
    )
    codes, times = pd.factorize(table["acquired_at"])
    stamps = pd.Series(pd.DatetimeIndex(times).strftime("-%Y%m%d%H%M-")[codes], dtype="str")
    table["id"] = table["event_id"] + stamps + table["satellite"]

    drawn = known.drop_duplicates("pixels").set_index("pixels")[["area_km2", "geometry"]]
    table = table.join(drawn, on="pixels")
    to_draw = np.flatnonzero(table["area_km2"].isna().groupby(fire).cummax())
    batch = np.searchsorted(fire[to_draw], fire[to_draw]) // _DRAWN_AT_A_TIME
    areas, shapes = np.array(table["area_km2"], np.float64), np.array(table["geometry"], object)
    for each in np.unique(batch):
        chosen = to_draw[batch == each]
        areas[chosen], shapes[chosen] = _drawn(pixels, chosen)
    return as_table(table.assign(area_km2=areas, geometry=shapes), STORED_OVERPASS_TYPES)


def _drawn(pixels: FirePixels, overpasses: Ints) -> tuple[Floats, Shapes]:
    """The area and the perimeter, as WKB, at each of some fires' last overpasses."""
    first = pixels.first_of_overpass[overpasses]
    fire = pixels.fire[first]
    # A fire's first stage is all that it had burnt by the first overpass to be drawn.
    chosen = np.isin(pixels.fire, fire)
    stage = np.searchsorted(overpasses, pixels.overpass[chosen])
    rank = np.arange(len(fire)) - np.searchsorted(fire, fire)
    shapes = perimeters(pixels.rows[chosen], pixels.origins[chosen], stage, rank)
    return shapely.area(shapes).round(2), shapely.to_wkb(on_the_map(shapes, pixels.origins[first]))


def with_fronts(overpasses: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """Add `front`: the footprints of each overpass's own pixels."""
    if members.empty:
        return overpasses.assign(front=None)
    pixels = FirePixels(members)
    shapes = joined(footprints(pixels.rows, pixels.origins), pixels.overpass)
    fronts = pixels.rows.groupby(pixels.overpass).agg(
        {"event_id": "first", "satellite": "first", "acquired_at": "max"}
    )
    fronts["front"] = on_the_map(shapes, pixels.origins[pixels.first_of_overpass])
    return overpasses.merge(fronts.astype({"satellite": "str"}), how="left")


def _starts(numbers: Ints) -> Ints:
    return np.flatnonzero(np.diff(numbers, prepend=-1))
