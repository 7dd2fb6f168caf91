from dataclasses import dataclass

import numpy as np
import pytest

from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import class_counts, score
from firesift.models.card import Recipe
from firesift.models.serving import Model
from firesift.storage.workspace import Workspace
from tests.support import detections

NO_ROWS = {"vegetation_fire": 0, "volcano": 0, "static_land": 0, "offshore": 0}


@dataclass(frozen=True)
class SureModel(Model):
    """Its network is sure of one output, for every row."""

    output: str = ""

    def _run(self, graph, inputs):
        row = [float(name == self.output) for name in self.card.recipe.outputs]
        return np.tile(row, (len(inputs), 1))


def paper_model(workspace, kind, output):
    card = load_model(workspace).with_card(recipe=Recipe(kind=kind, preset="paper")).card
    return SureModel(card, {}, output=output)


@pytest.fixture
def rows():
    return detections(*({"latitude": north, "longitude": 22.0} for north in (39.0, 39.5, 40.0)))


@pytest.fixture
def with_users_files(workspace, rows, tmp_path, monkeypatch):
    """The first row is at a known volcano, and the second is corrected to a fire."""
    (tmp_path / "sites.csv").write_text("latitude,longitude,name,class\n39,22,Cone,volcano\n")
    (tmp_path / "right.csv").write_text(f"id,class\n{rows['id'][1]},fire\n")
    monkeypatch.setenv("FIRESIFT_KNOWN_SITES", str(tmp_path / "sites.csv"))
    monkeypatch.setenv("FIRESIFT_CORRECTIONS", str(tmp_path / "right.csv"))
    return Workspace(workspace.root)


@pytest.mark.parametrize(
    ("kind", "output"), [("ensemble", "other"), ("fusion", "static_land"), ("fusion", "offshore")]
)
def test_users_files_leave_a_paper_models_other_rows_alone(with_users_files, rows, kind, output):
    scored = score(with_users_files, rows, paper_model(with_users_files, kind, output))
    assert scored["class"].tolist() == ["volcano", "vegetation_fire", output]
    assert scored["reason"][:2].tolist() == ["known site: Cone", "corrected by a user"]
    assert scored["p_fire"][1] == 1


def test_other_is_counted_if_the_model_has_it(workspace, rows):
    model = paper_model(workspace, "ensemble", "other")
    assert class_counts(score(workspace, rows, model)) == NO_ROWS | {"other": 3}
    assert class_counts(score(workspace, rows[:0], model)) == NO_ROWS | {"other": 0}
    assert list(class_counts(score(workspace, rows, load_model(workspace)))) == list(NO_ROWS)
