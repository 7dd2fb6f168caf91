"""Fires through nights, exports and damage."""

import shutil
from pathlib import Path

import geopandas as gpd
import pytest

from firesift.demo.firms import FirmsStandIn
from firesift.storage.workspace import Workspace
from tests.support import (
    at_places,
    boeotia_fire,
    daily,
    detections,
    moment,
    read_layer,
    run_night,
    store,
)


@pytest.fixture
def night(configure):
    """Run a night on these rows, and give its layer of events."""
    with FirmsStandIn(detections(), moment("2026-08-22")) as firms:
        root = configure(firms.settings(with_key=True), context="none", history_days=30).root

        def run(rows, day, region="19,34,29,42"):
            firms.rows, firms.now = rows, moment(f"{day}T04:00")
            done = run_night(Workspace(root), region, firms.now)
            return gpd.read_file(Path(done.layer).with_name("events.geojson"))

        yield run


def two_fronts_that_meet():
    def front(count, longitude):
        days = enumerate(daily("2025-08-20", count, longitude=longitude, frp=30), start=20 - count)
        return [row | {"latitude": 39.5 + 0.01 * n} for n, row in days]

    bridge = {"acq_date": "2025-08-12", "longitude": 22.115, "latitude": 39.61, "frp": 30}
    return detections(*front(20, 22.1), *front(17, 22.13), bridge)


def test_ids_last_through_a_merge_a_long_fire_and_the_loss_of_the_record(night, workspace):
    rows = two_fronts_that_meet()
    older, younger = night(rows, "2025-08-06").sort_values("first_seen")["id"]
    night(rows, "2025-08-13")

    def check():
        (event,) = night(rows, "2025-08-20").itertuples()
        assert (event.id, event.merged, event.detections) == (older, younger, 38)

    check()
    (folder,) = workspace.root.glob("layers/*")
    assert set(read_layer(folder / "latest.geojson")["event_id"]) == {older}
    perimeters = gpd.read_file(folder / "perimeters.geojson")
    assert (set(perimeters["event_id"]), len(perimeters)) == ({older}, 20)
    (workspace.root / "fires/2025-08-20.zip").write_bytes(b"PK")
    check()
    for lost in ("fires", "layers"):
        shutil.rmtree(workspace.root / lost)
    check()


def test_a_perimeter_is_cut_at_the_antimeridian(night):
    rows = at_places([(179.999, -16.8), (-179.998, -16.8)])
    (event,) = night(rows, "2025-08-14", "179,-18,-179,-16").itertuples()
    assert sorted(round(part.centroid.x) for part in event.geometry.geoms) == [-180, 180]
    assert all(part.is_valid and part.exterior.is_ccw for part in event.geometry.geoms)
    assert event.area_km2 == pytest.approx(0.27, abs=0.02)


def test_each_months_export_has_the_whole_of_boeotia(workspace, aegean, firesift, tmp_path):
    store(workspace, aegean[boeotia_fire(aegean)])
    out, largest = tmp_path / "out.geojson", []
    for span in (("--to", "2026-07-31"), ("--from", "2026-08-01")):
        firesift("score", *span, "--layer", "events", "--out", out)
        events = gpd.read_file(out).nlargest(1, "area_km2")
        largest.append(events[["id", "detections", "area_km2"]].values.tolist())
        firesift("score", *span, "--out", out)
        assert events["id"].iloc[0] in set(read_layer(out)["event_id"])
    assert largest[0] == largest[1]
    assert largest[0][0][1] > 2000
    assert not (workspace.root / "fires").exists()
