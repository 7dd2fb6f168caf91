"""The Aegean year's fires against the Greek Fire Service's incidents, which are for testing only.

A fire matches an incident if it has a detection within 3 km of where that began, from an hour
before its start to a day after its end (at most three days). Of several, the largest counts.
The baseline is FIRMS alone: any detection there and then, and 14 ha for each within 10 km.
"""

import tempfile

import numpy as np
import pandas as pd
from timing import real_data

from firesift.core import schema
from firesift.features.points import pairs_within
from firesift.fires.record import FireRecord
from firesift.flows.detections.ingest import read_files
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import score
from firesift.storage.workspace import Workspace

HOUR = pd.Timedelta(hours=1)
PIXEL_HECTARES = 14
SIZES = {"under 1 ha": 0, "1 to 10 ha": 1, "10 to 50 ha": 10, "50 to 300 ha": 50, "larger": 300}


def incidents_during(rows: pd.DataFrame, files: str) -> pd.DataFrame:
    table = pd.concat(map(pd.read_csv, sorted(real_data().glob(files))), ignore_index=True)
    for edge in ("start", "end"):
        text = table[f"{edge}_date"] + " " + table[f"{edge}_time_local"]
        local = pd.to_datetime(text, errors="coerce")
        table[edge] = local.dt.tz_localize("Europe/Athens", "NaT", "NaT").dt.tz_convert("UTC")
    table["until"] = table["end"].fillna(table["start"]) + 24 * HOUR
    table["until"] = table["until"].clip(upper=table["start"] + 72 * HOUR)
    return table[table["start"] >= rows["acquired_at"].min()].reset_index(drop=True)


def seen_within(km: float, incidents: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    pairs = pairs_within(km, schema.coordinates(incidents), schema.coordinates(rows))
    seen = rows.iloc[pairs.point].set_axis(pairs.row).join(incidents[["start", "until"]])
    seen["hours"] = (seen["acquired_at"] - seen["start"]) / HOUR
    return seen[(seen["hours"] >= -1) & (seen["acquired_at"] <= seen["until"])]


def report(name: str, incidents: pd.DataFrame, hours: pd.Series, hectares: pd.Series) -> None:
    size = pd.cut(incidents["burnt_ha"], [*SIZES.values(), np.inf], right=False, labels=list(SIZES))
    found = incidents.assign(hours=hours, ratio=hectares / incidents["burnt_ha"])
    found["ratio"] = found["ratio"].where(found["hours"].notna() & (found["burnt_ha"] >= 1))
    found["factor"] = np.maximum(found["ratio"], 1 / found["ratio"])
    table = found.groupby(size).agg(
        incidents=("hours", "size"),
        found=("hours", "count"),
        median_hours=("hours", "median"),
        median_area_ratio=("ratio", "median"),
        median_factor_off=("factor", "median"),
    )
    print(name, table.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    read = read_files([real_data() / "firms/nrt/aegean_2025-08_2026-08.csv"])
    rows = read.rows[read.rows["acquired_at"].dt.year == 2025]
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        scored = score(workspace, rows, load_model(workspace), read.coverage)
        record = FireRecord(workspace, is_draft=True)
        record.add(scored)
        area = record.fires(rows["acquired_at"].max()).set_index("id")["area_km2"]
        scored["hectares"] = 100 * record.event_ids(scored).map(area)
    incidents = incidents_during(rows, "truth/greece_incidents_2025.csv")
    ours = seen_within(3, incidents, scored.dropna(subset="hectares")).groupby(level=0)
    report("firesift", incidents, ours["hours"].min(), ours["hectares"].max())
    hours = seen_within(3, incidents, rows).groupby(level=0)["hours"].min()
    pixels = seen_within(10, incidents, rows).groupby(level=0).size()
    report("FIRMS alone", incidents, hours, PIXEL_HECTARES * pixels)
