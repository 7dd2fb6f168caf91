import json

import pandas as pd
import pyogrio
import pytest

from tests.support import daily, firms_text, read_layer

WEST = "22,39,22.505,40"
ACROSS_THE_EDGE = [{"longitude": x, "frp": 80} for x in (22.5, 22.504, 22.508, 22.512)]
FAR_FIRE = {"longitude": 22.9, "frp": 80}


@pytest.fixture(params=["file", "stored"])
def score(request, firesift, tmp_path):
    def score(rows, *options):
        (tmp_path / "fires.csv").write_text(firms_text(*rows))
        source = [tmp_path / "fires.csv"]
        if request.param == "stored":
            firesift("ingest", *source)
            source = ["--from", "2025-01-01"]
        return firesift("score", *source, *options)

    return score


def test_a_region_chooses_whole_fires(score, tmp_path):
    rows, out = [*ACROSS_THE_EDGE, FAR_FIRE], tmp_path / "out.csv"
    assert "wrote 2 events" in score(rows, "--layer", "events", "--out", out).out
    everywhere = pd.read_csv(out)
    report = json.loads(
        score(rows, "--layer", "events", "--region", WEST, "--out", out, "--json").out
    )
    assert (report["events"], report["vegetation_fire"]) == (1, 2)
    (fire,) = pd.read_csv(out)[["id", "detections", "area_km2"]].to_numpy().tolist()
    assert fire in everywhere[["id", "detections", "area_km2"]].to_numpy().tolist()
    assert fire[1] == 4
    score(rows, "--region", WEST, "--out", out)
    assert pd.read_csv(out)["event_id"].tolist() == [fire[0]] * 2


def test_history_outside_the_region_counts(score, tmp_path):
    rows = [*daily("2025-08-13", 40, 3, longitude=22.5052), {"longitude": 22.5048}]
    score(rows, "--region", WEST, "--out", tmp_path / "out.geojson")
    assert read_layer(tmp_path / "out.geojson")["reason"].tolist() == [
        "hot on 40 days of the past year"
    ]


@pytest.mark.parametrize("layer", ["detections", "events", "perimeters", "sites", "photos"])
def test_a_region_without_heat_gives_headings_alone(firesift, tmp_path, layer):
    (tmp_path / "fires.csv").write_text(firms_text(FAR_FIRE))
    out = tmp_path / "out.csv"
    firesift("score", tmp_path / "fires.csv", "--region", WEST, "--layer", layer, "--out", out)
    rows = pd.read_csv(out)
    assert rows.empty
    assert {"id", "longitude", "latitude"} <= set(rows)


def test_a_name_in_a_csv_is_no_formula(firesift, configure, tmp_path):
    (tmp_path / "assets.csv").write_text("name,longitude,latitude\n=1+1,22.9,39.5\n")
    (tmp_path / "fires.csv").write_text(firms_text(FAR_FIRE))
    configure(assets=tmp_path / "assets.csv")
    firesift("score", tmp_path / "fires.csv", "--layer", "events", "--out", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["assets"][0].startswith("'=1+1")


@pytest.mark.parametrize(("layer", "names_towns"), [("detections", False), ("events", True)])
def test_geojson_has_its_run_time_and_credit(firesift, tmp_path, layer, names_towns):
    (tmp_path / "fires.csv").write_text(firms_text(FAR_FIRE))
    out, before = tmp_path / "out.geojson", pd.Timestamp.now("UTC").floor("s")
    firesift("score", tmp_path / "fires.csv", "--layer", layer, "--out", out)
    members = json.loads(out.read_text())
    assert pd.Timestamp(members["run_at"]) >= before
    assert "NASA FIRMS" in members["credit"]
    assert ("GeoNames" in members["credit"]) == names_towns
    assert "Open-Meteo" not in members["credit"]
    assert len(pyogrio.read_dataframe(out)) == 1
