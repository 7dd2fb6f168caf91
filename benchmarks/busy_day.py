"""What one recipient gets from the first run on a real day of 26,000 savanna detections."""

import tempfile
from datetime import timedelta
from pathlib import Path

from busy_region import LAST_DAY, REGION, busy_weeks
from season import replay

from firesift.core.region import box_region
from firesift.demo.firms import FirmsStandIn
from firesift.fires.facts.threat import Threats
from firesift.fires.record import FireRecord
from firesift.storage.workspace import Workspace


def main(root: Path) -> None:
    rows, now = busy_weeks(), LAST_DAY + timedelta(hours=28)
    rows = rows[rows["acquired_at"] >= LAST_DAY]
    with FirmsStandIn(rows, now) as firms:
        messages = replay(root, firms, [now], box_region(REGION))["text"]

    record = FireRecord(Workspace(root))
    fires, text = record.fires(now), "\n".join(messages)
    print(f"{len(rows):,} detections, {len(fires):,} fires, {len(messages)} messages")
    for severity, ids in fires["id"].groupby(Threats(record, fires).severity):
        print(f"{severity}: {len(ids):,}, of which named: {sum(name in text for name in ids)}")
    print(f"The longest message has {messages.str.len().max():,} characters")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
