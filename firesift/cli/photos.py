"""Commands that find fire in photos and video."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firesift.cli import output
from firesift.cli.options import EpochsOption, JsonOption, ReportOption, SeedOption, WorkspaceOption
from firesift.core.errors import InputError
from firesift.core.extras import require_extra

if TYPE_CHECKING:
    import pandas as pd

photos = typer.Typer(help="Find fire in drone and camera images.", no_args_is_help=True)


class PhotoModelKind(StrEnum):
    BACKBONE = "backbone"
    CNN13 = "cnn13"
    SEPARABLE = "separable"


@photos.command()
def train(
    folder: Annotated[Path, typer.Argument(help="A folder that holds fire/ and nofire/.")],
    model: Annotated[
        PhotoModelKind,
        typer.Option(case_sensitive=False, help="backbone, or a paper's: cnn13 or separable."),
    ] = PhotoModelKind.BACKBONE,
    backbone: Annotated[
        str | None, typer.Option(help="A name on Hugging Face, or a folder. Default: SigLIP.")
    ] = None,
    test: Annotated[
        Path | None,
        typer.Option(help="A folder to test on. Default: a share of the training folder."),
    ] = None,
    epochs: EpochsOption = None,
    out: ReportOption = None,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train, test and register a model, and write its report. A stopped network resumes."""
    from firesift.flows.opening import open_workspace
    from firesift.models.photos.model import DEFAULT_BACKBONE, PhotoRecipe
    from firesift.storage.reports import check_page_path

    require_extra("photos", "Training on photos")
    check_page_path(out)
    uses_backbone = model == PhotoModelKind.BACKBONE
    if (uses_backbone and epochs) or (backbone and not uses_backbone):
        raise InputError("--backbone is for --model backbone, and --epochs for the other two.")
    if uses_backbone and not backbone:
        backbone = DEFAULT_BACKBONE
    recipe = PhotoRecipe(kind=model.value, backbone=backbone or None, epochs=epochs, seed=seed)
    # PyTorch reads this as it loads. Huge pages halve the time that batches of large images take.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    with output.progress():
        from firesift.flows.photos.train import train_photos

        card, report = train_photos(open_workspace(workspace), folder, test, recipe, out, _note)
    if as_json:
        output.say_json(card.model_dump() | {"report": str(report)})
        return
    output.say(f"Trained {card.id}. On {card.photos['to_test']:,} photos held out:\n")
    columns = list(card.figures[0])
    output.say_table(columns, [[row.get(name) for name in columns] for row in card.figures])
    output.say(f"\nReport: {report}")


@photos.command()
def score(
    paths: Annotated[list[Path], typer.Argument(help="Photos, videos and folders.")],
    out: Annotated[Path, typer.Option(help="A .csv, .geojson, .gpkg or .parquet file.")],
    model: Annotated[
        str | None,
        typer.Option(help="An id, a kind or starter. Default: your newest backbone, or starter."),
    ] = None,
    backbone: Annotated[
        Path | None,
        typer.Option(help="A folder with the starter's backbone. Default: from Hugging Face."),
    ] = None,
    flight_log: Annotated[
        Path | None,
        typer.Option(help="An SRT, GPX or CSV log. Default: the one beside each video."),
    ] = None,
    every: Annotated[
        float, typer.Option(min=0.01, help="Seconds between the video frames to score.")
    ] = 1,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and score files as they arrive.")
    ] = False,
    alert: Annotated[
        bool, typer.Option("--alert/--no-alert", help="Send an alert for each fire.")
    ] = True,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score photos and video, alert on fires, and add them to the map."""
    require_extra("photos", "Scoring photos")
    from firesift.connectors.photos.files import is_video, media_files
    from firesift.connectors.photos.flight_log import log_beside, read_flight_log
    from firesift.flows.opening import open_workspace
    from firesift.flows.photos.run import PhotoRun
    from firesift.flows.photos.score import Scorer, load_photo_model
    from firesift.storage.layers import check_layer_path

    check_layer_path(out, ".csv")
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]} doesn't exist.")
    files = media_files(paths)
    if not files and not watch:
        raise InputError(f"There is no photo or video in {', '.join(map(str, paths))}.")
    videos = list(filter(is_video, files))
    logs = [flight_log, *map(log_beside, videos)]
    if out.exists() and any(log and log.exists() and out.samefile(log) for log in logs):
        raise InputError(f"--out {out} would overwrite a video's flight log.")
    opened = open_workspace(workspace)
    zone = opened.settings.camera_zone
    log = read_flight_log(flight_log, zone, opened.settings.encoding) if flight_log else None
    if log and log.follows_video and (watch or len(videos) > 1):
        raise InputError(f"{flight_log} is of one video. Give each video a log of its own name.")
    with output.progress(bar=False):  # a download has a bar of its own
        chosen = load_photo_model(opened, model, backbone, _note)
    scorer = Scorer(chosen, every, zone, log, opened.settings.encoding)
    run = PhotoRun(opened, scorer, out, alert)
    with output.progress(bar=not watch):
        if watch:
            output.warn("until it is stopped", "Watching")
            for rows in run.watch(paths):
                _summarise(rows, 0, out, as_json)
        else:
            rows, skipped = run.once(files)
            _summarise(rows, skipped, out, as_json)


def _note(text: str) -> None:
    output.warn(text, "Note")


def _summarise(rows: "pd.DataFrame", skipped: int, out: Path, as_json: bool) -> None:
    fires = int((rows["class"] == "fire").sum())
    unplaced = int(rows["longitude"].isna().sum())
    if as_json:
        counts = {"scored": len(rows), "fire": fires, "no_position": unplaced, "skipped": skipped}
        output.say_json({"out": out} | counts)
        return
    summary = f"Scored {len(rows):,} into {out}: {fires:,} with fire"
    if unplaced:
        summary += f", {unplaced:,} with no position"
    if skipped:
        summary += f", and {skipped:,} skipped"
    output.say(summary)
