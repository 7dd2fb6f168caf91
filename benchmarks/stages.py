"""Each stage on a real country's year, and on ten copies of it side by side."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import FIRESIFT, measure, real_data, use_settings

from firesift.demo.weather import WeatherStandIn

HISTORY = """
import sys
from firesift.features.inputs import model_inputs
from firesift.flows.context.sources import context_inputs
from firesift.core.coverage import ALL_DAYS
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace
store = DetectionStore(Workspace(sys.argv[-1]))
model_inputs(rows := store.read(), rows, store.coverage.read(ALL_DAYS), context_inputs())
"""
YEAR = "--from", "2021-01-01", "--to", "2021-12-31"


def costs(rows, work):
    rows.to_csv(work / "rows.csv", index=False)
    stages = {
        "ingest": (FIRESIFT, "ingest", work / "rows.csv"),
        "history": (sys.executable, "-c", HISTORY),
        "score": (FIRESIFT, "score", *YEAR, "--out", work / "scored.geojson"),
        "events": (FIRESIFT, "score", *YEAR, "--layer", "events", "--out", work / "events.geojson"),
        "map": (FIRESIFT, "map", *YEAR, "--out", work / "map.html"),
        "train": (FIRESIFT, "train"),
        "backfill": (FIRESIFT, "backfill", "--only", "weather"),
    }
    return {name: measure(*words, "--workspace", work / "w") for name, words in stages.items()}


if __name__ == "__main__":
    year = pd.read_csv(real_data() / "firms/labelled/viirs-snpp_2021_Chile.csv")
    copies = pd.concat(year.assign(longitude=(year["longitude"] + n).round(5)) for n in range(10))
    with WeatherStandIn() as weather, tempfile.TemporaryDirectory() as folder:
        use_settings(weather.settings())
        usual, large = (costs(rows, Path(tempfile.mkdtemp(dir=folder))) for rows in (year, copies))
    print(f"{len(year):,} rows, then {len(copies):,}")
    for name, one in usual.items():
        ten = large[name]
        ratios = ten.seconds / one.seconds, ten.mebibytes / one.mebibytes
        print(f"{name}: {one}, then {ten}. Time × {ratios[0]:.1f}, memory × {ratios[1]:.1f}")
