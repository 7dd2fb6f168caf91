"""A night as systemd would run it. systemd itself is not started."""

import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from firesift.demo.firms import FirmsStandIn
from firesift.demo.weather import WeatherStandIn
from tests.support import BIN, daily, detections, program

REPOSITORY = Path(__file__).parents[2]
# As ProtectSystem=strict does: one folder stays writable, and the mounts given don't.
PROTECTED = """
set -e
mount --bind "$WRITABLE" "$WRITABLE"
for each in "$@"; do mount -o remount,bind,ro "$each"; done
exec "$COMMAND" nightly
"""


def mount_of(path):
    return next(each for each in (path.resolve(), *path.resolve().parents) if each.is_mount())


def test_a_night_with_danger_needs_only_the_units_own_folders(configure, tmp_path):
    unshare = [program("unshare"), "--mount", "--map-root-user"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("This machine allows no mount namespace.")
    unit = (REPOSITORY / "infra/firesift.service").read_text()
    assert "ProtectSystem=strict" in unit
    variables = {
        name: f"{tmp_path}{folder}"
        for name, folder in re.findall(r"^Environment=(\w+)=(/var/.*)", unit, re.MULTILINE)
    }
    # Units that were copied earlier lack this, and the service's user has no home.
    variables["XDG_CACHE_HOME"] = variables["HOME"] = str(REPOSITORY / "no-home")
    variables |= {"WRITABLE": str(tmp_path), "TMPDIR": str(tmp_path), "NUMBA_CACHE_DIR": ""}
    # Python then warns of text that Windows would read or write in its own code page.
    variables |= {"PYTHONWARNDEFAULTENCODING": "1", "COMMAND": str(BIN / "firesift")}
    now = datetime.now(UTC)
    rows = detections(*daily(now.date(), 1, acq_time=0, frp=900))
    with FirmsStandIn(rows, now) as firms, WeatherStandIn() as weather:
        own = {"region": "20,38,24,41", "context": "weather", "history_days": 9}
        configure(firms.settings(True), weather.settings(), own, danger=True, danger_degrees=2)
        command = [*unshare, "sh", "-c", PROTECTED, "sh", *{mount_of(REPOSITORY), mount_of(BIN)}]
        done = subprocess.run(
            command, env=os.environ | variables, cwd="/", capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    warned_of = re.findall(r"^(.*):\d+: EncodingWarning", done.stderr, re.MULTILINE)
    assert [file for file in warned_of if "site-packages" not in file] == []
    assert not (REPOSITORY / "no-home").exists()
    names = {path.name for path in Path(variables["FIRESIFT_WORKSPACE"]).rglob("*")}
    assert {"danger.tif", "latest.geojson", "season.gpkg"} <= names
    assert [name for name in names if re.search(r'[<>:"|?*\\]|[. ]$', name)] == []  # for Windows
