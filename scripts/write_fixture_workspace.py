"""Write a small simulated workspace with one of everything, which later versions must open.

Run it as a module, once for each new format, and keep the zips of the earlier ones.
"""

import contextlib
import os
import re
import shutil
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
import pandas as pd
import torch
from pytorch_lightning import Trainer

from firesift.connectors.files.daily_tables import read_daily_table
from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.demo import summer
from firesift.demo.firms import firms_csv
from firesift.demo.server import Request, Response, StandIn
from firesift.demo.services import Services, simulated_services
from firesift.flows.backfill import run_backfill
from firesift.flows.danger import train as danger
from firesift.flows.detections.ingest import ingest
from firesift.flows.modelling.registry import promote
from firesift.flows.photos.run import PhotoRun
from firesift.flows.photos.score import Scorer, load_photo_model
from firesift.flows.photos.train import train_photos
from firesift.flows.tasks import Tasks
from firesift.flows.train import train
from firesift.flows.weekly import run_week
from firesift.models.card import Recipe
from firesift.models.photos.model import PhotoRecipe
from firesift.storage.selection import Selection
from firesift.storage.workspace import FORMAT, Workspace
from tests.photo_builders import labelled_folder, scene, tags
from tests.support import run_night

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
ROOT = Path("workspace")
REGION = "21.5,39,23,40.8"
KEYLESS_REGION = "23.3,37.9,23.8,38.3"
DISTINCT_WEIGHTS = 251
SETTINGS = f"""\
region = "{REGION}"
simulated = true
history_days = 400
context = "weather,terrain"
danger = true
danger_degrees = 1
weather_free_limits = true
"""


class Receiver(StandIn):
    status = 200

    def respond(self, request: Request) -> Response:
        return Response(b"", self.status)


class StoppedError(Exception):
    pass


def opened(**variables: str) -> Workspace:
    """Addresses and keys go in variables, so that the workspace holds none."""
    os.environ.update({f"FIRESIFT_{name.upper()}": value for name, value in variables.items()})
    return Workspace(ROOT)


def with_modis(rows: pd.DataFrame) -> pd.DataFrame:
    modis = rows[::15].assign(satellite="Aqua", instrument="MODIS", confidence_percent=70, scan=1)
    return pd.concat([rows, modis.astype(schema.DTYPES)], ignore_index=True)


def add_file(rows: pd.DataFrame) -> None:
    """A download from before the nights' history, with one bad row."""
    early = rows[(rows["satellite"] == "NOAA20") & (rows["acquired_at"] < "2024-05-10")]
    lines = firms_csv(early, "VIIRS_NOAA20", "archive", standard=True).splitlines()
    lines.append(b"north," + lines[-1].partition(b",")[2])
    Path("download.csv").write_bytes(b"\n".join(lines) + b"\n")
    ingest(opened(), [Path("download.csv")])


def add_nights(services: Services, receiver: Receiver) -> None:
    eve = summer.NIGHT - timedelta(days=1)
    services.firms.now = eve
    run_night(opened(**services.settings() | {"firms_key": ""}), KEYLESS_REGION, eve)
    workspace = opened(**services.settings())
    run_night(workspace, REGION, eve)
    receiver.status = 500  # from here on, alerts stay pending
    services.firms.now = summer.NIGHT
    run_night(workspace, REGION, summer.NIGHT)
    two_days = DayRange(summer.DAYS.last - timedelta(days=1), summer.DAYS.last)
    enough_for_fusion = DayRange(date(2024, 7, 10), date(2024, 7, 24))
    for days in (two_days, enough_for_fusion):
        run_backfill(Selection(workspace, None, days, summer.NIGHT), ["ndvi"], False, Tasks())


def add_week(services: Services) -> None:
    """Standard processing catches up with the nights, and moves their detections a little."""
    firms = services.firms
    newly_standard = firms.rows["acquired_at"].between("2025-08-01", "2025-08-10")
    firms.rows.loc[newly_standard, "latitude"] += 0.0005
    firms.standard_until = summer.NIGHT.date() - timedelta(days=5)
    run_week(opened(), [REGION], summer.NIGHT, Tasks())


def add_models(workspace: Workspace) -> None:
    for kind in ("ensemble", "fusion"):
        train(workspace, Recipe(kind=kind, epochs=1), Tasks())
    promote(workspace, next(ROOT.glob("models/trees-*")).name)


def add_checkpoint(workspace: Workspace) -> None:
    save = Trainer.save_checkpoint

    def save_and_stop(*arguments: object, **options: object) -> None:
        save(*arguments, **options)
        raise StoppedError

    with (
        mock.patch.object(Trainer, "save_checkpoint", save_and_stop),
        contextlib.suppress(StoppedError),
    ):
        train(workspace, Recipe(kind="ensemble", epochs=2), Tasks())


def shrunk(value: Any) -> Any:
    """A checkpoint's content, with repeating weights and without the folder's absolute path."""
    if isinstance(value, dict):
        for key, each in value.items():
            value[key] = shrunk(each)
    elif isinstance(value, torch.Tensor) and value.is_floating_point():
        return torch.from_numpy(repeating(value.numpy()))
    elif isinstance(value, str):
        return re.sub(f"^/.*/(?={ROOT}/)", "", value)
    return value


def repeating(weights: np.ndarray) -> np.ndarray:
    return np.resize(weights.ravel()[:DISTINCT_WEIGHTS], weights.shape)


def shrink_networks() -> None:
    """Networks of one epoch know nothing, and their random weights would take 9 MB in the zip."""
    for path in ROOT.glob("checkpoints/**/*.ckpt"):
        torch.save(shrunk(torch.load(path, weights_only=True)), path)
    for path in [*ROOT.glob("models/ensemble-*/*.onnx"), *ROOT.glob("models/fusion-*/*.onnx")]:
        network = onnx.load(path)
        for tensor in network.graph.initializer:
            if tensor.data_type == onnx.TensorProto.FLOAT:
                weights = repeating(onnx.numpy_helper.to_array(tensor))
                tensor.CopyFrom(onnx.numpy_helper.from_array(weights, tensor.name))
        onnx.save(network, path)


def add_danger_model(workspace: Workspace) -> None:
    days = pd.DataFrame(np.random.default_rng(0).uniform(10, 40, (80, 2)), columns=["temp", "rh"])
    days.assign(fire=(days["temp"] > days["rh"]) * 1).to_csv("days.csv", index=False)
    table = read_daily_table(Path("days.csv"))
    danger.train_danger(workspace, table, danger.DangerRequest("dt", repeats=1))


def add_photo(workspace: Workspace) -> None:
    recipe = PhotoRecipe(kind="cnn13", epochs=10)
    train_photos(workspace, labelled_folder(Path("labelled"), 6), None, recipe, None)
    scene(True).save("fire.jpg", exif=tags(22.1, 39.5, "2025:08:13 15:00:00"))
    scorer = Scorer(load_photo_model(workspace, None))
    PhotoRun(workspace, scorer, Path("photos.csv"), True).once([Path("fire.jpg")])


def write_workspace() -> None:
    ROOT.mkdir()
    (ROOT / "firesift.toml").write_text(SETTINGS)
    with simulated_services() as services, Receiver() as receiver:
        services.firms.rows = with_modis(services.firms.rows)
        opened(**services.settings(), alert_urls=receiver.url.replace("http", "json"))
        add_file(services.firms.rows)
        add_nights(services, receiver)
        add_week(services)
        for add in (add_models, add_checkpoint, add_danger_model, add_photo):
            add(opened())
    shrink_networks()
    # Pages are written again from the data, and would triple the size.
    for page in [*ROOT.rglob("*.html"), *ROOT.glob(".locks/*")]:
        page.unlink()


if __name__ == "__main__":
    out = Path(sys.argv[1]) if len(sys.argv) > 1 else FIXTURES / f"workspace-{FORMAT}.zip"
    out = out.resolve()
    if out.exists():
        sys.exit(f"{out} exists. It stands for what users have stored, so it is never rewritten.")
    for variable in [name for name in os.environ if name.upper().startswith("FIRESIFT_")]:
        del os.environ[variable]
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        write_workspace()
        print(shutil.make_archive(str(out.with_suffix("")), "zip", ROOT))
