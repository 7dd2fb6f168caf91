import io
import json
import math
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from torch import nn

from firesift.connectors.files.daily_tables import read_daily_table
from firesift.core.region import box_region
from firesift.demo.weather import WeatherStandIn
from firesift.flows.danger.layer import publish_danger
from firesift.flows.danger.registry import load_danger_model
from firesift.models.danger.firesensenet import FireSenseNet
from firesift.models.danger.methods import METHODS, Fitter
from firesift.models.danger.model import DangerCard, DangerModel

ALGERIA = "danger/Algerian_forest_fires_dataset_UPDATE.csv"
MONTESINHO = "danger/forestfires.csv"


@pytest.fixture
def train(data, firesift):
    def train(file, method, *options):
        result = firesift(
            "danger", "train", data / file, "--model", method, "--repeats", 1, "--json", *options
        )
        return json.loads(result.out)

    return train


def test_the_algerian_file_loads_as_published(data):
    table = read_daily_table(data / ALGERIA)
    assert table.account() == "249 lines: 243 rows read, 1 skipped, and 5 titles, headers or empty"
    assert (table.text.bad_rows[0].place, table.values["fire"].sum()) == ("line 171", 137)
    assert table.series.value_counts().tolist() == [122, 121]


def test_every_method_learns_and_is_served_as_it_was_fitted(data):
    values = read_daily_table(data / ALGERIA).values
    names = ["month", "ffmc", "dmc", "isi", "temp", "rh"]
    table, targets = values[names].to_numpy(), (values["fire"] == 0).to_numpy(np.int64)
    fitter = Fitter(table[:122], targets[:122], names, 0, paper_columns=True)
    for method in METHODS:
        fitted = fitter.fit(method)
        predicted = fitted.probabilities(table[122:])
        assert (predicted.argmax(1) == targets[122:]).mean() > 0.8, method
        card = DangerCard.model_construct(inputs=[names[n] for n in fitted.columns])
        served = DangerModel(card, fitted.graphs(table)).probabilities(values[122:])
        # A tree's threshold can fall on the other side of a value in single precision.
        assert np.isclose(served, predicted, atol=1e-3).mean() > 0.9, method
        assert (served.argmax(1) == predicted.argmax(1)).mean() > 0.98, method


@pytest.mark.parametrize("target", ["fire", "humidity"])
def test_the_expression_gives_the_networks_own_outputs(data, train, firesift, workspace, target):
    train(MONTESINHO, "perceptron", "--target", target)
    expression, rows = (
        firesift("danger", "expression").out,
        read_daily_table(data / MONTESINHO).values,
    )
    assert expression.count("\nneuron_") == 8
    outputs = load_danger_model(workspace, None).probabilities(rows)[:, 0]
    for row, expected in zip(rows.to_dict("records"), outputs, strict=True):
        exec(expression, {"exp": math.exp}, row)
        assert row["p_fire" if target == "fire" else "p_low"] == pytest.approx(expected, abs=1e-6)


def test_the_defaults_leave_out_what_gives_the_target_away(train):
    assert "area" not in (fire := train(MONTESINHO, "dt"))["inputs"]
    assert fire["figures"][0]["accuracy"] < 0.65
    honest = train(MONTESINHO, "dt", "--target", "humidity")
    assert not {"rh", "ffmc", "isi"}.intersection(honest["inputs"])
    leaky = train(MONTESINHO, "dt", "--target", "humidity", "--inputs", "temp,RH")
    assert leaky["figures"][0]["accuracy"] > 0.98 > 0.8 > honest["figures"][0]["accuracy"]
    assert "give the target away" in Path(leaky["report"]).read_text()


def test_predict_optimise_and_the_probability_band(data, train, firesift, configure, tmp_path):
    card = train(ALGERIA, "perceptron")
    assert [row["accuracy"] > 0.9 for row in card["figures"]] == [True, False, True]

    def run(*words):
        return pd.read_csv(io.StringIO(firesift("danger", *words).out))

    rows = run("predict", data / ALGERIA)
    assert (rows["predicted"].str.replace("_", " ") == rows["classes"].str.strip()).mean() > 0.9
    bounds = "--set", "month=8", "--set", "FFMC=60..90"
    low, high = (run("optimise", goal, *bounds).iloc[0] for goal in ("--lowest", "--highest"))
    within = rows["p_fire"][(rows["month"] == 8) & rows["ffmc"].between(60, 90)]
    assert low["p_fire"] <= within.min() < within.max() <= high["p_fire"]
    assert (high["month"], 60 <= low["ffmc"] < high["ffmc"] <= 90) == (8, True)
    assert (
        run("predict", *(f"--set={name}={low[name]}" for name in card["inputs"]))["p_fire"][0]
        == low["p_fire"]
    )
    assert "also needs" in firesift("danger", "predict", "--set", "temp=30").err

    with WeatherStandIn() as service:
        publish_danger(
            configure(service.settings()),
            box_region("22,39,22.5,39.5"),
            date(2025, 8, 14),
            tmp_path,
        )
    with rasterio.open(tmp_path / "danger.tif") as file:
        assert file.descriptions[7] == "p_fire 2025-08-14"
        assert ((file.read(8) >= 0) & (file.read(8) <= 1)).all()


def test_firesensenet_has_the_papers_layers():
    names = ["x", "y", "month", "weekday", "ffmc", "dmc", "dc", "isi", "temp", "rh", "wind", "rain"]
    network = FireSenseNet(np.eye(12, dtype=np.float32), names, 2, 0.3)
    dense = [(m.in_features, m.out_features) for m in network.modules() if isinstance(m, nn.Linear)]
    assert dense == [(2, 32), (32, 16), (16 + 16 + 48 + 16, 64), (64, 32), (32, 1)]
    assert [network.branches[name][2].hidden_size for name in ("time", "weather")] == [16, 16]
    assert network.branches["indices"][2].weight.shape == (16, 1, 2)
