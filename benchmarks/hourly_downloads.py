"""Count what a day of keyless hourly pulls downloads, beside pulling the whole week each time.

The feeds hold the real Aegean rows. The server honours no conditional request, which is the worst
case.
"""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from timing import real_data, use_settings

from firesift.connectors.firms.files import read_download
from firesift.core.coverage import DayRange
from firesift.core.region import box_region
from firesift.demo.firms import FirmsStandIn
from firesift.flows.detections.pull import FirmsPull
from firesift.flows.tasks import Progress, Tasks
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace

START = datetime(2026, 7, 20, 4, tzinfo=UTC)
AEGEAN = box_region("19,34,29,42")


def pull(root: Path, firms: FirmsStandIn) -> tuple[int, set[str]]:
    """The bytes that a pull of the last week downloads, and the ids that are then stored."""
    workspace = Workspace(root)
    days = DayRange(firms.now.date() - timedelta(days=7), firms.now.date())
    firms.bytes_sent = 0
    FirmsPull(workspace, AEGEAN, days, firms.now, Progress(2)).run(Tasks())
    return firms.bytes_sent, set(DetectionStore(workspace).read(columns=["id"])["id"])


if __name__ == "__main__":
    rows = read_download(real_data() / "firms/nrt/aegean_2025-08_2026-08.csv").detections
    hourly = whole = missed = 0
    with tempfile.TemporaryDirectory() as folder, FirmsStandIn(rows, START) as firms:
        use_settings(firms.settings(with_key=False))
        pull(Path(folder, "kept"), firms)
        for hour in range(1, 25):
            firms.now = START + timedelta(hours=hour)
            ours, stored = pull(Path(folder, "kept"), firms)
            theirs, published = pull(Path(folder, f"empty-{hour}"), firms)
            hourly, whole, missed = hourly + ours, whole + theirs, missed + len(published - stored)
    print(f"{hourly:,} bytes against {whole:,}, a ratio of {hourly / whole:.2f}")
    print(f"Rows that were missing after a pull: {missed}")
