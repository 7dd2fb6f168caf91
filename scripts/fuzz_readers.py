"""Feed the readers damaged files. Anything but a result or an `InputError` is a fault.

    python scripts/fuzz_readers.py --seconds 90 firms days

A seed always gives the same files. Each distinct fault is printed with the file that caused it.
"""

import argparse
import io
import itertools
import logging
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from firesift.connectors.files.daily_tables import read_daily_table
from firesift.connectors.files.user_labels import read_corrections, read_known_sites
from firesift.connectors.firms.files import read_download
from firesift.connectors.photos.flight_log import read_flight_log
from firesift.core.errors import InputError
from firesift.core.region import box_region
from firesift.core.settings_file import load_settings
from firesift.storage.exports import write_csv

_FIRMS = (
    "latitude,longitude,bright_ti4,scan,track,acq_date,acq_time,satellite,confidence,version,"
    "bright_ti5,frp,daynight,type\n"
    "39.5,22.1,330.5,0.4,0.37,2025-08-14,0039,N20,n,2.0NRT,290.25,3.5,N,0\n"
    "-5.25,-70,301,1.2,1,14/08/2025,14:05,Terra,85,6.1,280,1234.5,D,2\n"
)
_RECORD = (
    '{"latitude": 39.5, "longitude": 22.1, "brightness": 330.5, "scan": 0.4, "track": 0.37, '
    '"acq_date": "2025-08-14", "acq_time": "0039", "satellite": "N", "confidence": "n", '
    '"bright_t31": 290.25, "frp": 3.5, "daynight": "N"}'
)
_PIECES = (
    *",;\t|\"'\n\r \0#=-+.:/\\[]{}()%°~é²٣\ufeff\u2028",
    *("", "0", "-1", "60", "1e999", "-1e308", "9" * 19, "9" * 400, "9" * 5000, "nan", "inf"),
    *("null", "true", "[]", "{}", '""', '"\\ud800"', "[" * 2000, "N/A", "0001-01-01", "9999-12-31"),
    *("31/02/2024", "03/04/25", "24:00", "1:00 PM", "+99:99", "2025-08-14T00:00+23:59", "45883"),
    *("1755129600000", "38°30'N", "1,234.5", "date", "time", "day", "name", "class", "geometry"),
    *("latitude", "seconds", "area", "station", "weekday", "id"),
)


def _read_days(path: Path) -> None:
    table = read_daily_table(path, ("temp", "rh", "wind", "rain", "month", "day"))
    write_csv(io.BytesIO(), [table.text.cells.loc[table.values.index]])


def _read_log(path: Path) -> None:
    log = read_flight_log(path)
    log.at(*log.clock_of(None, 2))


# Each reader, with clean files and their extensions.
READERS: dict[str, tuple[Callable[[Path], object], list[tuple[str, str]]]] = {
    "firms": (
        read_download,
        [
            (".csv", _FIRMS),
            (".csv", "Title\r\n" + _FIRMS.replace(",", ";").replace(".", ",")),
            (".json", f"[{_RECORD},\n{_RECORD}]"),
            (".geojson", f'{{"features": [{{"properties": {_RECORD}}}]}}'),
        ],
    ),
    "days": (
        _read_days,
        [
            (".csv", "date,temp,rh,wind,rain\n2024-04-13,17.5,42,25,0\n2024-04-14,-2,21,9,2.4\n"),
            (".csv", "Date;T (°C);RH;Ws;Rain;lat\n;°C;%;km/h;mm;\n13/04/24 12:00;1,5;4;2;0;38N\n"),
            (".csv", "month,day,temp,rh,wind,rain,area,class,site\nmar,fri,8,51,6.7,0,,fire,A\n"),
        ],
    ),
    "sites": (
        read_known_sites,
        [(".csv", 'name,lat,lon,class\n"Fos, mer",43.45,4.9,static\nEtna,37°45\'N,15 E,volcano\n')],
    ),
    "corrections": (
        read_corrections,
        [
            (
                ".csv",
                "id,class\nSNPP-202508140039-3950000N-2210000W,fire\nAqua-202501010000-1S-2E,2\n",
            )
        ],
    ),
    "logs": (
        _read_log,
        [
            (".csv", "datetime,lat,lon\n2025-08-14 10:00:01,38,23\n2025-08-14 10:00:02Z,38.1,23\n"),
            (".csv", "time(ms),timestamp,lat,lon\n0,1755129600,38,23\n900,1755129601,38.1,23\n"),
            (".csv", "date,local_time,lat,lon\n14/08/2025,3:00:01 PM,38,23\n"),
            (".csv", "time;lat;lon\n0:01,5;38,5;23\n0:02;38,6;23\n"),
            (".srt", "1\n00:00:00,000 --> 00:00:01,000\n2025.08.14 10:00:00 GPS(23.2, 38.1, 9)\n"),
            (".srt", "1\n00:00:01,000 --> 00:00:02,000\n[latitude: 38.1] [longitude: 23.2]\n"),
        ],
    ),
    "box": (
        lambda path: box_region(path.read_text("utf-8", "replace")),
        [(".txt", "19,34.5,-29,42"), (".txt", "[19,5°E; 34 N; 29E; 42N]")],
    ),
    "settings": (
        load_settings,
        [
            (".toml", 'region = ["Chile", "1,2,3,4"]\nthreads = 2\nknown_sites = "~/a.csv"\n'),
            (".toml", '[firesift]\ncamera_zone = "UTC"\ndanger_limits = [1, 2, 3, 4, 5.5]\n'),
            (".toml", 'context = "ndvi"\nschedule = 60\nalert_urls = ["a"]\nfirms_key = "k"\n'),
        ],
    ),
}


def mutated(text: str, chance: random.Random) -> bytes:
    for _ in range(chance.choice((1, 1, 2, 3, 5))):
        # Mostly whole words, cells or lines, since damaged letters seldom get past the header.
        parts = re.split(chance.choice((r"(\W)", r"([,;\n]|: | = )", r"(?<=\n)", "")), text)
        at, piece = chance.randrange(len(parts)), chance.choice(_PIECES)
        match chance.randrange(8):
            case 0:
                del parts[at]
            case 1:
                parts.insert(at, chance.choice(parts))
            case 2:
                parts.insert(at, piece)
            case 3:
                parts = parts[: at + 1]
            case 4 if parts[at] and len(piece) < 30:
                parts = [piece if part == parts[at] else part for part in parts]
            case _:
                parts[at] = piece
        text = "".join(parts)
    encoding = chance.choice(("utf-8",) * 6 + ("utf-16", "cp1252"))
    content = bytearray(text.encode(encoding, "replace"))
    if content and chance.random() < 0.05:
        content[chance.randrange(len(content))] = chance.randrange(256)
    return bytes(content)


def trials(name: str, seed: int, folder: Path) -> Iterator[tuple[bytes, Exception | None]]:
    """Endless damaged files, each with the fault that it caused, if any."""
    read, samples = READERS[name]
    chance = random.Random(seed)
    for suffix, text in itertools.cycle(samples):
        path = folder / f"fuzz{suffix}"
        content = mutated(text, chance)
        path.write_bytes(content)
        try:
            read(path)
        except Exception as error:
            yield content, None if isinstance(error, InputError) else error
        else:
            yield content, None


def fuzz(name: str, seed: int, seconds: float) -> int:
    places, end = set(), time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder:
        for count, (content, fault) in enumerate(trials(name, seed, Path(folder)), 1):
            if fault:
                frames = traceback.extract_tb(fault.__traceback__)
                ours = [frame for frame in frames if "site-packages" not in frame.filename][-1]
                place = f"{ours.filename}:{ours.lineno} {type(fault).__name__}"
                if place not in places:
                    places.add(place)
                    print(f"{place}: {fault!s:.200}\n    {content!r:.600}")
            if time.monotonic() > end:
                print(f"{name}: {count:,} files, {len(places)} faults")
                break
    return len(places)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", help=f"Default: {' '.join(READERS)}")
    parser.add_argument("--seconds", type=float, default=90, help="For each reader")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("error")  # a library's warning would reach the user too
    names = options.readers or READERS
    faults = sum(fuzz(name, options.seed, options.seconds) for name in names)
    sys.exit(1 if faults else 0)
