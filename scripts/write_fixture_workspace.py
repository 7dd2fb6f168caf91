"""Write a small workspace from simulated data, which later versions must still open.

Run it as a module, once for each new format, and keep the zips of the earlier ones.
"""

import contextlib
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.connectors.files.daily_tables import read_daily_table
from firesift.core.coverage import DayRange
from firesift.core.settings import Settings
from firesift.demo import summer
from firesift.demo.services import simulated_services
from firesift.flows.backfill import run_backfill
from firesift.flows.danger.train import Request, train_danger
from firesift.flows.detections.selection import Selection
from firesift.flows.modelling.registry import promote
from firesift.flows.night import run_night
from firesift.flows.orchestration.tasks import Tasks
from firesift.flows.photos.run import PhotoRun
from firesift.flows.photos.score import Scorer, load_photo_model
from firesift.flows.photos.train import train_photos
from firesift.flows.train import train
from firesift.models.card import Recipe
from firesift.models.photos.model import PhotoRecipe
from firesift.storage.workspace import FORMAT, Workspace
from tests.photo_builders import labelled_folder, scene, tags

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
REGION = "21.5,39,23,40.8"


def add_detections(root: Path) -> Workspace:
    with simulated_services() as services:
        own = {"simulated": True, "history_days": 400, "danger": True, "danger_degrees": 1}
        workspace = Workspace(
            root, Settings(**services.settings(), **own, context="weather,terrain")
        )
        run_night(workspace, REGION, summer.NIGHT - timedelta(days=1), Tasks())
        # Standard processing catches up, and supersedes some rows.
        services.firms.standard_until += timedelta(days=10)
        run_night(workspace, REGION, summer.NIGHT, Tasks())
        two_days = DayRange(summer.DAYS.last - timedelta(days=1), summer.DAYS.last)
        run_backfill(Selection(workspace, None, two_days, summer.NIGHT), ["ndvi"], False, Tasks())
    promote(workspace, train(workspace, Recipe(), Tasks()).card.id)
    return workspace


def add_danger_model(workspace: Workspace, folder: Path) -> None:
    days = pd.DataFrame(np.random.default_rng(0).uniform(10, 40, (80, 2)), columns=["temp", "rh"])
    days.assign(fire=(days["temp"] > days["rh"]) * 1).to_csv(folder / "days.csv", index=False)
    train_danger(workspace, read_daily_table(folder / "days.csv"), Request("dt", repeats=1))


def add_photo(workspace: Workspace, folder: Path) -> None:
    recipe = PhotoRecipe(kind="cnn13", epochs=10)
    train_photos(workspace, labelled_folder(folder / "labelled", 6), None, recipe, None)
    scene(True).save(folder / "fire.jpg", exif=tags(22.1, 39.5, "2025:08:13 15:00:00"))
    scorer = Scorer(load_photo_model(workspace, None))
    PhotoRun(workspace, scorer, folder / "photos.csv", True).once([folder / "fire.jpg"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        workspace = add_detections(Path("workspace"))
        add_danger_model(workspace, Path())
        add_photo(workspace, Path())
        # Pages are written again from the data, and would triple the size.
        for page in [*workspace.root.rglob("*.html"), *workspace.root.glob(".locks/*")]:
            page.unlink()
        print(shutil.make_archive(str(FIXTURES / f"workspace-{FORMAT}"), "zip", workspace.root))
