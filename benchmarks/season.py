"""Replay the real Aegean year night by night, below Prefect, and count what it would have sent."""

import json
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import geopandas as gpd
import pandas as pd
from timing import real_data

from firesift.connectors.firms.files import read_download
from firesift.core.settings import Settings
from firesift.demo.firms import FirmsStandIn
from firesift.flows.night import run_night
from firesift.flows.orchestration.tasks import Tasks
from firesift.storage.workspace import Workspace


def replay(root: Path, rows: pd.DataFrame) -> pd.DataFrame:
    nights, now = [], datetime(2025, 8, 10, 4, tzinfo=UTC)
    with FirmsStandIn(rows, now) as firms:
        workspace = Workspace(root, Settings(**firms.settings(with_key=True), context="none"))
        while now <= rows["acquired_at"].max():
            firms.now, start = now, time.process_time()
            run_night(workspace, "19,34,29,42", now, Tasks())
            week = rows["acquired_at"].between(now - timedelta(days=8), now).sum()
            nights.append({"night": now, "seconds": time.process_time() - start, "week": week})
            now += timedelta(days=1)
    return pd.DataFrame(nights)


def report(root: Path, nights: pd.DataFrame, places: pd.DataFrame) -> None:
    sent = pd.DataFrame(json.loads(path.read_text()) for path in root.glob("alerts/sent/*"))
    kinds = sent["key"].str.split()
    alerted = sent.assign(kind=kinds.str[0], id=kinds.str[2:], night=sent["created"].str[:10])
    alerted = alerted.explode("id")
    events = pd.concat(
        gpd.read_file(path).assign(night=path.stem)
        for path in root.glob("layers/*/events/*.geojson")
    )
    print(alerted.groupby("kind").agg(messages=("key", "nunique"), events=("id", "nunique")))
    for place in places.itertuples():
        there = events.cx[place.west : place.east, place.south : place.north]
        first = place.first_day if place.kind == "wildfire" else "2025-09-09"
        there = there[there["night"].between(first, place.last_day)]
        about = alerted[alerted["id"].isin(there["id"]) & (alerted["night"] >= first)]
        nights_alerted = {kind: sorted(part["night"]) for kind, part in about.groupby("kind")}
        print(f"{place.name}: {there['id'].nunique()} events, {nights_alerted}")
    last = nights[-5:]
    # Compare with the five early nights whose week held about as many detections.
    candidates = nights[5:60]
    size_difference = (candidates["week"] - last["week"].median()).abs()
    early = candidates.iloc[size_difference.argsort()[:5]]
    ratio = statistics.median(last["seconds"]) / statistics.median(early["seconds"])
    print(f"The last nights cost {ratio:.2f} times as much as early ones of their size")


if __name__ == "__main__":
    folder = real_data() / "firms"
    known = pd.read_csv(folder / "known_places.csv").query("file.str.contains('aegean')")
    with tempfile.TemporaryDirectory() as temporary:
        timings = replay(Path(temporary), read_download(folder / known["file"].iloc[0]).detections)
        report(Path(temporary), timings, known)
