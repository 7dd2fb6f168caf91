import json
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest

from firesift.core.errors import WorkspaceError
from firesift.core.schema import DTYPES
from firesift.core.settings import Settings
from firesift.dataset.world import known_world
from firesift.demo import summer
from firesift.features.inputs import model_inputs
from firesift.flows.modelling.assembly import labelled
from firesift.flows.tasks import Tasks
from firesift.flows.train import train
from firesift.models import trees
from firesift.models.card import Calibration, Recipe
from firesift.models.comparison import should_take_over
from firesift.models.figures import ALONE, intervals, places
from firesift.models.reasons import sources_used
from firesift.models.serving import session
from firesift.models.splits import TEST, split
from firesift.models.training import train_model
from firesift.storage.detections import DetectionStore
from firesift.storage.workspace import Workspace
from tests.support import daily, detections, everything, run_command, store


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    store(workspace := Workspace(tmp_path_factory.mktemp("simulated")), summer.simulate())
    return labelled(everything(workspace))


@pytest.fixture(scope="module")
def examples(simulated):
    return simulated.to_learn(Recipe())


@pytest.fixture(scope="module")
def model(examples):
    return train_model(examples, Recipe()).with_card(knows_sites=True)


def test_each_area_is_validated_on_its_own_last_days():
    rows = detections(*daily("2018-12-31", 100), *daily("2025-12-31", 100, longitude=-70))
    assert (
        split("forward", rows.assign(fire=range(200)), Recipe()).tolist()
        == ([0] * 70 + [1] * 15 + [2] * 15) * 2
    )


def test_it_beats_the_baselines_on_rows_that_it_never_saw(model, examples):
    assert not model.card.learnt(examples.rows[examples.part == TEST]).any()
    accuracy = {name: f["undisputed"].accuracy for name, f in model.card.figures.items()}
    accuracy.pop(ALONE, None)
    assert accuracy.pop("model") > max(*accuracy.values(), 0.97)


def test_the_same_seed_gives_the_same_model(model, examples):
    assert train_model(examples, Recipe()).graphs == model.graphs


def test_the_exported_graph_agrees_with_lightgbm(examples):
    table = examples.thinned.select_dtypes("number")
    settings = trees._SHARED | trees._FIRE | {"num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(table, examples.is_fire))
    graph = session(trees._graph(settings, table, examples.is_fire), 1)
    served = graph.run(["probabilities"], {"table": table.to_numpy()})[0][:, 1]
    np.testing.assert_allclose(served, booster.predict(table, num_threads=1), atol=1e-4)


def test_the_rule_for_taking_over(model, examples):
    timid = model.with_card(calibration=Calibration(intercept=-30))
    eager = model.with_card(calibration=Calibration(intercept=30))
    assert should_take_over(model, timid, examples)[0]
    assert not should_take_over(timid, model, examples)[0]
    assert not should_take_over(eager, model, examples)[0]
    everything = model.card.learnt_from[0].model_copy(update={"last_day": summer.DAYS.last})
    verdict, why = should_take_over(model, timid.with_card(learnt_from=[everything]), examples)
    assert not verdict
    assert "only 0 fire rows" in why


def test_better_overall_is_not_enough_if_it_finds_fewer_fires(model, examples):
    eager = model.with_card(calibration=Calibration(intercept=30))
    classes = examples.classes.copy()
    classes[np.flatnonzero(classes == 2)[-3:]] = 0
    assert not should_take_over(model, eager, replace(examples, classes=classes))[0]


def test_train_promote_and_roll_back(firesift, workspace, examples, prefect_server):
    def serving():
        return next(m["id"] for m in json.loads(firesift("models", "--json").out) if m["serving"])

    store(workspace, summer.simulate())
    words = "train", "--seed", 3, "--json", "--workspace", workspace.root
    trained = json.loads(run_command(*words, **prefect_server.environment).stdout)
    card = trained["card"]
    assert (card["recipe"]["seed"], card["learnt_from"][0]["first_day"]) == (3, "2024-05-01")
    assert (serving() == card["id"]) == trained["took_over"]
    firesift("models", "promote", "trees")
    assert serving() == card["id"]
    firesift("models", "promote", "previous")
    assert serving().startswith("starter")
    stored = {path.suffix for path in (workspace.root / "models" / card["id"]).glob("[!.]*")}
    assert stored == {".json", ".onnx"}


@pytest.mark.parametrize(("label", "message"), [(None, "has a label"), (0, "0 other detections")])
def test_too_few_labels(workspace, examples, label, message):
    rows = examples.rows.loc[examples.is_fire, list(DTYPES)].assign(
        type=lambda r: pd.Series(label, r.index, "Int8")
    )
    DetectionStore(workspace).add(rows, [])
    with pytest.raises(WorkspaceError, match=message):
        train(everything(workspace), Recipe(kind="ensemble"), Tasks())


def test_intervals_resample_sites_and_not_rows():
    truth, predicted = np.zeros(1000, int), np.repeat([0, 2], [900, 100])
    by_row = intervals(truth, predicted, np.arange(1000))["accuracy"]
    by_site = intervals(truth, predicted, np.arange(1000) // 100)["accuracy"]
    assert by_site[0] < 0.75 < 0.87 < by_row[0]


def test_no_site_is_on_both_sides_of_the_split_by_place(examples):
    part, site = split("places", examples.rows, Recipe()), places(examples.rows)
    assert (part == TEST).any()
    assert not set(site[part == TEST]) & set(site[part < TEST])


def test_one_place_gives_an_interval_of_no_width():
    found = intervals(np.zeros(4, int), np.array([0, 0, 0, 2]), np.zeros(4, int))
    assert found == {"accuracy": [0.75, 0.75], "fire_recall": [0.75, 0.75], "other_recall": None}


def test_a_new_context_source_is_thinned_learnt_and_named(simulated):
    def assemble(rows):
        rows = rows.assign(soil_class=pd.Series(3, rows.index, "Int64"))
        return rows, model_inputs(rows, simulated.past, simulated.coverage, sources, world=world)

    sources, world = {"soil": ("soil_class",), "snow": ("snow_depth",)}, known_world(Settings())
    examples = replace(simulated, sources=sources, assemble=assemble).to_learn(
        Recipe(max_rows=2000)
    )
    assert examples.thinned["soil_class"].isna().mean() == pytest.approx(0.5, abs=0.05)
    card = train_model(examples, Recipe()).card
    assert "soil_class" in card.inputs
    assert card.absent == ["snow"]
    assert sources_used(examples.inputs, sources)[-1] == "firms,history,atlas,soil"
