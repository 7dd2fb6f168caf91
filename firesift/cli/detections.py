"""Commands that read detections and write layers."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from firesift.cli import output
from firesift.cli.lists import prepare_lists
from firesift.cli.options import FromOption, JsonOption, ModelOption, ToOption, WorkspaceOption
from firesift.core.errors import InputError, WorkspaceError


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
    out: Annotated[Path, typer.Option(help="A .geojson, .gpkg or .parquet file.")],
    files: Annotated[list[Path] | None, typer.Argument(help="FIRMS downloads.")] = None,
    first: FromOption = None,
    last: ToOption = None,
    model: ModelOption = None,
    layer: Annotated[str, typer.Option(help="A layer, such as events or sites.")] = "detections",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score files without storing them, or stored days.

    It fetches the published lists of flares and volcanoes, unless offline or lists is set.
    """
    from firesift.core.schema import without_copies
    from firesift.flows.detections.selection import day_range
    from firesift.flows.fires.record import FireRecord
    from firesift.flows.fires.rescoring import with_whole_fires
    from firesift.flows.ingest import read_files
    from firesift.flows.modelling.registry import load_model
    from firesift.flows.publish.detections import DETECTIONS
    from firesift.flows.score import class_counts, score
    from firesift.storage.detections import DetectionStore
    from firesift.storage.layers import check_layer_path, write_layer
    from firesift.storage.workspace import Workspace

    if bool(files) == bool(first or last):
        raise InputError("Give either files to score, or stored days with --from and --to.")
    check_layer_path(out)
    chosen_layer = DETECTIONS
    if layer != DETECTIONS.name:
        from firesift.flows.publish.layers import layer_named  # the others are slow to load

        chosen_layer = layer_named(layer)
    opened = Workspace(workspace)
    chosen = load_model(opened, model)
    if files:
        if out.exists() and any(file.exists() and out.samefile(file) for file in files):
            raise InputError(f"--out {out} would overwrite a file that is being scored.")
        read = read_files(files)
        output.warn_of_bad_rows(read.bad_rows)
        prepare_lists(opened)
        scored = score(opened, without_copies(read.rows), chosen, read.coverage)
        whole = None
    else:
        store, days = DetectionStore(opened), day_range(first, last)
        prepare_lists(opened)
        scored = score(opened, store.read(days), chosen)
        if scored.empty and not any(len(c.days & days) for c in store.coverage.read(days)):
            raise WorkspaceError(f"{opened.root} has no data for {days}. Pull or ingest it first.")
        whole = with_whole_fires(opened, scored, days, None, datetime.now(UTC), chosen)
    if chosen_layer is DETECTIONS:
        record = FireRecord(opened, keep=False)
        ids = record.ids_if_added(scored if whole is None else whole, are_stored=not files)
        write_layer(out, scored.assign(event_id=ids), DETECTIONS.format)
    else:
        from firesift.flows.publish.views import snapshot_of

        write_layer(
            out, chosen_layer.table(snapshot_of(opened, scored, whole=whole)), chosen_layer.format
        )
    if as_json:
        output.say_json({"layer": out, "model": chosen.card.id} | class_counts(scored))
        return
    output.say(f"Scored {output.counted(class_counts(scored))} with {chosen.card.id} into {out}")
