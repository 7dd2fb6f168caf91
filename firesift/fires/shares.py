"""Share each fire's areas among its pixels, so that they count where and when they burnt."""

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.cells import Grid
from firesift.core.ids import positions
from firesift.core.region import Region
from firesift.core.scars import RANGE_COLUMNS
from firesift.core.sensors import VIIRS
from firesift.fires.facts.burnt import MAPPED
from firesift.fires.facts.places import place_names
from firesift.fires.record import FireRecord
from firesift.storage.workspace import Workspace

AREAS = ("area_km2", *RANGE_COLUMNS, "mapped_km2")
BEYOND = "Beyond the region"
_GROUND = Grid(VIIRS.pixel_km)
# A pixel on ground that was hot before counts only on a day when no new ground was.
_SEEN_BEFORE = 0.001
# A country's outline is a kilometre or two off.
_SURELY_INSIDE_DEGREES = 0.03


def pixel_shares(record: FireRecord, fires: pd.DataFrame) -> pd.DataFrame:
    """Each pixel's `event_id`, `day`, place, `agricultural` and `AREAS`, in order of time.

    A day has the share by which the perimeter grew on it. `fires` have their burnt areas.
    """
    pixels = record.members(fires["id"].tolist()).sort_values(["acquired_at", "id"])
    pixels = pixels.assign(day=schema.days(pixels), cell=_GROUND.cells(*schema.coordinates(pixels)))
    weight = pd.Series(
        np.where(pixels.duplicated(["event_id", "cell"]), _SEEN_BEFORE, 1), pixels.index
    )
    weight /= weight.groupby([pixels["event_id"], pixels["day"]]).transform("sum")

    passes = record.figures_of_overpasses(fires)
    reached = passes.groupby(["event_id", schema.days(passes)])["area_km2"].max()
    reached = reached.groupby(level=0).cummax()
    gain = reached.groupby(level=0).diff().fillna(reached) / reached.groupby(level=0).transform(
        "max"
    )
    of_day = gain.reindex(pd.MultiIndex.from_frame(pixels[["event_id", "day"]])).fillna(0)

    mapped = fires["burnt_km2"].where(fires["burnt_source"] == MAPPED, 0)
    fire = fires.assign(mapped_km2=mapped).take(positions(pixels["event_id"], fires["id"]))
    fire = fire.set_axis(pixels.index)
    areas = fire[list(AREAS)].mul(weight * of_day.to_numpy(), axis=0)
    kept = pixels[["event_id", "day", "longitude", "latitude"]]
    return pd.concat([kept, fire["agricultural"], areas], axis=1).reset_index(drop=True)


def elsewhere(workspace: Workspace, region: Region | None, pixels: pd.DataFrame) -> pd.Series:
    """Null for a pixel in the region. Otherwise its country, or `BEYOND`."""
    names = pd.Series(index=pixels.index, dtype="str")
    if region is None:
        return names
    names[~region.holds(pixels)] = BEYOND
    if region.land is None:
        return names
    inner = shapely.buffer(region.land, -_SURELY_INSIDE_DEGREES, quad_segs=2)
    doubtful = pixels[~Region("", inner).holds(pixels)]
    # Its overseas parts are countries of their own to the gazetteer.
    parts = shapely.point_on_surface(shapely.get_parts(region.land if inner.is_empty else inner))
    points = pd.DataFrame(shapely.get_coordinates(parts), columns=["longitude", "latitude"])
    home = place_names(workspace, points)["country"].dropna()
    if len(doubtful) and len(home):
        country = place_names(workspace, doubtful)["country"].set_axis(doubtful.index).dropna()
        names[country.index] = country.mask(country.isin(home))
    return names
