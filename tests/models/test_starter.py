import pandas as pd
import pytest

from firesift.connectors.firms.files import read_download
from firesift.core.coverage import coverage_of_file
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import score
from tests.support import CORINTH, boeotia_fire, daily, detections, inside

ALIAGA = (26.925, 38.730, 26.965, 38.760)


def answers(workspace, rows):
    return score(workspace, rows, load_model(workspace), coverage_of_file(rows))


def test_it_reads_no_coordinates(workspace):
    names = load_model(workspace).card.inputs
    assert not {"latitude", "longitude"}.intersection(names)


def test_it_learnt_from_no_row_of_the_year_that_tests_it(workspace):
    assert max(each.last_day.year for each in load_model(workspace).card.learnt_from) == 2021


def test_known_wildfires_and_plants(data, workspace):
    for file, places in pd.read_csv(data / "firms/known_places.csv").groupby("file"):
        scored = answers(
            workspace, read_download(data / "firms" / file).detections.assign(type=None)
        )
        day = scored["acquired_at"].dt.strftime("%Y-%m-%d")
        for place in places.itertuples():
            there = inside(scored, place.west, place.south, place.east, place.north)
            predicted = scored["class"][there & day.between(place.first_day, place.last_day)]
            fire = (predicted == "vegetation_fire").mean()
            assert fire >= 0.995 if place.kind == "wildfire" else fire <= 0.03, place.name


def test_no_shoreline_pixel_of_the_boeotia_fire_is_offshore(workspace, aegean):
    scored = answers(workspace, aegean)
    assert set(scored["class"][boeotia_fire(scored)]) == {"vegetation_fire"}


@pytest.mark.parametrize("plant", [CORINTH, ALIAGA])
@pytest.mark.parametrize("part", ["middle", "start"])
def test_a_fire_that_overruns_a_plant_is_still_a_fire(workspace, aegean, plant, part):
    rows, fire = aegean.copy(), boeotia_fire(aegean)
    for column, centre in (("longitude", sum(plant[::2]) / 2), ("latitude", sum(plant[1::2]) / 2)):
        origin = rows[column][fire].median() if part == "middle" else rows[column][fire].iloc[0]
        rows.loc[fire, column] += centre - origin
    scored = answers(workspace, rows)
    overrun = scored[scored["id"].isin(rows["id"][fire]) & inside(scored, *plant)]
    assert len(overrun) > 20
    assert set(overrun["class"]) == {"vegetation_fire"}
    assert overrun["review"].mean() > 0.8


def test_high_power_at_a_site_hot_all_year_is_no_wildfire(workspace):
    usual = daily("2025-08-13", 180, step=2) + daily("2025-08-12", 20, step=18)
    rows = detections(*(row | {"bright_ti4": 308, "frp": 2} for row in usual), {"frp": 45})
    last = answers(workspace, rows).iloc[-1]
    assert (last["class"], last["reason"]) == ("static_land", "hot on 200 days of the past year")
    assert 0 < last["p_fire"] < 0.5


def test_open_sea_is_offshore(workspace):
    last = answers(workspace, detections({"longitude": 3.2, "latitude": 56.5})).iloc[0]
    assert (last["class"], last["inputs"]) == ("offshore", "firms")
    assert last["p_fire"] <= 0.02


@pytest.mark.parametrize(("label", "expected"), [("", "static_land"), (1, "volcano")])
def test_a_hot_steady_source_is_a_volcano_only_by_earlier_labels(workspace, label, expected):
    rows = detections(*daily("2025-08-14", 200, step=2, bright_ti4=350, frp=20, type=label))
    assert answers(workspace, rows)["class"].iloc[-1] == expected
