"""Count what a day of keyless hourly pulls downloads, beside the last release.

The feeds hold the real Aegean rows. The server honours no conditional request, which is the worst
case. Each version pulls in a process of its own, which sets the stand-in's clock through a pipe.
"""

import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from released import CHECKOUT, unpack_release
from timing import real_data

from firesift.connectors.firms.files import read_download
from firesift.demo.firms import FirmsStandIn

START = datetime(2026, 7, 20, 4, tzinfo=UTC)
# Pulls the last eight days at each time that it reads, and prints how many rows are stored.
PULLER = """
import sys
from datetime import datetime, timedelta
from firesift.core.coverage import DayRange
from firesift.core.region import box_region
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace

if sys.argv[2] == "released":
    from firesift.flows.pull import FirmsPull
    from firesift.flows.tasks import Tasks
    from firesift.flows.tasks import Outcome as Progress
else:
    from firesift.flows.detections.pull import FirmsPull
    from firesift.flows.tasks import Progress, Tasks

workspace = Workspace(sys.argv[1])
for line in sys.stdin:
    now = datetime.fromisoformat(line.strip())
    days = DayRange(now.date() - timedelta(days=7), now.date())
    FirmsPull(workspace, box_region("19,34,29,42"), days, now, Progress(2)).run(Tasks())
    print(len(DetectionStore(workspace).read(columns=["id"])), flush=True)
"""


def day_of_pulls(code: Path, workspace: Path, firms: FirmsStandIn) -> tuple[int, list[int]]:
    """The bytes of the 24 pulls that follow a first one, and the rows stored after each."""
    variables = {name: text for name, text in os.environ.items() if "FIRESIFT_" not in name}
    variables |= {f"FIRESIFT_{name.upper()}": url for name, url in firms.settings(False).items()}
    with subprocess.Popen(
        [
            sys.executable,
            "-P",
            "-c",
            PULLER,
            str(workspace),
            "now" if code == CHECKOUT else "released",
        ],
        env=variables | {"PYTHONPATH": str(code)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as puller:
        stored = []
        for hour in range(25):
            firms.now = START + timedelta(hours=hour)
            print(firms.now.isoformat(), file=puller.stdin, flush=True)
            stored.append(int(puller.stdout.readline()))
            if hour == 0:
                firms.bytes_sent = 0
    return firms.bytes_sent, stored


if __name__ == "__main__":
    rows = read_download(real_data() / "firms/nrt/aegean_2025-08_2026-08.csv").detections
    with tempfile.TemporaryDirectory() as folder, FirmsStandIn(rows, START) as firms:
        release = unpack_release(Path(folder, "code"))
        released, rows_released = day_of_pulls(release, Path(folder, "released"), firms)
        now, rows_now = day_of_pulls(CHECKOUT, Path(folder, "now"), firms)
    print(f"{now:,} bytes against {released:,}, a ratio of {now / released:.2f}")
    print(f"The same number of rows after every pull: {rows_now == rows_released} ({rows_now[-1]})")
