"""The dataset with a row for each fire: its course, and the context of its detections."""

import numpy as np
import pandas as pd

from firesift.core import context, schema
from firesift.core.columns.dataset import EVENT_DATASET
from firesift.features.land_cover import SHARES
from firesift.features.weather import cells_and_days

_DURING = {
    "temperature_max_during": ("temperature_2m_max", "max"),
    "temperature_mean_during": ("temperature_2m_mean", "mean"),
    "precipitation_during": ("precipitation_sum", "sum"),
    "wind_max_during": ("wind_speed_10m_max", "max"),
}
CONTEXT_COLUMNS = (*_DURING, *context.WEATHER_BEFORE, *context.TERRAIN, "ndvi_mean", *SHARES)
COURSE_COLUMNS = tuple(name for name in EVENT_DATASET if name not in _DURING)


def courses(fires: pd.DataFrame, overpasses: pd.DataFrame) -> pd.DataFrame:
    """`COURSE_COLUMNS`, on the fires' index. The overpasses are in order of time."""
    fire = pd.Index(fires["id"]).get_indexer(pd.Index(overpasses["event_id"]))
    power, by_fire = overpasses["frp"], overpasses.groupby(fire)
    seconds = by_fire["acquired_at"].diff().dt.total_seconds()
    megajoules = ((power + by_fire["frp"].shift()) / 2 * seconds).groupby(fire).sum(min_count=1)

    day = schema.days(overpasses) - schema.days(by_fire[["acquired_at"]].transform("min"))
    gain = by_fire["area_km2"].diff().fillna(overpasses["area_km2"]).clip(lower=0)
    lengths = pd.Series(day + 1).groupby(fire).max().reindex(range(len(fires)), fill_value=0)
    ends = np.asarray(lengths.cumsum(), np.int64)
    growth = np.bincount((ends - lengths.to_numpy())[fire] + day, gain).round(2)
    daily = [each.tolist() for each in np.split(growth, ends)[:-1]]
    hours = (fires["last_seen"] - fires["first_seen"]).dt.total_seconds() / 3600
    return pd.DataFrame(
        {
            "duration_hours": hours.round(2),
            "daily_growth_km2": pd.Series(daily, fires.index, object),
            "peak_growth_km2": np.array([max(each, default=np.nan) for each in daily]),
            "energy_gj": (megajoules / 1000).round(1).reindex(range(len(fires))).to_numpy(),
        },
        fires.index,
    )


def contexts(fires: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """`CONTEXT_COLUMNS`, on the fires' index, from their detections with their context."""
    fire = members["event_id"]
    by_fire = members.groupby(fire)
    # Later detections have the fire's own days before them, and their tiles may show its scar.
    first = members[members["acquired_at"] == by_fire["acquired_at"].transform("min")]
    at_start = first.groupby("event_id")[[*context.WEATHER_BEFORE, "ndvi_mean"]].mean()
    ground = by_fire[["elevation", "slope", *SHARES]].mean()
    angle = members["aspect"] * np.pi / 180
    east, north = (angle.apply(part).groupby(fire).mean() for part in (np.sin, np.cos))
    ground["aspect"] = np.degrees(np.arctan2(east, north)).round(3) % 360

    day = cells_and_days(members)["local_day"]
    days = members.groupby([fire, day])[list(context.WEATHER)].mean().groupby(level=0)
    during = {
        name: getattr(days[daily], how)(skipna=False) for name, (daily, how) in _DURING.items()
    }
    table = pd.concat([pd.DataFrame(during), at_start, ground], axis=1).round(3)
    return table.reindex(fires["id"])[list(CONTEXT_COLUMNS)].set_axis(fires.index)
