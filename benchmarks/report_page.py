"""The night's report with 40,000 fires, beside one with 40."""

import tempfile
import time
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import shapely

from firesift.core.fires import BURNING, FIRE_TYPES
from firesift.core.region import Region
from firesift.core.tables import as_table
from firesift.outputs.reports.situation import Situation
from firesift.storage.workspace import Workspace

NOW = datetime(2026, 8, 3, 4, tzinfo=UTC)
SAVANNA = Region("savanna", shapely.box(12, -18, 32, -4))


def seconds(workspace: Workspace, count: int) -> float:
    random = np.random.default_rng(0)
    east, north = random.uniform(12, 32, count), random.uniform(-18, -4, count)
    columns = {
        "id": [f"20260803-{number:08x}" for number in range(count)],
        **dict.fromkeys(("first_seen", "last_seen"), NOW),
        **dict.fromkeys(("area_km2", "growth_km2", "frp"), random.exponential(1, count)),
        **dict.fromkeys(("review", "agricultural"), random.random(count) < 0.3),
        "status": BURNING,
        "active": True,
        "detections": 1,
        "longitude": east,
        "latitude": north,
        "geometry": shapely.box(east, north, east + 0.01, north + 0.01),
    }
    fires = as_table(columns, FIRE_TYPES)
    rows = pd.DataFrame({"acquired_at": NOW, "class": "volcano", "review": fires["review"]})
    start = time.process_time()
    Situation(workspace, SAVANNA, NOW, fires, rows, None).page()
    return time.process_time() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        seconds(workspace, 40)  # a night has loaded the towns by then
        few, many = seconds(workspace, 40), seconds(workspace, 40_000)
    print(f"40 fires: {few:.2f} s. 40,000 fires: {many:.2f} s, {many / few:.1f} times as long")
