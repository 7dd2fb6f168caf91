"""Past each limit, a file is refused by a process with too little memory to read it."""

import json
import struct
import subprocess
import sys
import zipfile

import geopandas as gpd
import pytest
import shapely

from firesift.connectors.files.vectors import MAX_VERTICES
from tests.support import firms_text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux's RLIMIT_DATA")
MIB = 2**20
HEADER = firms_text()
CAPPED = """
import json, re, resource, sys
from pathlib import Path
from firesift.connectors.files.daily_tables import read_daily_table as days
from firesift.connectors.firms.files import read_download as firms
from firesift.connectors.files.user_labels import read_corrections as corrections
from firesift.connectors.files.user_labels import read_known_sites as sites
from firesift.connectors.photos.flight_log import read_flight_log as log
from firesift.connectors.files.vectors import file_region as region
from firesift.core.settings_file import load_settings as settings

used = 1024 * int(re.search(r"VmData:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
said = {}
for name, room in json.loads(sys.argv[1]).items():
    resource.setrlimit(resource.RLIMIT_DATA, (used + room, resource.RLIM_INFINITY))
    try:
        globals()[re.match("[a-z]+", name)[0]](Path(name))
    except Exception as error:
        said[name] = f"{type(error).__name__}: {error}"
print(json.dumps(said))
"""


def sparse(size, start=b""):
    def write(path):
        with path.open("wb") as file:
            file.write(start)
            file.truncate(size)

    return write


def zip_of(size, count=1):
    """Its members only declare their size."""

    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for n in range(count):
                archive.writestr(f"{n}.kml", "")
                archive.filelist[-1].file_size = size

    return write


def large_table(path):
    gpd.GeoSeries([shapely.box(0, 0, 1, 1)], crs=4326).to_file(path)
    sparse(257 * MIB)(path.with_suffix(".dbf"))


def many_vertices(path):
    """A shapefile of one line, whose points are all zeros."""
    count = MAX_VERTICES + 1
    words = 24 + 8 * count

    def header(length):
        return struct.pack(">7i", 9994, *[0] * 5, length) + struct.pack("<2i64x", 1000, 3)

    record = struct.pack(">2i", 1, words) + struct.pack("<i32x3i", 3, 1, count, 0)
    sparse(2 * (54 + words), header(54 + words) + record)(path)
    path.with_suffix(".shx").write_bytes(header(54) + struct.pack(">2i", 50, words))


# A file's name begins with its reader.
CASES = {
    "firms.csv": (sparse(4097 * MIB), "over 4,096 MiB"),
    "firms.json": (sparse(513 * MIB), "over 512 MiB"),
    "firms-size.zip": (zip_of(4097 * MIB), "unpacks to over 4,096 MiB"),
    "firms-ratio.zip": (zip_of(100 * MIB), "over 200 times"),
    "firms-members.zip": (zip_of(0, 20_001), "over 20,000 files"),
    "firms-line.csv": (sparse(4000 * MIB, HEADER.encode()), "a line of over"),
    "firms-wide.csv": (lambda p: p.write_text(HEADER.strip() + ",a" * 2000), "2,000 columns"),
    "firms-bad.csv": (lambda p: p.write_text(HEADER + "a\n" * 4_000_000), "250,000 rows are bad"),
    **dict.fromkeys(
        ("days.csv", "sites.csv", "corrections.csv", "log.srt", "log.gpx", "region.geojson"),
        (sparse(257 * MIB), "over 256 MiB"),
    ),
    "region.kmz": (zip_of(257 * MIB), "unpacks to over 256 MiB"),
    "sites.zip": (zip_of(100 * MIB), "over 200 times"),
    "sites.shp": (large_table, "sites.dbf is over 256 MiB"),
    "settings.toml": (sparse(4000 * MIB), "over 1 MiB"),
    "region.shp": (many_vertices, "over 10,000,000 vertices"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (write, _) in CASES.items():
        write(folder / name)
    # Vertices can be counted only once they are read.
    room = dict.fromkeys(CASES, 250 * MIB) | {"region.shp": 1500 * MIB}
    command = [sys.executable, "-c", CAPPED, json.dumps(room)]
    return json.loads(subprocess.check_output(command, cwd=folder, timeout=300))


@pytest.mark.parametrize("name", CASES)
def test_a_file_past_a_limit_is_refused(refusals, name):
    assert refusals[name].startswith("InputError")
    assert CASES[name][1] in refusals[name]
