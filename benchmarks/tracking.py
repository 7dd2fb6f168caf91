"""The CPU that the record of fires takes: by the number of rows, and by the length of the record.

The rows are the busy region's of `hourly.py`, all taken as fires.
"""

import tempfile
import time
from datetime import datetime, timedelta

import pandas as pd
from hourly import LAST_DAY, REGION, busy_weeks

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.region import box_region
from firesift.fires.record import FireRecord
from firesift.storage.workspace import Workspace

AREA = box_region(REGION)
ANSWERS = {"class": "vegetation_fire", "usual": False, "p_fire": 0.99, "review": False}


def run_seconds(workspace: Workspace, rows: pd.DataFrame, now: datetime) -> float:
    """What a night asks of the record: take in the week, then give its fires and its rows' ids."""
    days = DayRange((now - timedelta(days=7)).date(), now.date())
    week = rows[(rows["acquired_at"].dt.date >= days.first) & (rows["acquired_at"] <= now)]
    start = time.process_time()
    record = FireRecord(workspace)
    record.update(week, AREA, days, now)
    record.event_ids(week)
    record.fires(now, AREA, days)
    return time.process_time() - start


def by_rows(rows: pd.DataFrame) -> None:
    ordered, seconds = rows.sort_values("latitude"), []
    with tempfile.TemporaryDirectory() as folder:
        for share in (0.1, 1):
            part = ordered.iloc[: int(len(rows) * share)]
            workspace = Workspace(f"{folder}/{share}")
            seconds.append(run_seconds(workspace, part, LAST_DAY + timedelta(hours=11)))
        print(f"A first run: {seconds[0]:.1f} s, and {seconds[1]:.1f} s for ten times the rows,")
        print(f"  a ratio of {seconds[1] / seconds[0]:.1f}")
        hour = run_seconds(workspace, rows, LAST_DAY + timedelta(hours=12))
        print(f"An hour later: {hour:.1f} s, {hour / seconds[1]:.2f} of the first run")


def by_length_of_record(rows: pd.DataFrame) -> None:
    rows = rows.sort_values("latitude").iloc[: len(rows) // 20]
    day = rows[rows["acquired_at"].dt.date == LAST_DAY.date()].iloc[:40]
    year = pd.concat(
        day.assign(acquired_at=day["acquired_at"] - timedelta(days=age), longitude=age / 20)
        for age in range(15, 365)
    ).reset_index(drop=True)
    seconds = {}
    for name, earlier in {"week": year[:0], "year": year}.items():
        with tempfile.TemporaryDirectory() as folder:
            workspace = Workspace(folder)
            FireRecord(workspace).add(earlier.assign(id=schema.detection_ids(earlier)))
            nights = [LAST_DAY - timedelta(days=age) for age in (3, 2, 1, 0)]
            seconds[name] = sum([run_seconds(workspace, rows, now) for now in nights][1:])
    print(f"With a year on record: {seconds['year'] / seconds['week']:.2f} of the cost with a week")


if __name__ == "__main__":
    scored = busy_weeks().assign(**ANSWERS)
    by_rows(scored)
    by_length_of_record(scored)
