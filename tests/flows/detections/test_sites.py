from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firesift.core.region import box_region
from firesift.core.tables import as_table
from firesift.demo.firms import FirmsStandIn
from firesift.features.site_ids import extended, recorded_ids
from firesift.fires.sites import site_ids
from firesift.outputs.layers.sites import SITES
from firesift.outputs.layers.snapshot import Snapshot, TimeSpan
from firesift.storage.publication import RegionState
from firesift.storage.sites import RECORD_TYPES
from tests.support import at_places, detections, inside, moment, read_layer, run_night

NOW = moment("2025-08-15T04:00")


def scored(places, kind="flare", name=None, verdict="static_land"):
    return at_places(places).assign(**{"class": verdict}, site_kind=kind, site_name=name)


def snapshot_at(workspace, rows, now=NOW):
    rows = rows.assign(site_id=site_ids(workspace, rows))
    return Snapshot(workspace, None, now, rows, None, None, TimeSpan(now, now), is_stored=False)


@pytest.fixture
def night(configure):
    """Run a night on these rows, and give its layer of sites."""
    with FirmsStandIn(detections(), NOW) as firms:

        def run(rows, now, region="19,34,29,42"):
            firms.rows, firms.now = rows, now
            workspace = configure(firms.settings(True), context="none", history_days=365)
            done = run_night(workspace, region, now)
            return read_layer(Path(done.layer).with_name("sites.geojson"))

        yield run


def test_a_file_has_sites_with_no_workspace(workspace):
    flares = scored([(47.3, 30.5), (47.308, 30.5), (47.316, 30.5), (47.5, 30.5)])
    lava = scored([(15.0, 37.75)], "volcano", "Etna", "volcano")
    fire = scored([(47.3, 30.501)], verdict="vegetation_fire")
    rows = pd.concat([flares, lava, fire], ignore_index=True)
    snapshot = snapshot_at(workspace, rows)
    sites, ids = SITES.table(snapshot).set_index("id"), snapshot.detections["site_id"]
    assert pd.factorize(ids)[0].tolist() == [0, 0, 0, 1, 2, -1]
    assert sites["kind"][ids[:5]].tolist() == [*["flare"] * 4, "volcano"]
    assert sites["name"].dropna().tolist() == ["Etna"]
    assert not workspace.root.exists()


def test_an_hourly_run_adds_a_new_site_at_once(night, aegean):
    steelworks, region = (26.925, 38.73, 26.965, 38.76), "26,38,27,39"
    rows = aegean[aegean["acquired_at"] > moment("2026-07-28")]
    assert night(rows[~inside(rows, 26, 38, 27, 39)], moment("2026-08-01T04:00"), region).empty
    assert inside(night(rows, moment("2026-08-01T23:00"), region), *steelworks).any()


def test_the_regions_sites_mend_a_damaged_record(workspace):
    state = RegionState(workspace, "iraq")
    state.claim(box_region("47,30,48,31"))
    state.keep_table("sites", pd.DataFrame([{"id": "held", "longitude": 47.3, "latitude": 30.5}]))
    (workspace.root / "sites.parquet").write_bytes(b"torn")
    assert set(site_ids(workspace, scored([(47.31, 30.5), (47.32, 30.5)]))) == {"held"}
    assert list(workspace.root.glob("damaged/*/sites.parquet"))


def test_no_id_drifts_through_a_real_season(night, aegean):
    end = aegean["acquired_at"].max().to_pydatetime()
    earlier, later = (night(aegean, end - timedelta(days=ago)) for ago in (30, 0))
    assert len(earlier) > 30
    assert set(earlier["id"]) <= set(later["id"])


@given(st.integers(0, 1000), st.sampled_from([0, 179.95]))
def test_a_cell_never_changes_its_site(seed, west):
    east, north = np.random.default_rng(seed).uniform(0, 0.1, (2, 90))
    rows = pd.DataFrame({"longitude": (west + east + 180) % 360 - 180, "latitude": 60 + north})
    first = extended(as_table([], RECORD_TYPES), rows[:30])
    second = extended(first, rows)
    assert recorded_ids(second, rows).notna().all()
    assert recorded_ids(second, rows[:30]).equals(recorded_ids(first, rows[:30]))
