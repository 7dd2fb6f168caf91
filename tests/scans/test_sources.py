"""The three sources of scans, and files of them."""

import json
from datetime import timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from rasterio.warp import transform

from firesift.connectors.firms.records import read_csv
from firesift.connectors.scan_sources import shares_of
from firesift.connectors.services import eumetview
from firesift.connectors.services.noaa import WEST, Noaa, read_fire_product
from firesift.core.errors import OfflineError, ServiceError
from firesift.core.region import Box, box_region
from firesift.core.settings import Settings
from firesift.demo.geostationary import EumetviewStandIn, NoaaStandIn, firms_scans_csv
from firesift.demo.server import Response
from tests.scans.conftest import scans
from tests.support import assert_valid_geopackage, firms_text, moment

NOW = moment("2025-08-14T11:00")
HOUR_AGO = NOW - timedelta(hours=1)
BALKANS, CALIFORNIA = Box(15, 35, 30, 46), Box(-124, 32, -114, 42)


def test_a_real_goes_file_agrees_with_gdals_projection(data):
    path = next(data.glob("geostationary/formats/*.nc"))
    rows = read_fire_product(path.read_bytes())
    with (
        rasterio.open(f'NETCDF:"{path}":Mask') as mask,
        rasterio.open(f'NETCDF:"{path}":Power') as power,
    ):
        burning = np.nonzero(np.isin(mask.read(1) % 20, [10, 11, 13, 14]) & (mask.read(1) < 36))
        longitude, latitude = transform(mask.crs, 4326, *mask.xy(*burning))
        megawatts = power.read(1, masked=True)[burning].filled(np.nan)
    assert len(rows) > 10
    assert rows["longitude"].tolist() == pytest.approx(longitude, abs=0.001)
    assert rows["latitude"].tolist() == pytest.approx(latitude, abs=0.001)
    np.testing.assert_allclose(rows["frp"], megawatts)
    assert set(zip(rows["satellite"], rows["acquired_at"], strict=True)) == {
        ("G17", moment("2019-10-27T20:01"))
    }
    assert (np.hypot(rows["longitude"] + 122.8, rows["latitude"] - 38.6) < 0.15).any()  # Kincade


def test_the_recorded_meteosat_feature_is_read(data, configure):
    feature = json.loads(
        (data / "geostationary/formats/eumetview_mtg_frp_feature.json").read_text()
    )
    with EumetviewStandIn() as service:
        service.tamper = lambda *_: Response(
            json.dumps({"features": [feature], "numberMatched": "unknown"}).encode()
        )
        rows = eumetview.Eumetview(configure(service.settings()).settings).pixels(
            BALKANS, HOUR_AGO, NOW
        )
    assert rows.values.tolist() == [[moment("2026-08-20T10:50"), "Met12", 18.2826, 44.3069, 8.12]]


def test_a_reply_that_is_cut_is_asked_for_in_parts(configure, monkeypatch):
    monkeypatch.setattr(eumetview, "_MOST_FEATURES", 3)
    with EumetviewStandIn(scans("08-14T10:10", [1, 2, 3, 4, 5, 6]), NOW) as service:
        rows = eumetview.Eumetview(configure(service.settings()).settings).pixels(
            BALKANS, HOUR_AGO, NOW
        )
    assert rows["frp"].tolist() == [1, 2, 3, 4, 5, 6]


def test_a_bucket_that_stalls_or_cuts_a_file_short_fails(configure):
    with NoaaStandIn(now=HOUR_AGO) as bucket:
        noaa = Noaa(configure(bucket.settings(), attempts=1).settings)
        with pytest.raises(ServiceError, match="GOES-18 has stalled"):
            noaa.new_files(CALIFORNIA, HOUR_AGO, NOW)
        bucket.now = NOW
        files = noaa.new_files(CALIFORNIA, NOW - timedelta(minutes=10), NOW)
        assert [("FDCC" in name, start.minute) for name, start in files.items()] == [
            (True, 51),
            (True, 56),
        ]
        assert all("FDCF" in name for name in noaa.new_files(WEST, HOUR_AGO, NOW))
        bucket.tamper = lambda _, reply: Response(reply.body[:9000])
        with pytest.raises(ServiceError, match="cut short"):
            noaa.pixels(CALIFORNIA, files)
        bucket.pixels = scans("08-14T10:51", [40, 60], -120, 38, step=5)
        bucket.tamper = lambda asked, reply: Response(b"") if "1051" in asked.path else reply
        assert noaa.pixels(CALIFORNIA, files)["frp"].tolist() == [60]


@pytest.mark.parametrize(
    ("region", "settings", "sources"),
    [
        ("19,34,29,42", {}, ["eumetview"]),
        ("-125,25,-66,49", {}, ["noaa", "noaa"]),
        ("113,-44,154,-10", {}, []),
        ("113,-44,154,-10", {"firms_key": "k"}, ["firms"]),
        ("50,20,70,30", {"firms_key": "k"}, ["eumetview", "firms"]),
        ("19,34,29,42", {"firms_key": "k", "geostationary": "FIRMS"}, ["firms"]),
        ("19,34,29,42", {"geostationary": "off"}, []),
    ],
)
def test_the_source_is_chosen_by_the_region(configure, region, settings, sources):
    settings = configure({"geostationary": "auto"}, settings).settings
    assert [source.name for source, _ in shares_of(box_region(region), settings)] == sources


def test_offline_guards_both_addresses(monkeypatch):
    for name in ("EUMETVIEW_URL", "NOAA_URL", "GEOSTATIONARY"):
        monkeypatch.delenv(f"FIRESIFT_{name}")
    settings = Settings(offline=True)
    assert list(shares_of(box_region("-125,25,29,49"), settings)) == []
    for address in (settings.eumetview_url, settings.noaa_url.format(number=19)):
        with pytest.raises(OfflineError):
            settings.refuse_if_offline(f"{address}/")


def test_geostationary_rows_are_not_taken_for_viirs():
    spellings = {"Met12": "0.68", "MTG0": "1", "G19": "30.0000", "g18frp": "77", "Him9": "90"}
    rows = [
        {"satellite": name, "confidence": confidence, "scan": 332, "bright_ti4": -999, "frp": -999}
        for name, confidence in spellings.items()
    ]
    read = read_csv("mixed.csv", firms_text({}, *rows).encode())
    assert (len(read.detections), read.bad_rows) == (1, [])
    assert read.scans["satellite"].tolist() == ["Met12", "Met12", "G19", "G18FRP", "Him9"]
    assert read.scans["frp"].isna().all()


def test_score_and_ingest_read_a_file_of_scans(firesift, workspace, tmp_path):
    path, out = tmp_path / "scans.csv", tmp_path / "out.gpkg"
    path.write_bytes(firms_scans_csv(scans("08-14T10:00", [40, None, 70])))
    assert "only in --layer events" in firesift("score", path, "--out", out).err
    assert gpd.read_file(out, layer="detections").empty
    assert firesift("score", path, "--layer", "events", "--out", out).status == 0
    assert_valid_geopackage(out)
    (fire,) = gpd.read_file(out, layer="events").itertuples()
    assert (fire.provisional, fire.peak_frp, fire.origin_longitude) == (True, 500, 24.3)
    assert not workspace.exists()
    assert ["Stored 3 new pixels" in firesift("ingest", path).out for _ in range(2)] == [
        True,
        False,
    ]
    assert pd.read_parquet(workspace.root / "scans/spots.parquet")["id"].tolist() == [fire.id]
