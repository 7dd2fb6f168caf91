"""Which heat is raised as a fire."""

import numpy as np
import pandas as pd
import pytest

from firesift.flows.scans.raising import add_scans
from firesift.storage.scans import ScanStore
from tests.scans.conftest import scans
from tests.support import inside, moment


def raised(workspace, *batches):
    store = ScanStore(workspace, is_draft=True)
    for batch in batches:
        add_scans(store, batch)
    return store.spots().dropna(subset="raised_at").query("part_of.isna()")


@pytest.mark.parametrize(
    ("first", "needed"), [("08-14T00:00", 1), ("08-14T10:00", 2), ("08-14T15:00", 3)]
)
def test_the_lower_the_sun_the_longer_heat_must_last(workspace, first, needed):
    pixels = scans(first, [50] * 8)
    assert raised(workspace, pixels)["raised_at"].item() == pixels["acquired_at"][needed - 1]
    weaker = raised(workspace, pixels.assign(frp=5.0))
    assert weaker["raised_at"].item() == pixels["acquired_at"][needed - 1]


@pytest.mark.parametrize("site", ["in the atlas", "the user's"])
def test_at_a_site_only_heat_that_stands_out_is_raised(configure, tmp_path, site):
    place = {"longitude": 47.35, "latitude": 30.35} if site == "in the atlas" else {}
    (tmp_path / "sites.csv").write_text("name,latitude,longitude\nKiln,41.46,24.31\n")
    workspace = configure(known_sites=tmp_path / "sites.csv")
    assert raised(workspace, scans("08-14T00:00", [60] * 9, **place)).empty
    assert len(raised(workspace, scans("08-14T00:00", [60, 60, 500], **place))) == 1


def test_glint_that_comes_every_day_is_learnt(workspace):
    glints = [scans(f"08-{day:02}T10:00", [50]) for day in range(1, 8)]
    assert raised(workspace, *glints, scans("08-08T10:00", [900, 7000, 4000])).empty
    assert len(raised(workspace, *glints, scans("08-08T10:00", [900] * 7))) == 1


@pytest.mark.parametrize(
    ("corner", "degrees", "count", "most"),
    [((16, -14), 3, 900, 9), ((74.6, 30.1), 0.39, 30, 9)],
)
def test_savanna_and_stubble_burning_raise_few(workspace, corner, degrees, count, most):
    draw = np.random.default_rng(0)
    noon = moment("2025-08-14T12:00") - pd.Timedelta(hours=round(corner[0] / 15))
    burns = [
        scans(
            f"{noon + pd.Timedelta(days=day, minutes=10 * draw.integers(-12, 12)):%m-%dT%H:%M}",
            [draw.lognormal(3.5, 0.7)] * 4,
            *(corner + draw.uniform(0, degrees, 2) + (0, day * degrees * (count < 100))),
        )
        for day in (0, 1)
        for _ in range(count)
    ]
    found = raised(workspace, pd.concat(burns))
    assert (found["raised_at"] > noon + pd.Timedelta(hours=12)).sum() <= most
    fierce = scans(
        f"{noon + pd.Timedelta(hours=25):%m-%dT%H:%M}",
        [300, 900, 2000, 2000],
        corner[0] + 0.2,
        corner[1] - 0.09,
    )
    assert raised(workspace, pd.concat([*burns, fierce]))["peak_frp"].max() >= 2000


def test_scan_by_scan_raises_what_all_at_once_does(workspace, goes):
    day = goes["acquired_at"].between(moment("2026-06-23T15:00"), moment("2026-06-24T03:00"))
    pixels = goes[day & inside(goes, -125, 30, -105, 49)]
    batches = [each for _, each in pixels.groupby(pixels["acquired_at"].dt.floor("20min"))]
    at_once, in_turn = raised(workspace, pixels), raised(workspace, *batches, batches[-1])
    figures = ["raised_at", "first_seen", "last_seen"]
    assert len(at_once) > 10
    assert sorted(at_once[figures].values.tolist()) == sorted(in_turn[figures].values.tolist())
