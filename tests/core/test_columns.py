from datetime import date

import pandas as pd

from firesift.core.columns import TABLES, describe
from firesift.core.coverage import ALL_DAYS
from firesift.core.danger import USUAL_INPUTS
from firesift.core.region import box_region
from firesift.demo.weather import WeatherStandIn
from firesift.fires.facts.listed import fact_columns
from firesift.flows.danger.layer import publish_danger
from firesift.flows.export import DetectionExport
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.on_demand import ScoredRows
from firesift.flows.scoring.score import score
from firesift.outputs.layers.layers import LAYERS
from firesift.storage.selection import Selection
from tests.support import detections, moment, store


def test_every_column_of_the_dataset_has_an_entry(workspace):
    store(workspace, detections({}))
    selection = Selection(workspace, None, ALL_DAYS, moment("2026-01-01"))
    export = DetectionExport(selection, answers=True)
    assert set(pd.concat(export.chunks())) == set(export.columns) == set(TABLES["dataset"])
    assert set(load_model(workspace).card.inputs) <= set(TABLES["inputs"])


def test_every_property_of_a_layer_has_an_entry(workspace):
    rows = score(workspace, detections({}), load_model(workspace))
    snapshot = ScoredRows(workspace, rows, None, rows).snapshot()
    for layer in LAYERS:
        written = set(layer.format.properties or layer.table(snapshot)) - {"geometry"}
        assert written - {*TABLES[layer.name], *fact_columns()} == set()


def test_every_column_of_fire_danger_has_an_entry(configure):
    with WeatherStandIn() as weather:
        workspace = configure(weather.settings(), danger_degrees=1)
        grid, _ = publish_danger(workspace, box_region("22,38,23,39"), date(2026, 8, 1))
    assert set(grid) - set(TABLES["danger"]) == {"geometry"}
    assert set(USUAL_INPUTS) <= set(TABLES["danger_inputs"])


def test_no_two_inputs_share_a_name():
    assert len({column.label for column in TABLES["inputs"].values()}) == len(TABLES["inputs"])


def test_a_column_without_an_entry_keeps_its_name():
    assert describe("inputs", "soil_moisture") == "soil moisture"
    assert describe("hottest", "frp") == "frp"
    assert describe("events", "growth_km2").startswith("Growth (km²): ")
