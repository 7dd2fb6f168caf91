"""Commands that read detections and write layers."""

import os
from datetime import UTC, datetime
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
from firesift.core.errors import InputError, WorkspaceError

_END_OF_TIME = datetime(2100, 1, 1, tzinfo=UTC)


def ingest(
    files: Annotated[list[Path], typer.Argument(help="CSV, text, JSON, shapefile or zip.")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store FIRMS downloads. Repeating it changes nothing."""
    from firesift.flows.ingest import ingest
    from firesift.storage.workspace import Workspace

    opened = Workspace(workspace)
    with output.progress():
        result = ingest(opened, files)
    output.warn_of_bad_rows(result.bad_rows)
    if as_json:
        output.say_json(result)
        return
    output.say(f"Read {result.read:,} detections, and stored {result.new:,} new in {opened.root}")
    if result.bad_rows:
        output.say(f"Skipped {len(result.bad_rows):,}, copied to {result.bad_rows_copy}")


def score(
    out: Annotated[Path, typer.Option(help="A .geojson, .gpkg, .parquet or .csv file.")],
    files: Annotated[list[Path] | None, typer.Argument(help="FIRMS downloads.")] = None,
    first: FromOption = None,
    last: ToOption = None,
    region: RegionOption = None,
    model: ModelOption = None,
    layer: Annotated[str, typer.Option(help="A layer, such as events or sites.")] = "detections",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score files without storing them, or stored days.

    It fetches the published lists of flares and volcanoes, unless offline or lists is set.
    """
    from firesift.core.schema import without_copies
    from firesift.flows.detections.selection import Selection, day_range
    from firesift.flows.fires.record import FireRecord
    from firesift.flows.fires.rescoring import around, with_whole_fires
    from firesift.flows.ingest import read_files
    from firesift.flows.modelling.registry import load_model
    from firesift.flows.publish.detections import DETECTIONS
    from firesift.flows.score import class_counts, score
    from firesift.storage.detections import DetectionStore
    from firesift.storage.layers import check_layer_path, write_layer
    from firesift.storage.workspace import Workspace

    if bool(files) == bool(first or last):
        raise InputError("Give either files to score, or stored days with --from and --to.")
    check_layer_path(out, ".csv")
    chosen_layer = DETECTIONS
    if layer != DETECTIONS.name:
        from firesift.flows.publish.layers import layer_named  # the others are slow to load

        chosen_layer = layer_named(layer)
    opened = Workspace(workspace)
    for file in [*(files or ()), *([Path(region)] if region else ())]:
        # Unlike pathlib, this doesn't raise on a region that can be no path.
        if os.path.exists(file) and out.exists() and out.samefile(file):  # noqa: PTH110
            raise InputError(f"--out {out} would overwrite a file that is being read.")
    area = None
    if region is not None:
        from firesift.flows.detections.regions import find_region  # GDAL is slow to load

        area = find_region(opened, region)
    chosen = load_model(opened, model)
    if files:
        read = read_files(files)
        output.warn_of_bad_rows(read.bad_rows)
        prepare_lists(opened)
        scored = score(opened, without_copies(read.rows), chosen, read.coverage)
        whole = None
    else:
        days = day_range(first, last)
        nearby = Selection(opened, around(area), days, _END_OF_TIME)
        prepare_lists(opened)
        scored = score(opened, nearby.read(), chosen)
        is_watched = any(
            len(part.days & days) and (area is None or part.area.intersects(area.area))
            for part in DetectionStore(opened).coverage.read(days)
        )
        if scored.empty and not is_watched:
            asked = f"{days} in {region}" if region else str(days)
            raise WorkspaceError(f"{opened.root} has no data for {asked}. Pull or ingest it first.")
        whole = with_whole_fires(opened, scored, days, nearby.region, datetime.now(UTC), chosen)
    if chosen_layer is DETECTIONS:
        record = FireRecord(opened, keep=False)
        ids = record.ids_if_added(scored if whole is None else whole, are_stored=not files)
        rows = scored.assign(event_id=ids)
        if area:
            rows = rows[area.holds(rows)]
    else:
        from firesift.flows.publish.views import snapshot_of, within_region

        snapshot = snapshot_of(opened, scored, whole=whole)
        rows = chosen_layer.table(within_region(snapshot, area) if area else snapshot)
    write_layer(out, rows, chosen_layer.format)

    counts = class_counts(scored[area.holds(scored)] if area else scored)
    written = {} if chosen_layer is DETECTIONS else {chosen_layer.name: len(rows)}
    if as_json:
        output.say_json({"layer": out, "model": chosen.card.id} | counts | written)
        return
    text = f"Scored {output.counted(counts)} with {chosen.card.id}"
    if written:
        text += f", and wrote {output.plural(len(rows), chosen_layer.name.removesuffix('s'))}"
    output.say(f"{text} into {out}")
