import json
from datetime import timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from firesift import api
from firesift.core import context
from firesift.demo import summer
from firesift.demo.weather import WeatherStandIn, invented
from tests.support import backfill, daily, detections, firms_text, moment, patch_of, store

pytestmark = pytest.mark.filterwarnings("ignore:.*no list of flare")
LABELLED = {"version": "2", "type": 0}


def test_labels_as_given_and_as_learnt(workspace):
    plant = daily("2025-08-14", 30, step=5, **LABELLED)
    others = [{"latitude": 39.7, **LABELLED}, {"latitude": 39.9, **LABELLED, "type": 3}]
    store(workspace, detections(*plant, *others, {"latitude": 40.1, "satellite": "N21"}))
    rows = api.load_dataset(workspace.root, first="2025-08-14").sort_values("latitude")
    assert rows.label.tolist() == [0, 0, 3, pd.NA]
    assert rows.corrected_label.tolist() == [pd.NA, 0, 2, pd.NA]
    assert rows.disputed.tolist() == [True, False, False, False]


def test_the_weather_that_models_learn_knows_nothing_after_the_detection(configure, tmp_path):
    def weather_with(heat_from_then_on):
        def values(name, longitude, latitude, hours):
            is_later = hours >= moment("2025-08-14T00:39").timestamp() / 3600
            return invented(name, longitude, latitude, hours) + is_later * heat_from_then_on

        with WeatherStandIn() as weather:
            weather.values = values
            workspace = configure(weather.settings())
            workspace.root = tmp_path / str(heat_from_then_on)
            store(workspace, detections({}))
            row = backfill(workspace, "weather")[1].iloc[0]
            assert weather.calls == 1
            return row

    usual, hotter = weather_with(0), weather_with(9)
    before = list(context.WEATHER_BEFORE)
    assert usual[before].tolist() == hotter[before].tolist()
    assert hotter["temperature_2m_max"] == pytest.approx(usual["temperature_2m_max"] + 9)
    local_midnight = int(moment("2025-08-13T23:00").timestamp() / 3600)
    hours = np.arange(local_midnight - 28 * 24, local_midnight)
    expected = invented("temperature_2m", 22.1, 39.5, hours)
    assert usual["temperature_mean_28d"] == pytest.approx(expected.mean(), abs=0.01)
    assert usual["temperature_max_1d"] == expected[-24:].max()


def test_only_the_paper_learns_from_the_whole_day(configure):
    with WeatherStandIn() as weather:
        rows = summer.simulate()
        store(workspace := configure(weather.settings()), rows[rows["acquired_at"] < "2024-08"])
        backfill(workspace, "weather")
    inputs = set(api.train(workspace=workspace.root).card.inputs)
    assert inputs >= set(context.WEATHER_BEFORE)
    assert inputs.isdisjoint(context.WEATHER)


def test_only_the_columns_asked_for_are_worked_out(workspace, firesift, tmp_path, monkeypatch):
    store(workspace, detections({}, {"acq_date": "2025-07-01"}))
    whole, out = api.load_dataset(workspace.root), tmp_path / "d.parquet"
    monkeypatch.setattr("firesift.flows.modelling.assembly.model_inputs", None)
    assert (
        firesift("export", "--out", out, "--columns", "FRP, id", "--columns", "terrain").status == 0
    )
    some = gpd.read_parquet(out)
    assert list(some)[:3] == ["frp", "id", "elevation"]
    pd.testing.assert_frame_equal(some, whole[list(some)])
    assert "Did you mean frp" in firesift("export", "--out", out, "--columns", "frps").err


def test_an_export_says_what_it_was_made_from_and_holds_no_secret(configure, firesift, tmp_path):
    workspace = configure(firms_key="a" * 32, weather_url="http://me:hush@127.0.0.1:9/v1?key=hush")
    store(workspace, detections({}))
    for name in ("d.parquet", "d.csv"):
        firesift("export", "--out", tmp_path / name, "--from", "2025-01-01")
    attrs = pd.read_parquet(tmp_path / "d.parquet").attrs
    lineage = json.loads((tmp_path / "d.lineage.json").read_text())
    assert attrs["lineage"] == lineage
    assert (lineage["first_day"], lineage["settings"]["weather_url"]) == ("2025-01-01", "127.0.0.1")
    assert all(lineage[name] for name in ("version", "atlas", "lists"))
    assert not any(word in str(attrs) for word in ("hush", "a" * 32, str(tmp_path)))


def test_a_row_for_each_fire(configure, firesift, tmp_path):
    first, third = patch_of(4, frp=10, acq_date="2025-08-12"), patch_of(16, frp=20)
    with WeatherStandIn() as weather:
        store(
            workspace := configure(weather.settings()), detections(*first, *third, {"latitude": 40})
        )
        backfill(workspace, "weather")
    for name in ("e.parquet", "e.csv"):
        assert (
            "Wrote 2 events"
            in firesift("export", "--layer", "events", "--out", tmp_path / name).out
        )
    fire, lone = gpd.read_parquet(tmp_path / "e.parquet").itertuples()
    assert (fire.detections, fire.duration_hours, fire.daily_growth_km2[1]) == (20, 48, 0)
    assert sum(fire.daily_growth_km2) == pytest.approx(fire.area_km2, abs=0.02)
    assert fire.energy_gj == (40 + 320) / 2 * timedelta(days=2).total_seconds() / 1000
    assert (fire.origin_longitude, fire.origin_latitude) == pytest.approx((22.1023, 39.50165))
    assert np.isnan(lone.energy_gj)
    rows = api.load_dataset(workspace.root, region=(22, 39, 23, 39.9))
    assert fire.temperature_mean_7d == rows["temperature_mean_7d"][0]
    assert fire.temperature_max_during == rows["temperature_2m_max"].max()
    text = pd.read_csv(tmp_path / "e.csv")
    assert json.loads(text["daily_growth_km2"][0]) == list(fire.daily_growth_km2)


def test_scoring_into_parquet_keeps_the_columns_of_firms(firesift, tmp_path):
    (tmp_path / "in.csv").write_text(firms_text({"scan": 0.5, "note": "mine"}))
    firesift("score", tmp_path / "in.csv", "--out", tmp_path / "out.parquet")
    firesift("score", tmp_path / "out.parquet", "--out", tmp_path / "again.parquet")
    for name in ("out.parquet", "again.parquet"):
        row = gpd.read_parquet(tmp_path / name).iloc[0]
        kept = row[["scan", "bright_ti4", "acq_date", "acq_time", "latitude", "note"]]
        assert kept.tolist() == [0.5, 330.5, "2025-08-14", "0039", 39.5, "mine"]


def test_a_watched_day_with_no_detection_has_no_fires(workspace, firesift, tmp_path):
    store(workspace, detections({}, {"acq_date": "2025-08-01"}))
    words = "--layer", "events", "--from", "2025-08-08", "--to", "2025-08-08"
    assert "Wrote 0 events" in firesift("export", "--out", tmp_path / "e.parquet", *words).out
    assert firesift("score", "--out", tmp_path / "s.parquet", *words[2:]).status == 0
