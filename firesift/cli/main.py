"""The `firesift` command."""

import gc
import os
import signal
import sys

import typer

from firesift.cli import (
    alerts,
    atlas,
    burnt,
    danger,
    dataset,
    detections,
    doctor,
    fires,
    gis,
    models,
    output,
    photos,
    runs,
    watch,
)
from firesift.core.errors import FiresiftError

app = typer.Typer(
    help="Tell wildfires from steel works, flares and volcanoes in NASA FIRMS detections.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # Its tracebacks can show local variables, and a key may be one.
    pretty_exceptions_enable=False,
)
for command in (
    runs.demo,
    runs.nightly,
    runs.watch,
    runs.serve,
    watch.status,
    doctor.doctor,
    fires.report,
    fires.correct,
    burnt.burnt_area,
    detections.ingest,
    detections.score,
    dataset.backfill,
    dataset.export,
    atlas.atlas,
    models.train,
    models.evaluate,
):
    app.command()(command)
app.command("map")(watch.map_)
app.add_typer(alerts.alerts, name="alerts")
app.add_typer(danger.danger, name="danger")
app.add_typer(gis.gis, name="gis")
app.add_typer(photos.photos, name="photos")
app.add_typer(models.models, name="models")


def main() -> None:
    # The imports make a great many objects and free none, so frequent collections only cost time.
    gc.set_threshold(100_000)
    # Or pydantic searches every installed package for plugins, of which firesift uses none.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")
    output.use_any_character()
    try:
        app()
    except runs.Terminated:
        sys.exit(128 + signal.SIGTERM)
    except FiresiftError as error:
        output.warn(error, "Error")
        sys.exit(1)
    finally:
        gc.freeze()  # or Python searches all those objects once more as it exits
