"""Time a repeated `nightly` with no Prefect server, beside the last release's."""

import statistics
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from released import CHECKOUT, command_of, unpack_release
from timing import measure, real_data

from firesift.connectors.firms.files import read_download
from firesift.demo.firms import FirmsStandIn

NIGHT = datetime(2026, 8, 3, 4, tzinfo=UTC)
REPEATS = 3

if __name__ == "__main__":
    rows = read_download(real_data() / "firms/nrt/aegean_2025-08_2026-08.csv").detections
    with tempfile.TemporaryDirectory() as folder, FirmsStandIn(rows, NIGHT) as firms:
        settings = firms.settings(with_key=True) | {"context": "none", "offline": "true"}
        commands = {}
        for name, code in (("released", unpack_release(Path(folder, "code"))), ("now", CHECKOUT)):
            commands[name] = command_of(code, settings, Path(folder))
            commands[name] += ["nightly", "--region", "19,34,29,42", "--as-of", NIGHT.isoformat()]
            commands[name] += ["--workspace", f"{folder}/{name}"]
            print(f"First night, {name}: {measure(*commands[name])}")
        seconds = {name: [] for name in commands}
        for _ in range(REPEATS):
            for name, command in commands.items():
                seconds[name].append(measure(*command).seconds)
        released, now = (statistics.median(each) for each in seconds.values())
        print(f"Repeated: {now:.1f} s against {released:.1f} s, a ratio of {now / released:.2f}")
