"""The CPU that updating the season's GeoPackage takes, beside writing all its rows anew.

The region is that of `hourly.py`, with four days of detections.
"""

import os
import tempfile
import time
from datetime import datetime, timedelta

from hourly import LAST_DAY, REGION, busy_weeks

from firesift.demo.firms import FirmsStandIn
from firesift.flows.night import alert_and_publish
from firesift.flows.tasks import Tasks
from firesift.outputs.gis.season import update_season
from firesift.storage.season_files import SeasonFiles
from firesift.storage.workspace import Workspace


def cpu_seconds(workspace: Workspace, now: datetime) -> float:
    start = time.process_time()
    update_season(workspace, now)
    return time.process_time() - start


if __name__ == "__main__":
    rows = busy_weeks()
    rows = rows[rows["acquired_at"] >= LAST_DAY - timedelta(days=3)]
    with tempfile.TemporaryDirectory() as folder, FirmsStandIn(rows, LAST_DAY) as firms:
        own = {"context": "none", "offline": "true", "history_days": "0", "lists": folder}
        for name, value in (firms.settings(with_key=True) | own).items():
            os.environ[f"FIRESIFT_{name.upper()}"] = value
        workspace, seconds = Workspace(f"{folder}/workspace"), {}
        for case, hour in {"all rows": 11, "a new overpass": 12}.items():
            firms.now = LAST_DAY + timedelta(hours=hour)
            night = alert_and_publish(workspace, REGION, firms.now, Tasks())
            seconds[f"{case}, {night.new_detections:,} detections"] = cpu_seconds(
                workspace, firms.now
            )
        seconds["nothing new"] = cpu_seconds(workspace, firms.now)
        whole = next(iter(seconds.values()))
        for case, each in seconds.items():
            print(f"{case}: {each:.2f} s, a ratio of {each / whole:.3f}")
        print(f"The file has {SeasonFiles(workspace).geopackage.stat().st_size / 1e6:.0f} MB")
