"""`backfill --plan` against the requests that the stand-ins then receive."""

import re
import struct
import zlib
from datetime import UTC, date, datetime, time
from functools import cache
from itertools import product

import numpy as np
import pytest
import shapely
from affine import Affine

from firesift.core.coverage import DayRange
from firesift.demo import summer
from firesift.demo.rasters import RasterStandIn, footprint
from firesift.demo.services import simulated_services
from firesift.flows.backfill import choose, plan_backfill, run_backfill
from firesift.flows.tasks import Tasks

GRANULES = list(product(range(400_000, 900_000, 100_000), range(4_200_000, 4_700_000, 100_000)))


class FullSizeTiff:
    """One value in a real file's grid and blocks, since those decide the number of requests."""

    def __init__(self, epsg, corner, step, sides, block, value, block_kilobytes):
        self.size = block_kilobytes * 1000
        self.block = zlib.compress(np.full((block, block), value).tobytes()).ljust(self.size, b"\0")
        in_degrees = epsg == 4326
        keys = [1, 1, 0, 2, 1024, 0, 1, 1 + in_degrees, 2048 if in_degrees else 3072, 0, 1, epsg]
        self.header, self.length = b"II*\0\x08\0\0\0", 16_000
        for level, side in enumerate(sides):
            count = (-(-side // block)) ** 2
            offsets = range(self.length, self.length + count * self.size, self.size)
            self.length = offsets.stop
            tags = {254: [int(level > 0)], 256: [side], 257: [side], 258: [8 * value.itemsize]}
            tags |= {259: [8], 262: [1], 322: [block], 323: [block]}
            tags |= {324: offsets, 325: [self.size] * count}
            if not level:
                tags |= {33550: [step, step, 0], 33922: [0, 0, 0, *corner, 0], 34735: keys}
            self._add_directory(tags, is_last=side == sides[-1])
        self.header = self.header.ljust(16_000, b"\0")

    def _add_directory(self, tags, is_last):
        entries, values = struct.pack("<H", len(tags)), b""
        start = len(self.header) + 6 + 12 * len(tags)
        for tag, numbers in tags.items():
            kind, code = {33550: (12, "d"), 33922: (12, "d"), 34735: (3, "H")}.get(tag, (4, "I"))
            packed = struct.pack(f"<{len(numbers)}{code}", *numbers)
            if len(packed) > 4:
                packed, values = struct.pack("<I", start + len(values)), values + packed
            entries += struct.pack("<HHI", tag, kind, len(numbers)) + packed
        self.header += entries + struct.pack("<I", 0 if is_last else start + len(values)) + values

    def __len__(self):
        return self.length

    def __getitem__(self, part):
        first, stop, _ = part.indices(self.length)
        head, skipped = self.header[first:stop], max(first - len(self.header), 0) % self.size
        blocks = self.block * ((stop - first) // self.size + 2)
        return head + blocks[skipped : skipped + stop - first - len(head)]


@cache
def _band(granule, name):
    if name == "scl":
        return FullSizeTiff(32634, GRANULES[granule], 20, [5490], 512, np.uint8(4), 20)
    return FullSizeTiff(32634, GRANULES[granule], 10, [10980], 1024, np.uint16(1500), 1400)


def full_size_file(path):
    if tile := re.search(r"HGT_n(\d+)e(\d+)", path):
        corner = int(tile[2]) - 1 / 7200, int(tile[1]) + 1 + 1 / 7200
        return FullSizeTiff(4326, corner, 1 / 3600, [3601], 512, np.uint16(300), 250)
    if tile := re.search(r"v200_N(\d+)E(\d+)", path):
        corner, sides = (int(tile[2]), int(tile[1]) + 3), [36000, 18000, 9000, 4500]
        return FullSizeTiff(4326, corner, 1 / 12000, sides, 1024, np.uint8(10), 100)
    granule, _, name = path.split("/")[2:]
    return _band(int(granule), name)


def list_scenes(rasters, days):
    for (granule, (west, north)), day in product(enumerate(GRANULES), list(days)[::5]):
        outline = footprint(32634, Affine(10, 0, west, 0, -10, north), (10980, 10980))
        paths = {band: f"/scenes/{granule}/{day}/{band}" for band in ("red", "nir", "scl")}
        when = datetime.combine(day, time(9, 20), UTC)
        rasters.add_scene(f"S_{granule}_{day}", when, outline, paths, **{"proj:epsg": 32634})


@pytest.mark.parametrize("with_key", [True, False])
def test_the_plan_is_within_a_fifth_of_the_requests_made(with_key, configure):
    def planned_and_made(part, stand_in, first, last):
        selection = choose(workspace, summer.REGION, first, last, [part])
        stored = len(selection.read())
        planned = plan_backfill(selection, [part])[f"{part}_requests"]
        assert len(selection.read()) == stored
        stand_in.requests.clear()
        assert not run_backfill(selection, [part], False, Tasks()).failures
        return planned, len(stand_in.requests)

    with simulated_services() as services:
        firms = services.firms
        firms.countries["Albania"] = shapely.box(19, 40, 21, 42)
        workspace = configure(firms.settings(with_key), services.weather.settings())
        # FIRMS holds nothing of 2023, and nothing of two of the satellites.
        for _ in range(2):
            planned, made = planned_and_made("firms", firms, date(2023, 12, 1), date(2024, 6, 5))
            assert planned == made
        assert made <= 1

        days = DayRange(date(2024, 5, 27), date(2024, 6, 5))
        with RasterStandIn(full_size_file) as rasters:
            workspace = configure(rasters.settings())
            list_scenes(rasters, days.widened(14))
            for part in ("weather", "terrain", "land_cover", "ndvi"):
                stand_in = services.weather if part == "weather" else rasters
                planned, made = planned_and_made(part, stand_in, days.first, days.last)
                assert 0 < planned == pytest.approx(made, rel=0.2), part
                assert planned_and_made(part, stand_in, days.first, days.last) == (0, 0), part
