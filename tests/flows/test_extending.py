"""The recipes of docs/architecture.md: a module, and a line in a list."""

import json
from collections import Counter

import geopandas as gpd
import pandas as pd
import pytest

from firesift.core.health import Check
from firesift.demo.firms import FirmsStandIn
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.facts.listed import FACTS
from firesift.flows.context.partitions import PerDetectionSource, Sampled
from firesift.flows.context.sources import SOURCES
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.layers import LAYERS
from firesift.storage.layers import LayerFormat
from firesift.storage.styles import Marker, categorized
from tests.support import Receiver, backfill, detections, moment, read_layer, run_night, store


class Roads(PerDetectionSource):
    name = "roads"
    columns = {"road_km": "float64"}  # noqa: RUF012
    inputs = ("road_km",)
    status_column = "road_km"
    costs = ("road_requests",)

    def sample(self, workspace, detections, deadline):
        return Sampled(pd.DataFrame({"road_km": detections["latitude"] - 39}), [])

    def partition_costs(self, detections):
        return Counter(road_requests=len(detections))

    def checks(self, settings):
        yield Check("roads", lambda: "the map opens", "Check the map.")


HOTTEST = Layer(
    LayerFormat("hottest", categorized("'all'", {"all": Marker("hot", "star", "red", 4, "black")})),
    lambda snapshot: snapshot.detections.nlargest(1, "frp")[["id", "frp", "longitude", "latitude"]],
)


CREWS = Fact(
    {"crews": FactColumn("Crews", "How many a fire of its power needs", dtype="float64")},
    look_up=lambda record, fires, now: pd.DataFrame({"crews": fires["peak_frp"] / 100}),
    stamp=lambda workspace, now: "",
)


@pytest.fixture
def added():
    SOURCES.append(Roads())
    LAYERS.append(HOTTEST)
    yield
    SOURCES.pop()
    LAYERS.pop()


def test_a_new_source_reaches_every_command(added, configure, firesift, tmp_path):
    workspace = configure(context="roads")
    store(workspace, detections({}, {"latitude": 40}))
    plan = json.loads(firesift("backfill", "--plan", "--only", "Roads", "--json").out)
    assert (plan["road_requests"], plan["weather_calls"]) == (2, 0)
    assert backfill(workspace, "roads")[0].new == {"roads": 2}
    assert json.loads(firesift("status", "--json").out)["context_filled"]["roads"] == 1
    assert "the map opens" in firesift("doctor").out
    firesift("export", "--out", tmp_path / "rows.csv")
    assert sorted(pd.read_csv(tmp_path / "rows.csv")["road_km"]) == [0.5, 1]
    firesift("score", "--from", "2025-08-14", "--out", tmp_path / "out.geojson")
    assert read_layer(tmp_path / "out.geojson")["inputs"].str.endswith(",roads").all()


def test_a_new_source_and_layer_reach_the_night(added, configure, firesift, tmp_path):
    with FirmsStandIn(detections({}, {"latitude": 40, "frp": 9}), moment("2025-08-14T04")) as firms:
        workspace = configure(firms.settings(with_key=True), context="roads", history_days=3)
        run_night(workspace, "20,38,24,41", firms.now)
    assert (workspace.root / "roads/month=2025-08").exists()
    (folder,) = workspace.root.glob("layers/*")
    firesift("score", "--from", "2025-08-14", "--layer", "hottest", "--out", tmp_path / "h.geojson")
    for table in (
        read_layer(folder / "hottest.geojson"),
        gpd.read_file(folder / "firesift.gpkg", layer="hottest"),
        read_layer(tmp_path / "h.geojson"),
    ):
        assert table["frp"].tolist() == [9]
    assert "star" in (folder / "hottest.qml").read_text()


def test_an_unknown_name_is_refused_with_the_known_ones(configure, firesift, tmp_path):
    assert "firms, weather, terrain, ndvi" in firesift("backfill", "--only", "ndv").err
    score = "score", "--from", "2025-08-14", "--out", tmp_path / "a.geojson"
    assert "events, sites" in firesift(*score, "--layer", "fires").err
    configure(context="wether")
    assert "weather, terrain, ndvi" in firesift("doctor").out


def test_a_new_fact_reaches_the_events_the_season_and_the_posts(configure):
    rows = detections({"frp": 300}, {"acq_time": 1100, "frp": 900})
    with FirmsStandIn(rows, moment("2025-08-14T04")) as firms, Receiver() as gis:
        workspace = configure(
            firms.settings(True), context="none", history_days=3, geojson_urls=gis.url
        )
        run_night(workspace, "20,38,24,41", firms.now)  # so that the season lacks its column
        firms.now = moment("2025-08-14T14")
        FACTS.append(CREWS)
        try:
            run_night(workspace, "20,38,24,41", firms.now)
        finally:
            FACTS.pop()
    events = gpd.read_file(next(workspace.root.glob("layers/*/events.geojson")))
    season = gpd.read_file(workspace.root / "gis/season.gpkg", layer="fires")
    posted = gpd.GeoDataFrame.from_features(json.loads(gis.requests[-1].body))
    assert [table["crews"].tolist() for table in (events, season, posted)] == [[9]] * 3
