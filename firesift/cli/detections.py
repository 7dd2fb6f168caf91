"""Commands that read detections and write layers."""

import os
from pathlib import Path
from typing import Annotated

import typer

from firesift.cli import output
from firesift.cli.lists import prepare_lists
from firesift.cli.options import (
    FromOption,
    JsonOption,
    ModelOption,
    RegionOption,
    ToOption,
    WorkspaceOption,
)
from firesift.cli.short_run import tuned_imports
from firesift.core.errors import InputError


def ingest(
    files: Annotated[
        list[Path], typer.Argument(help="FIRMS downloads: tables, vector files or zips.")
    ],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store FIRMS downloads. Repeating it changes nothing."""
    from firesift.flows.detections.ingest import ingest
    from firesift.flows.opening import open_workspace

    opened = open_workspace(workspace)
    with output.progress():
        result = ingest(opened, files)
    output.warn_of_bad_rows(result.bad_rows)
    if as_json:
        output.say_json(result)
        return
    output.say(f"Read {result.read:,} detections, and stored {result.new:,} new in {opened.root}")
    if result.new_scans:
        output.say(f"Stored {result.new_scans:,} new pixels of geostationary scans")
    if result.bad_rows:
        output.say(f"Skipped {len(result.bad_rows):,}, copied to {result.bad_rows_copy}")


def score(
    out: Annotated[Path, typer.Option(help="A .geojson, .gpkg, .parquet or .csv file.")],
    files: Annotated[list[Path] | None, typer.Argument(help="FIRMS downloads.")] = None,
    first: FromOption = None,
    last: ToOption = None,
    region: RegionOption = None,
    model: ModelOption = None,
    layer: Annotated[str, typer.Option(help="Such as events, perimeters or sites.")] = "detections",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score files without storing them, or stored days.

    It fetches the published lists of flares and volcanoes, unless offline or lists is set.
    """
    with tuned_imports():
        from firesift.dataset.lineage import changed_at_scoring
        from firesift.flows.modelling.registry import load_model
        from firesift.flows.opening import open_workspace
        from firesift.flows.scoring.on_demand import (
            read_files_to_score,
            score_files,
            score_stored,
            with_firms_columns,
            with_own_columns,
        )
        from firesift.flows.scoring.score import class_counts
        from firesift.outputs.layers.detections import DETECTIONS
        from firesift.storage.layers import check_layer_path, write_layer
        from firesift.storage.selection import day_range

    if bool(files) == bool(first or last):
        raise InputError("Give either files to score, or stored days with --from and --to.")
    check_layer_path(out, ".csv")
    chosen_layer = DETECTIONS
    if layer != DETECTIONS.name:
        from firesift.outputs.layers.layers import layer_named  # the others are slow to load

        chosen_layer = layer_named(layer)
    opened = open_workspace(workspace)
    for file in [*(files or ()), *([Path(region)] if region else ())]:
        # Unlike pathlib, this doesn't raise on a region that can be no path.
        if os.path.exists(file) and out.exists() and out.samefile(file):  # noqa: PTH110
            raise InputError(f"--out {out} would overwrite a file that is being read.")
    area = None
    if region is not None:
        from firesift.flows.detections.regions import find_region  # GDAL is slow to load

        area = find_region(opened, region)
    chosen = load_model(opened, model)
    for change in changed_at_scoring(opened.settings, chosen.card):
        output.warn(change)
    if files:
        read = read_files_to_score(opened, files, chosen)
        output.warn_of_bad_rows(read.bad_rows)
        if len(read.scans) and layer.lower() != "events":
            output.warn(
                f"{len(read.scans):,} rows are of geostationary satellites. Their fires are "
                "only in --layer events."
            )
        prepare_lists(opened)
        scored = score_files(opened, read, chosen, area)
    else:
        days = day_range(first, last)
        prepare_lists(opened)
        scored = score_stored(opened, days, chosen, area)
    rows, layer_format = scored.table(chosen_layer), chosen_layer.format
    if chosen_layer is DETECTIONS and out.suffix.lower().endswith("parquet"):
        rows, layer_format = with_firms_columns(rows)
    if chosen_layer is DETECTIONS and files:
        as_text = out.suffix.lower() == ".csv"
        rows, layer_format = with_own_columns(rows, layer_format, read, as_text)
    write_layer(out, rows, layer_format, threads=chosen.threads)

    counts = class_counts(scored.in_area())
    written = {} if chosen_layer is DETECTIONS else {chosen_layer.name: len(rows)}
    if as_json:
        output.say_json({"layer": out, "model": chosen.card.id} | counts | written)
        return
    text = f"Scored {output.counted(counts)} with {chosen.card.id}"
    if written:
        text += f", and wrote {output.plural(len(rows), chosen_layer.name.removesuffix('s'))}"
    output.say(f"{text} into {out}")
