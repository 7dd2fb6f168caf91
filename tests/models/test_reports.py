import json

import numpy as np
import pandas as pd
import pytest

from firesift.models.report.mistakes import add_mistakes
from firesift.models.report.page import Page
from firesift.models.report.parts import Predictions
from firesift.models.report.verdict import against_baseline, percent


@pytest.mark.parametrize(
    ("baseline", "verdict"), [(0.7, "is better"), (0.85, "is not clearly"), (0.97, "is worse")]
)
def test_the_verdict_goes_by_the_interval(baseline, verdict):
    assert verdict in against_baseline(0.9, (0.8, 0.95), "guessing", baseline)


def test_nearly_all_is_not_rounded_to_all():
    assert [percent(share) for share in (0.99999, 1)] == ["99.9%", "100.0%"]


def test_missed_fires_stand_apart_from_false_alarms():
    p_fire = np.array([0.4, 0.1, 0.9, 0.6, 0.2])
    predictions = Predictions(np.array([0, 0, 0, 1, 1]), (p_fire < 0.5).astype(int), p_fire)
    rows, page = pd.DataFrame({"place": list("abcde"), "site": [1, 1, 2, 3, 4]}), Page("")
    add_mistakes(page, rows, predictions, one_for_each="site")
    assert page.data["missed_fires"] == [{"place": "b", "p_fire": 0.1, "wrong_there": 2}]
    assert page.data["false_alarms"] == [{"place": "d", "p_fire": 0.6, "wrong_there": 1}]


def test_a_danger_report_names_places_and_dates_but_no_path(firesift, tmp_path):
    lines = ["station,date,temp,rh,fire", "Athens,2020-05-01,3"]
    for number, day in enumerate(pd.date_range("2021-06-01", periods=60)):
        is_fire = number >= 30 or number == 3
        lines.append(f"Athens,{day:%Y-%m-%d},{10 + number / 2},{90 - number},{int(is_fire)}")
    table, out = tmp_path / "days.csv", tmp_path / "report.html"
    table.write_text("\n".join([*lines, "Athens,2021-09-01,20,50,1,9,9"]))
    firesift("danger", "train", table, "--model", "nb", "--repeats", 1, "--out", out)
    page, data = out.read_text(), out.with_suffix(".json").read_text()
    assert "from Athens, between 2021-06-01 and 2021-07-30" in page
    assert "Noon humidity (%)" in page
    assert json.loads(data)["missed_fires"][0]["date"] == "2021-06-04"
    assert json.loads(data)["skipped"][0]["file"] == "days.csv"
    assert str(tmp_path) not in page + data


def test_a_photo_report_has_no_path(small_model):
    page, data = (
        next(small_model.glob(f"reports/*.{end}")).read_text() for end in ("html", "json")
    )
    assert "colours alone" in page
    assert str(small_model.parent) not in page + data
