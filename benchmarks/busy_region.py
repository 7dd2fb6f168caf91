"""A real day's 26,000 savanna detections, moved a little each day for three weeks."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from timing import real_data

from firesift.connectors.firms.files import read_download
from firesift.core import schema

REGION = "-18,-35,52,38"
DAYS = 21
DETECTIONS_A_DAY = 26_000
LAST_DAY = datetime(2026, 8, 21, tzinfo=UTC)


def busy_weeks() -> pd.DataFrame:
    files = sorted(real_data().glob("firms/nrt/*_Global_*"))
    day = pd.concat(read_download(path).detections for path in files)
    west, south, east, north = map(float, REGION.split(","))
    day = day[
        day["longitude"].between(west + 1, east - 1) & day["latitude"].between(south + 1, north - 1)
    ]
    day = day.sort_values("latitude").iloc[:DETECTIONS_A_DAY]
    clock = day["acquired_at"] - day["acquired_at"].dt.floor("D")
    random = np.random.default_rng(0)
    days = []
    for age in range(DAYS):
        east, north = random.uniform(-0.5, 0.5, 2).round(5)
        moved = day.assign(
            longitude=day["longitude"] + east,
            latitude=day["latitude"] + north,
            acquired_at=LAST_DAY - timedelta(days=age) + clock,
        )
        days.append(moved)
    rows = pd.concat(days, ignore_index=True)
    return rows.assign(id=schema.detection_ids(rows)).astype(schema.DTYPES)
