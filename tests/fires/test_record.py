"""The record of fires, on answers that are given and not scored."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

from firesift.connectors.firms.files import read_download
from firesift.core import schema, sensors
from firesift.core.region import box_region
from firesift.features.fires import links, overpasses
from firesift.fires.record import FireRecord
from firesift.storage import fires as storage
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace
from tests.support import boeotia_fire, daily, days, detections, inside, moment, track

WORLD, AUGUST, NOW = box_region("world"), days("2025-08-01", "2025-08-31"), moment("2025-08-20")
AXIOS = (22.45, 40.5, 22.85, 40.8)


def as_fires(rows):
    return rows.assign(**{"class": "vegetation_fire"}, usual=False, p_fire=0.9, review=False)


def fires_of(workspace, rows):
    record = FireRecord(workspace, is_draft=True)
    record.add(as_fires(rows))
    return record.fires(rows["acquired_at"].max())


def updated(workspace, rows, region=WORLD):
    return track(workspace, rows, Selection(workspace, region, AUGUST, NOW))


def strip(count):
    """A fire that moves 1.1 km north each day."""
    rows = enumerate(daily("2025-08-14", count, frp=30))
    return as_fires(detections(*(row | {"latitude": 39.5 + n / 100} for n, row in rows)))


@pytest.mark.parametrize(
    ("second_half", "peak"),
    [
        ({"acq_time": 1106}, 400),
        ({"acq_time": 1117}, 400),
        ({"acq_time": 1245}, 200),
        ({"acq_time": 1106, "satellite": "Aqua"}, 200),
    ],
)
def test_peak_power_is_that_of_one_satellites_whole_overpass(workspace, second_half, peak):
    first_half = {"acq_date": "2025-08-13", "acq_time": 1105, "satellite": "N20", "frp": 100}
    rows = detections(
        *(first_half | {"latitude": north} for north in (38.5, 38.5034)),
        *(first_half | second_half | {"latitude": north} for north in (38.5068, 38.5102)),
    )
    assert fires_of(workspace, rows)["peak_frp"].tolist() == [peak]


def test_wide_pixels_that_touch_are_one_fire(workspace, data):
    rows = read_download(data / "cases/modis_edge_of_scan.csv").detections
    (fire,) = fires_of(workspace, rows).itertuples()
    assert (fire.area_km2, fire.peak_frp) == (pytest.approx(25.2, abs=0.1), 1680)


def test_a_fire_has_its_history_and_movement(workspace):
    record = updated(workspace, strip(5))
    (fire,) = record.fires(moment("2025-08-14T04:00")).itertuples()
    assert (fire.status, fire.direction, fire.speed_km_a_day) == ("burning", 0, 1.1)
    assert fire.growth_km2 == 0  # one new pixel, whose footprint is no growth
    passes = record.overpasses([fire.id])
    assert passes["area_km2"].tolist() == pytest.approx(np.arange(1, 6) * 0.148, abs=0.01)
    assert shapely.get_num_geometries(passes["front"]).tolist() == [1] * 5
    assert record.fires(NOW)["status"].tolist() == ["not_watched"]  # no later overpass is stored


def test_field_burns_stay_apart_and_a_wildfire_among_them_stays_whole(workspace, aegean):
    march = aegean["acquired_at"].between(moment("2026-03-01"), moment("2026-04-01"))
    burns, wild = aegean[march & inside(aegean, *AXIOS)], aegean[boeotia_fire(aegean)]
    fields = fires_of(workspace, burns)
    assert fields["area_km2"].max() < 10
    assert fields["agricultural"].mean() > 0.9
    wild = wild[wild["longitude"] > 23.12]
    moved = wild.assign(
        longitude=wild["longitude"] - 0.6,
        latitude=wild["latitude"] + 2.53,
        acquired_at=wild["acquired_at"] - pd.Timedelta(days=136),
    )
    fires = fires_of(workspace, pd.concat([burns, moved], ignore_index=True))
    largest = fires.loc[fires["area_km2"].idxmax()]
    assert largest["detections"] > 0.98 * len(wild)
    assert largest["first_seen"] > moment("2026-03-13")
    assert not largest["agricultural"]


def test_a_fire_does_not_inherit_a_plants_start(workspace):
    rows = as_fires(detections(*daily("2025-08-14", 9))).assign(usual=[True] * 8 + [False])
    (fire,) = updated(workspace, rows).fires(NOW).itertuples()
    assert (fire.first_seen, fire.detections) == (moment("2025-08-14T00:39"), 1)


def test_two_regions_share_one_whole_fire(workspace):
    rows = strip(6)
    regions = box_region("22,39,23,39.525"), box_region("22,39.525,23,40")
    for region in regions * 2:
        record = updated(workspace, rows[region.holds(rows)], region)
    south, north = (record.fires(NOW, region, days("2025-08-10")) for region in regions)
    assert south["id"].equals(north["id"])
    assert south["detections"].tolist() == [6]


def test_an_id_lasts_through_reprocessing_and_a_split(workspace):
    rows = strip(7)
    (name,) = updated(workspace, rows).fires(NOW)["id"]
    moved = rows.assign(longitude=rows["longitude"] + 0.001)
    moved["id"] = schema.detection_ids(moved)
    assert updated(workspace, moved).fires(NOW)[["id", "detections"]].values.tolist() == [[name, 7]]
    moved.loc[2, "class"] = "static_land"
    parts = updated(workspace, moved).fires(NOW).set_index("id")["detections"]
    assert (parts[name], sorted(parts)) == (4, [2, 4])
    (other,) = parts.index.drop(name)
    record = updated(workspace, moved.assign(**{"class": "vegetation_fire"}))
    assert record.current_id(name) == record.current_id(other) == other


@pytest.mark.parametrize(("seed", "west"), [(0, 22.6), (1, 21.3), (2, 179.9)])
def test_the_order_in_which_rows_arrive_changes_no_fire(tmp_path, seed, west):
    random = np.random.default_rng(seed)
    rows = detections(
        *(
            {
                "longitude": round((west + random.uniform(0, 0.2) + 180) % 360 - 180, 5),
                "latitude": round(40.6 + random.uniform(0, 0.1), 5),
                "acq_date": f"2025-08-{random.integers(5, 16):02}",
                "acq_time": random.choice([39, 1105, 1110]),
                "frp": random.choice([2, 40]),
                "scan": random.choice([0.4, 0.7, 2.6], p=[0.6, 0.35, 0.05]),
            }
            for _ in range(90)
        )
    )
    rows, arrival = as_fires(rows), random.integers(0, 4, len(rows))
    hourly, held = Workspace(tmp_path / "hourly"), set()
    for hour in range(4):
        so_far = rows[arrival <= hour].copy()
        if hour == 2:  # answers that a later scoring takes back
            so_far.loc[so_far.index[::9], "usual"] = True
        record = updated(hourly, so_far)
        held = set(record.fires(NOW)["id"]) if hour == 2 else held
    at_once = updated(Workspace(tmp_path / "nightly"), rows)
    assert all(map(record.current_id, held))

    def described(record):
        first_row = rows["id"].groupby(record.event_ids(rows)).min()
        fires = record.fires(NOW).set_index("id").rename(index=first_row).sort_index()
        assert shapely.is_valid(fires["geometry"]).all()
        return fires.drop(columns=["merged", "geometry"])

    assert 3 < len(described(at_once)) < 80
    pd.testing.assert_frame_equal(described(record), described(at_once), atol=0.011)


@pytest.mark.parametrize("writes", range(3))
def test_a_stop_between_two_writes_leaves_all_of_a_change_or_none(workspace, monkeypatch, writes):
    rows, write, left = strip(6), storage._write, iter(range(writes))
    rows = pd.concat([as_fires(detections({"acq_date": "2025-08-12", "longitude": 23})), rows])
    rows = rows.reset_index(drop=True)
    ids = updated(workspace, rows[:5]).fires(NOW)["id"]

    def stopping(path, tables):
        if next(left, None) is None:
            raise KeyboardInterrupt
        write(path, tables)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(storage, "_write", stopping)
        updated(workspace, rows)
    assert FireRecord(workspace).fires(NOW)["detections"].sum() == (7 if writes else 5)
    fires = updated(workspace, rows).fires(NOW)
    assert (fires["id"].tolist(), fires["detections"].sum()) == (ids.tolist(), 7)


@pytest.mark.parametrize("small_is_west", [True, False])
def test_of_two_fires_from_one_overpass_the_larger_keeps_its_id(workspace, small_is_west):
    small, large = (22.1, 22.13) if small_is_west else (22.13, 22.1)
    parts = [{"longitude": large, "latitude": 39.5 + n / 200} for n in range(3)]
    parts += [{"longitude": small}, {"longitude": 22.115, "acq_time": 1105}]
    rows = as_fires(detections(*(row | {"frp": 30} for row in parts)))
    apart = updated(workspace, rows[rows["longitude"] != 22.115]).fires(NOW)
    (fire,) = updated(workspace, rows).fires(NOW).itertuples()
    assert [fire.merged, fire.id] == apart.sort_values("detections")["id"].tolist()


def test_a_pixel_just_across_a_border_is_not_taken_for_a_reprocessed_one(workspace):
    rows = as_fires(detections({"latitude": 39.499}, {"latitude": 39.5024}))
    for region in (box_region("22,39,23,39.5"), box_region("22,39.5,23,40")):
        record = updated(workspace, rows[region.holds(rows)], region)
    assert record.fires(NOW)["detections"].tolist() == [2]


def test_a_sensor_says_what_a_pass_is_and_whether_it_draws(workspace, monkeypatch):
    scans = [
        {"satellite": "Aqua", "acq_time": f"11{n}0", "frp": 10, "confidence": 80} for n in range(6)
    ]
    staring = replace(sensors.MODIS, pass_minutes=0)
    monkeypatch.setattr(sensors, "SENSORS", [sensors.VIIRS, staring])
    assert fires_of(workspace, detections(*scans))["peak_frp"].tolist() == [10]
    monkeypatch.setattr(
        sensors, "SENSORS", [sensors.VIIRS, replace(staring, draws_perimeters=False)]
    )
    assert fires_of(workspace, detections(*scans)).empty


def test_a_column_that_the_stored_fires_lack_is_null(workspace, monkeypatch):
    ids = updated(workspace, strip(3)).fires(NOW)["id"]
    added = {"crews": "int64", "cause": "str", "depth_m": "float64"}
    monkeypatch.setitem(storage._TYPES, "fires", {**storage._TYPES["fires"], **added})
    fires = storage.FireStore(workspace).table("fires", [AUGUST.first.replace(day=14)])
    assert fires["id"].tolist() == ids.tolist()
    assert fires[list(added)].isna().all(axis=None)
    assert not (workspace.root / "damaged").exists()


@pytest.mark.parametrize("fault", [None, "damaged", "older"])
def test_days_that_are_read_together_are_as_each_alone(workspace, fault):
    spots = ({"acq_date": f"2025-08-1{n % 4}", "longitude": 21 + n / 10} for n in range(10))
    updated(workspace, pd.concat([as_fires(detections(*spots)), strip(3)], ignore_index=True))
    alone = storage.FireStore(workspace)
    stored, path = alone.days(), workspace.root / "fires/2025-08-11.zip"
    expected = {name: [alone.table(name, [day]) for day in stored] for name in storage._TYPES}
    assert [len(fires) for fires in expected["fires"]] == [3, 3, 2, 2, 1]
    if fault == "damaged":
        path.write_bytes(b"PK")
        expected = {name: [parts[0], *parts[2:]] for name, parts in expected.items()}
    if fault == "older":
        tables = {name: parts[1] for name, parts in expected.items()}
        storage._write(path, tables | {"fires": tables["fires"].drop(columns="merged")})
    together = storage.FireStore(workspace)
    for name, parts in expected.items():
        whole = pd.concat(parts, ignore_index=True)
        pd.testing.assert_frame_equal(together.table(name, stored), whole)
        pd.testing.assert_frame_equal(together.table(name, stored[-2:-1]), parts[-2])
    assert len(list(workspace.root.glob("damaged/*/fires/*"))) == (fault == "damaged")


def test_the_size_of_batches_changes_no_fire(workspace, aegean, monkeypatch):
    rows = aegean[aegean["acquired_at"] > moment("2026-07-20")].reset_index(drop=True)
    at_once = fires_of(workspace, rows)
    monkeypatch.setattr(links, "_NODES_A_SEARCH", 1)
    monkeypatch.setattr(overpasses, "_DRAWN_AT_A_TIME", 50)
    assert len(at_once) > 200
    pd.testing.assert_frame_equal(fires_of(workspace, rows), at_once)


def test_rows_that_are_only_missing_take_no_fire_away(workspace):
    rows = strip(3)
    before = updated(workspace, rows).fires(NOW)
    (workspace.root / "scored/2025-08-13.parquet").unlink()
    elsewhere = as_fires(detections({"acq_date": "2025-08-13", "longitude": 30}))
    after = track(workspace, elsewhere).fires(NOW, ids=before["id"])
    assert after["detections"].tolist() == [3]


def test_stubble_fires_do_not_chain_into_a_giant(workspace, data):
    rows = read_download(data / "firms/modis/modis_2017_Turkey.csv").detections
    june = rows["acquired_at"].between(moment("2017-06-01"), moment("2017-07-15"))
    fires = fires_of(workspace, rows[june & inside(rows, 38, 36.5, 42, 38)])
    assert fires["area_km2"].sum() > 1000
    assert fires["area_km2"].max() < 150
    assert fires["agricultural"].mean() > 0.5
