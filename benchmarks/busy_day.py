"""What one recipient gets from the first run on a real day of 26,000 savanna detections."""

import tempfile
from datetime import timedelta
from pathlib import Path

from hourly import LAST_DAY, REGION, busy_weeks

from firesift.alerts.fires import announce
from firesift.core.coverage import DayRange, coverage_of_file
from firesift.core.region import box_region
from firesift.core.settings import Settings
from firesift.fires.record import FireRecord
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import score
from firesift.storage.outbox import Outbox
from firesift.storage.workspace import Workspace


def main(root: Path) -> None:
    rows = busy_weeks()
    rows = rows[rows["acquired_at"] >= LAST_DAY]
    settings, now = Settings(context="none"), LAST_DAY + timedelta(hours=28)
    workspace, region = Workspace(root, settings), box_region(REGION)
    scored = score(workspace, rows, load_model(workspace), coverage_of_file(rows))
    record = FireRecord(workspace)
    record.update(scored, region, DayRange(LAST_DAY.date(), now.date()), now)
    announce(workspace, region, record, scored, now, None, None, changed=True)

    messages = Outbox(workspace).pending()
    text = "\n".join(f"{each.title}\n{each.body}" for each in messages)
    titles = "\n".join(each.title for each in messages)
    fires = record.fires(now).sort_values("area_km2", ascending=False)
    large = fires[
        (fires["area_km2"] >= settings.alert_area_km2)
        | (fires["peak_frp"] >= settings.alert_megawatts)
        | (fires["growth_km2"] >= settings.alert_growth_km2)
    ]
    ranks = [rank for rank, name in enumerate(fires["id"], start=1) if name in titles]
    print(f"{len(rows):,} detections, {len(fires):,} fires, {len(messages)} messages")
    print(f"Large fires: {len(large)}, of which named: {sum(name in text for name in large['id'])}")
    print(f"Ranks by area of the fires with a message of their own: {ranks}")
    print(f"The longest message has {max(len(each.body) for each in messages):,} characters")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
