"""Write a small simulated workspace with one of everything, which later versions must open.

Run it as a module, once for each release, and keep the zips of the earlier ones.
"""

import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
import tomllib
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import geopandas as gpd
import numpy as np
import onnx
import pandas as pd
import shapely
import torch
from pytorch_lightning import Trainer

from firesift.connectors.files.daily_tables import read_daily_table
from firesift.core import schema
from firesift.core.coverage import ALL_DAYS, END_OF_TIME, DayRange
from firesift.demo import summer
from firesift.demo.firms import firms_csv
from firesift.demo.server import Request, Response, StandIn
from firesift.demo.services import Services, simulated_services
from firesift.fires.record import FireRecord
from firesift.flows.backfill import run_backfill
from firesift.flows.correct import decide, undo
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
from firesift.storage.workspace import Workspace
from tests.photo_builders import labelled_folder, scene, tags
from tests.support import detections, run_night

CHECKOUT = Path(__file__).parents[1]
ROOT = Path("workspace")
REGION = "21.5,39,23,40.8"
KEYLESS_REGION = "23.3,37.9,23.8,38.3"
DISTINCT_WEIGHTS = 251
AREAS = {"North": (21.5, 40, 23, 40.8), "South": (21.5, 39, 23, 40)}
CLINIC, KILN = (22.72, 39.62), (21.6, 39.1)
DISMISSED, RESTORED, CORRECTED = (21.7, 39.3), (21.9, 39.3), (22.1, 39.3)
# Each square of pixels: its corner, its day of August, its side, and each pixel's megawatts.
PATCHES = [
    # Two fires near the clinic, which then merge.
    ((22.7, 39.6), 11, 2, 90),
    ((22.73, 39.6), 12, 2, 90),
    ((22.7, 39.6), 13, 7, 40),
    (DISMISSED, 12, 2, 100),
    (RESTORED, 12, 2, 20),
    (CORRECTED, 12, 1, 20),
    (KILN, 12, 1, 3),
]
SETTINGS = f"""\
region = "{REGION}"
simulated = true
history_days = 400
context = "weather,terrain,land_cover"
areas = "areas.geojson"
assets = "assets.csv"
known_sites = "sites.csv"
corrections = "corrections.csv"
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


def with_patches(rows: pd.DataFrame) -> pd.DataFrame:
    pixels = [
        {
            "longitude": round(west + x * 0.0044, 5),
            "latitude": round(south + y * 0.0034, 5),
            "acq_date": f"2025-08-{day}",
            "acq_time": 1100,
            "daynight": "D",
            "frp": megawatts,
            "type": 0,
        }
        for (west, south), day, side, megawatts in PATCHES
        for x, y in np.ndindex(side, side)
    ]
    return pd.concat([rows, detections(*pixels)]).sort_values("acquired_at", ignore_index=True)


def add_users_files() -> None:
    boxes = [shapely.box(*bounds) for bounds in AREAS.values()]
    gpd.GeoDataFrame({"name": list(AREAS)}, geometry=boxes, crs=4326).to_file(
        ROOT / "areas.geojson"
    )
    (ROOT / "assets.csv").write_text("name,lon,lat\nClinic,{},{}\n".format(*CLINIC))
    (ROOT / "sites.csv").write_text("name,lon,lat\nKiln,{},{}\n".format(*KILN))
    (ROOT / "corrections.csv").write_text("id,class\n")


def add_decisions(workspace: Workspace, now: datetime) -> None:
    record = FireRecord(workspace)
    fires = record.fires(now)

    def fire_at(place: tuple[float, float]) -> str:
        is_near = (fires[["longitude", "latitude"]] - place).abs().lt(0.01).all(axis=1)
        return str(fires["id"][is_near].item())

    decide(workspace, fire_at(DISMISSED), "static_land", "a kiln", by="duty", is_sure=True)
    decide(workspace, fire_at(RESTORED), "volcano", by="duty", is_sure=True)
    undo(workspace, fire_at(RESTORED), by="duty")
    decide(workspace, record.members([fire_at(CORRECTED)])["id"].item(), "static_land", by="duty")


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
    add_decisions(workspace, eve)
    run_night(workspace, REGION, eve + timedelta(hours=1))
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
        train(
            Selection(workspace, None, ALL_DAYS, END_OF_TIME), Recipe(kind=kind, epochs=1), Tasks()
        )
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
        train(
            Selection(workspace, None, ALL_DAYS, END_OF_TIME),
            Recipe(kind="ensemble", epochs=2),
            Tasks(),
        )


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
    scorer = Scorer(load_photo_model(workspace, None, None, print))
    PhotoRun(workspace, scorer, Path("photos.csv"), True).once([Path("fire.jpg")])


def write_workspace() -> None:
    ROOT.mkdir()
    (ROOT / "firesift.toml").write_text(SETTINGS)
    with simulated_services() as services, Receiver() as receiver:
        services.firms.rows = with_patches(with_modis(services.firms.rows))
        add_users_files()
        address = receiver.url.replace("http", "json")
        opened(
            **services.settings(),
            alert_urls=address,
            geojson_urls=f"{receiver.url}/gis",
            recipients=json.dumps([{"urls": f"{address}/south", "areas": ["South"]}]),
            cache_folder=str(Path("cache").resolve()),
        )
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
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    default = CHECKOUT / "tests" / "fixtures" / f"workspace-{version}.zip"
    out = Path(sys.argv[1] if len(sys.argv) > 1 else default).resolve()
    if out.exists():
        sys.exit(f"{out} exists. It stands for what users have stored, so it is never rewritten.")
    for variable in [name for name in os.environ if name.upper().startswith("FIRESIFT_")]:
        del os.environ[variable]
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        write_workspace()
        print(shutil.make_archive(str(out.with_suffix("")), "zip", ROOT))
