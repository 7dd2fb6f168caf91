import json
from datetime import timedelta

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from firesift.core.context import as_table
from firesift.features.site_ids import extended, recorded_ids
from firesift.fires.sites import record_sites, site_ids
from firesift.outputs.layers.sites import SITES
from firesift.outputs.layers.snapshot import Snapshot, TimeSpan
from firesift.storage.detections import ALL_DAYS
from firesift.storage.selection import Selection
from firesift.storage.sites import RECORD_TYPES
from tests.support import at_places, moment, store

NOW = moment("2025-08-15T04:00")


def scored(places, kind="flare", name=None, verdict="static_land"):
    return at_places(places).assign(**{"class": verdict}, site_kind=kind, site_name=name)


def snapshot_at(workspace, rows, now=NOW, is_live=True):
    if is_live:
        record_sites(Selection(workspace, None, ALL_DAYS, now), rows)
    rows = rows.assign(site_id=site_ids(workspace, rows))
    span = TimeSpan(now, now)
    return Snapshot(workspace, None, now, rows, None, None, span, None, is_live, is_live)


def test_a_file_has_sites_with_no_workspace(workspace):
    flares = scored([(47.3, 30.5), (47.308, 30.5), (47.316, 30.5), (47.5, 30.5)])
    lava = scored([(15.0, 37.75)], "volcano", "Etna", "volcano")
    fire = scored([(47.3, 30.501)], verdict="vegetation_fire")
    rows = pd.concat([flares, lava, fire], ignore_index=True)
    snapshot = snapshot_at(workspace, rows, is_live=False)
    sites, ids = SITES.table(snapshot).set_index("id"), snapshot.detections["site_id"]
    assert pd.factorize(ids)[0].tolist() == [0, 0, 0, 1, 2, -1]
    assert sites["kind"][ids[:5]].tolist() == [*["flare"] * 4, "volcano"]
    assert sites["name"].dropna().tolist() == ["Etna"]
    assert not workspace.root.exists()


def test_a_site_first_seen_by_an_hourly_run_outdates_the_layer(workspace):
    kept = SITES.table(snapshot_at(workspace, scored([(47.3, 30.5)])))
    assert not SITES.is_outdated(snapshot_at(workspace, scored([(47.306, 30.5)])), kept)
    assert SITES.is_outdated(snapshot_at(workspace, scored([(47.5, 30.5)])), kept)


def test_published_ids_seed_the_record_and_mend_a_damaged_one(workspace):
    site = {"properties": {"id": "site-held"}, "geometry": {"coordinates": [47.3, 30.5]}}
    for region, text in {"a": json.dumps({"features": [site]}), "b": "{"}.items():
        (workspace.root / "layers" / region).mkdir(parents=True)
        (workspace.root / "layers" / region / "sites.geojson").write_text(text)
    rows = scored([(47.31, 30.5), (47.32, 30.5)])
    assert SITES.table(snapshot_at(workspace, rows))["id"].tolist() == ["site-held"]
    (workspace.root / "sites.parquet").write_bytes(b"torn")
    assert set(site_ids(workspace, rows)) == {"site-held"}
    assert list(workspace.root.glob("damaged/*/sites.parquet"))


def test_no_id_drifts_through_a_real_season(workspace, aegean):
    store(workspace, aegean)
    end = aegean["acquired_at"].max()
    earlier, later = (
        SITES.table(snapshot_at(workspace, scored([]), end - timedelta(days=ago)))
        for ago in (30, 0)
    )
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
