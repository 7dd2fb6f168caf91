"""Training, testing and comparing, on Greece's real rows."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firesift import api
from firesift.core.errors import InputError, TooFewLabelsError
from firesift.flows.detections.ingest import ingest
from firesift.flows.modelling.assembly import labelled
from firesift.flows.modelling.registry import load_model
from firesift.models.card import Recipe
from firesift.models.comparison import differences
from firesift.models.splits import TEST, UNUSED, VALIDATE, split
from firesift.storage.workspace import Workspace
from tests.support import detections, everything, store

pytestmark = pytest.mark.filterwarnings("ignore:.*(no list of flare|rows to the starter)")


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("greece"))
    ingest(workspace, [data / "greece/viirs-snpp_2019-2022.csv.gz"])
    return workspace, api.train(workspace=workspace.root, test_from="2022-01-01")


@pytest.fixture
def greece(trained, workspace):
    shutil.copytree(trained[0].root, workspace.root)
    return workspace


def test_no_fire_of_greece_lies_in_two_parts(data, workspace):
    ingest(workspace, sorted(data.glob("firms/modis/*202[01]*Greece*")))
    rows = api.load_dataset(workspace.root, columns="split,event_id,acq_date")
    assert rows.groupby("event_id")["split"].nunique().max() == 1
    assert rows.loc[rows["split"] == "validation", "acq_date"].nunique() > 20
    assert (rows["split"] == "unused").mean() < 0.05


@given(st.integers(0, 2**31 - 1), st.sampled_from(["forward", "places"]))
def test_any_fires_stay_whole(seed, name):
    random = np.random.default_rng(seed)
    fire = random.integers(60, size=400)
    day = random.integers(200, size=60)[fire] + random.integers(9, size=400)
    longitude, latitude = random.uniform(20, 23, (2, 60))[:, fire] + random.normal(
        0, 0.05, (2, 400)
    )
    times = pd.to_datetime(day, unit="D", origin="2021-01-01", utc=True)
    rows = pd.DataFrame({"acquired_at": times, "longitude": longitude, "latitude": latitude})
    part = split(name, rows.assign(fire=fire), Recipe(seed=seed))
    assert pd.Series(part).groupby(fire).nunique().max() == 1
    if name == "forward":
        assert day[part <= VALIDATE].max() < day[part == TEST].min()


def test_a_sample_to_learn_from_leaves_the_test_rows_whole(trained):
    data = labelled(everything(trained[0]))
    few = data.to_learn(Recipe(max_rows=300))
    part = split("forward", data.rows, Recipe())
    assert (few.part < TEST).sum() == 300
    assert UNUSED not in few.part
    assert list(few.rows["id"][few.part == TEST]) == list(data.rows["id"][part == TEST])


def test_a_model_of_greece_is_no_worse_than_the_starter_and_can_be_compared(
    trained, greece, firesift
):
    assert "rows that neither learnt from" in trained[1].why
    assert str(trained[1].card.last_day) <= "2021-12-31"
    found = json.loads(firesift("models", "compare", "trees", "starter", "--json").out)
    assert found["first_day"] >= "2022-01-01"
    for name in ("fire_recall", "other_recall"):
        figure = found["figures"]["undisputed"][name]
        assert figure["first"] >= figure["second"] > 0.9
    assert "rows to the starter" in firesift("models", "compare", "trees", "starter").out


def test_a_paired_interval_sees_a_small_difference_that_holds_everywhere():
    place, truth = np.arange(2000) // 20, np.zeros(2000, int)
    worse = (np.arange(2000) % 20 <= place % 15).astype(int)
    better = worse * (np.arange(2000) % 20 > 0)
    found = differences(truth, better, worse, place)["accuracy"]
    assert (found.sign, found.interval) == (1, pytest.approx([0.05, 0.05]))


def test_evaluate_tests_the_model_that_it_names(greece, firesift):
    report = json.loads(firesift("evaluate", "--model", "starter", "--json").out)
    (own,) = (
        r for r in report["figures"] if (r["answers"], r["labels"]) == ("model", "undisputed")
    )
    firesift("models", "promote", "starter")
    rows = api.load_dataset(greece.root, first="2022-01-01", columns="corrected_label,class")
    fires = rows[rows["corrected_label"].eq(0).fillna(False)]
    assert own["rows"] == pytest.approx(rows["corrected_label"].count(), abs=5)
    assert own["fire_recall"] == pytest.approx((fires["class"] == "vegetation_fire").mean(), 1e-3)
    assert "refits" not in report

    refused = firesift("evaluate", "--model", "starter", "--to", "2021-12-31")
    assert (refused.status, "No labelled row is left to test on" in refused.err) == (1, True)


def test_choosing_later_days_lets_no_learnt_fire_be_tested(greece):
    days = {"workspace": greece.root, "last": "2021-08-20"}
    card = api.train(workspace=greece.root, test_from="2021-08-06", last="2021-08-20").card
    whole, later = (api.compare(card.id, card.id, first=f, **days) for f in (None, "2021-08-08"))
    assert later["rows"][0] <= whole["rows"][0] < 2000


def test_the_report_says_when_its_rows_are_not_those_of_the_card(greece, firesift):
    assert "of another" not in firesift("evaluate", "--model", "trees").out
    store(greece, detections({"acq_date": "2023-03-01", "version": "2", "type": 0}))
    assert "The figures on its card are of another" in firesift("evaluate", "--model", "trees").out


def test_an_export_trains_the_same_model_whatever_the_workspace_becomes(
    trained, greece, firesift, data, tmp_path, configure
):
    firesift("export", "--out", tmp_path / "greece.parquet")
    ingest(greece, sorted(data.glob("firms/modis/*2021*Greece*")))
    (tmp_path / "sites.csv").write_text("latitude,longitude,name\n40.7,22.95,Works\n")
    configure(known_sites=tmp_path / "sites.csv", lists=data / "lists")
    options = {"workspace": greece.root, "dataset": tmp_path / "greece.parquet"}
    card, before = api.train(test_from="2022-01-01", **options).card, trained[1].card
    assert load_model(greece, card.id).graphs == load_model(greece, before.id).graphs
    assert (card.calibration, card.figures) == (before.calibration, before.figures)
    assert card.lineage == before.lineage.model_copy(update={"dataset": "greece.parquet"})
    assert (
        api.evaluate(card.id, **options)["accuracy"][0]
        == card.figures["model"]["undisputed"].accuracy
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--out", "d.csv"], "is no Parquet file"),
        (["--out", "d.parquet", "--columns", "id,label"], "doesn't say what it was made from"),
        (["--out", "d.parquet", "--columns", "history"], "lacks the column id"),
    ],
)
def test_a_file_that_is_no_dataset_of_record(
    workspace, firesift, tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(tmp_path)
    store(workspace, detections({}))
    firesift("export", *words)
    with pytest.raises(InputError, match=message):
        api.train(dataset=words[1], workspace=workspace.root)


def test_days_a_region_and_inputs_are_chosen(greece):
    box = (22, 37, 25, 41)
    options = {"workspace": greece.root, "region": box, "first": "2020-01-01", "last": "2021-12-31"}
    card = api.train(inputs="Pixel,site_days_365d", without=["frp"], **options).card
    assert set(card.inputs) == {*api.inputs().query("group == 'pixel'").index, "site_days_365d"} - {
        "frp"
    }
    (learnt,) = card.learnt_from
    assert (learnt.box, learnt.first_day.year, learnt.last_day.year) == (box, 2020, 2021)
    with pytest.raises(InputError, match="Did you mean history"):
        api.train(inputs="histroy", **options)
    with pytest.raises(InputError, match="hours after a detection"):
        api.train(inputs="temperature_2m_max", **options)
    with pytest.raises(TooFewLabelsError, match="left to test on"):
        api.train(test_from="2022-06-01", **options)
    with pytest.raises(TooFewLabelsError):
        api.train(test_from="2019-01-01", **options)
