"""Ingest ten million detections from one file, then time a night on top of them and on nothing.

They are the real global day on 109 dates. A tenth of its places stay put, as plants do, and the
rest move each day. Two other pasts are only scored on: a labelled tenth of the day on each of 1,090
dates, and every place hot on all 109.
Usage: ten_million.py FOLDER, which needs 10 GB.
"""

import os
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from timing import FIRESIFT, global_day, measure, median_cost, use_settings

from firesift.connectors.firms.files import read_download
from firesift.demo.firms import FirmsStandIn

NIGHT = datetime(2023, 11, 28, 23, 59, tzinfo=UTC)
REGIONS = {"Greece": "19,34,29,42", "India": "68,6,98,36"}
REPEATS = 9


def moved(day, date):
    stays = np.floor(day["latitude"] * 10) % 10 == 0
    east, north = np.random.default_rng(date.toordinal()).uniform(-0.5, 0.5, (2, 1))
    return day.assign(
        longitude=day["longitude"] + np.where(stays, 0, east),
        latitude=day["latitude"] + np.where(stays, 0, north),
    )


def scattered(day, date):
    """By about 200 m, as the pixels of one plant are from night to night."""
    east, north = np.random.default_rng(date.toordinal()).normal(0, 0.002, (2, len(day)))
    return day.assign(longitude=day["longitude"] + east, latitude=day["latitude"] + north)


def labelled_tenth(day, date):
    rows = day.sample(frac=0.1, random_state=date.toordinal())
    is_plant = np.floor(rows["latitude"] * 10) % 10 == 0
    return scattered(moved(rows, date), date).assign(type=np.where(is_plant, 2, 0), version="2")


# Each past's number of dates, how its rows are placed, and the day that is scored on top of it.
PASTS = {
    "moving": (109, moved, "moved-night.csv"),
    "years": (1090, labelled_tenth, "moved-night.csv"),
    "all-hot": (109, scattered, "scattered-night.csv"),
}


def write_days(path, dates, placed=moved):
    if path.exists():
        return
    day = global_day()
    with path.open("w") as file:
        for date in dates:
            rows = placed(day, date).assign(acq_date=f"{date:%Y-%m-%d}")
            rows["longitude"] = rows["longitude"].clip(-180, 180)
            rows.round(5).to_csv(file, index=False, header=date == dates[0])


def on_top_of(stored, work, *command):
    """The cost of a command in a copy of a workspace, or with None in an empty one."""
    shutil.rmtree(work / "w", ignore_errors=True)
    if stored:  # files are replaced and never changed, so links will do
        shutil.copytree(stored, work / "w", copy_function=os.link)
    (work / "out.geojson").unlink(missing_ok=True)
    return measure(*command, "--workspace", work / "w")


def compare_with_empty(name, work, *command):
    empty, full = (on_top_of(stored, work, *command) for stored in (None, work / "moving"))
    print(f"{name}: {empty} empty, {full} on top, {full.seconds / empty.seconds:.2f} times")


def compare_scoring(work, past, night):
    scoring = FIRESIFT, "score", night, "--out", work / "out.geojson"
    runs = [
        [on_top_of(stored, work, *scoring) for stored in (None, work / past)]
        for _ in range(REPEATS)
    ]
    empty, full = map(median_cost, zip(*runs, strict=True))
    ratio = full.seconds / empty.seconds
    print(f"Scoring on {past}: {full}, {ratio:.2f} times as long as on nothing", flush=True)


def check_against_full_history(work, night):
    """The last layer must equal one that is scored with no summaries."""
    shutil.rmtree(work / "w" / "summaries")
    full = work / "full.geojson"
    cost = measure(FIRESIFT, "score", night, "--out", full, "--workspace", work / "w")
    # The first line has the time of the run.
    if full.read_text().splitlines()[1:] != (work / "out.geojson").read_text().splitlines()[1:]:
        sys.exit("The answers from the full history differ.")
    print(f"The same answers from the full history: {cost}")


def score_on_each_past(work):
    use_settings({})
    for past, (days, placed, night) in PASTS.items():
        source = work / f"{past}.csv"
        write_days(source, pd.date_range(end=NIGHT, periods=days + 1)[:-1], placed)
        if not (work / past).exists():
            cost = measure(FIRESIFT, "ingest", source, "--workspace", work / past)
            print(f"Ingesting {past}: {cost}", flush=True)
        compare_scoring(work, past, work / night)
        if past == "moving":
            check_against_full_history(work, work / night)


def run_nights(work):
    with FirmsStandIn(read_download(work / "week.csv").detections, NIGHT) as firms:
        use_settings(firms.settings(with_key=True))
        compare_with_empty("Ingesting a day", work, FIRESIFT, "ingest", work / "moved-night.csv")
        for name, box in REGIONS.items():
            night = "nightly", "--region", box, "--as-of", NIGHT
            compare_with_empty(f"A night of {name}", work, FIRESIFT, *night)


if __name__ == "__main__":
    work = Path(sys.argv[1]).resolve()
    work.mkdir(exist_ok=True)
    week = pd.date_range(end=NIGHT, periods=8)
    write_days(work / "week.csv", week)
    write_days(work / "moved-night.csv", week[-1:])
    write_days(work / "scattered-night.csv", week[-1:], scattered)
    score_on_each_past(work)
    run_nights(work)
