"""What one recipient gets from the first run on a real day of 26,000 savanna detections."""

import tempfile
from datetime import timedelta
from pathlib import Path

from hourly import LAST_DAY, REGION, busy_weeks
from season import replay

from firesift.core.region import box_region
from firesift.demo.firms import FirmsStandIn
from firesift.fires.record import FireRecord
from firesift.storage.workspace import Workspace


def main(root: Path) -> None:
    rows, now = busy_weeks(), LAST_DAY + timedelta(hours=28)
    rows = rows[rows["acquired_at"] >= LAST_DAY]
    with FirmsStandIn(rows, now) as firms:
        messages = replay(root, firms, [now], box_region(REGION))["text"]

    workspace = Workspace(root)
    text, titles = "\n".join(messages), "\n".join(messages.str.partition("\n")[0])
    fires = FireRecord(workspace).fires(now).sort_values("area_km2", ascending=False)
    settings = workspace.settings
    large = fires[
        (fires["area_km2"] >= settings.alert_area_km2)
        | (fires["peak_frp"] >= settings.alert_megawatts)
        | (fires["growth_km2"] >= settings.alert_growth_km2)
    ]
    ranks = [rank for rank, name in enumerate(fires["id"], start=1) if name in titles]
    print(f"{len(rows):,} detections, {len(fires):,} fires, {len(messages)} messages")
    print(f"Large fires: {len(large)}, of which named: {sum(name in text for name in large['id'])}")
    print(f"Ranks by area of the fires with a message of their own: {ranks}")
    print(f"The longest message has {messages.str.len().max():,} characters")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
