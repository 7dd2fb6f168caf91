"""The CPU that an hourly `nightly` takes in a busy region, beside the last release's.

The region has a real day's 26,000 savanna detections, moved a little each day for three weeks.
"""

import resource
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from released import CHECKOUT, command_of, unpack_release
from timing import measure, real_data

from firesift.connectors.firms.files import read_download
from firesift.core import schema
from firesift.demo.firms import FirmsStandIn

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


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measure(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    rows = busy_weeks()
    hours = {"first run": 11, "a new overpass": 12, "nothing new": 13}
    with tempfile.TemporaryDirectory() as folder, FirmsStandIn(rows, LAST_DAY) as firms:
        own = {"context": "none", "offline": "true", "history_days": str(DAYS)}
        settings = firms.settings(with_key=True) | own
        versions = {"released": unpack_release(Path(folder, "code")), "now": CHECKOUT}
        for case, hour in hours.items():
            now = LAST_DAY + timedelta(hours=hour)
            if case != "nothing new":
                firms.now = now
            arrived = (
                rows["acquired_at"].between(now - timedelta(hours=1), firms.now, "right").sum()
            )
            seconds = {}
            for name, code in versions.items():
                command = command_of(code, settings, Path(folder))
                command += ["nightly", f"--region={REGION}", "--as-of", now.isoformat()]
                seconds[name] = cpu_seconds([*command, "--workspace", f"{folder}/{name}"])
            ours, theirs = seconds["now"], seconds["released"]
            print(f"{case}, {arrived:,} rows: {ours:.1f} s against {theirs:.1f} s", end="")
            print(f", a ratio of {ours / theirs:.2f}", flush=True)
