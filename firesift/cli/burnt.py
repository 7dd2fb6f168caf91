"""The command that maps scars from a user's own rasters."""

from pathlib import Path
from typing import Annotated

import typer

from firesift.cli import output
from firesift.cli.lists import prepare_lists
from firesift.cli.options import JsonOption, WorkspaceOption
from firesift.core.errors import InputError


def burnt_area(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="FIRMS downloads.")],
    before: Annotated[
        Path, typer.Option(help="A raster of the burn ratio (NBR) before the fires.")
    ],
    after: Annotated[Path, typer.Option(help="One from after them.")],
    out: Annotated[Path, typer.Option(help="A .geojson, .gpkg, .parquet or .csv file.")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Map the scars of a file's fires, from two rasters of the burn ratio."""
    from firesift.core.fires import Status
    from firesift.core.scars import MOST_HIDDEN
    from firesift.fires.scars import scars_from_rasters
    from firesift.flows.modelling.registry import load_model
    from firesift.flows.opening import open_workspace
    from firesift.flows.scoring.on_demand import read_files_to_score, score_files
    from firesift.outputs.layers.burnt_areas import BURNT_AREAS
    from firesift.storage.layers import check_layer_path, write_layer

    check_layer_path(out, ".csv")
    if out.resolve() in [path.resolve() for path in (*files, before, after)]:
        raise InputError(f"--out {out} would overwrite a file that is being read.")
    opened = open_workspace(workspace)
    model = load_model(opened)
    read = read_files_to_score(opened, files, model)
    output.warn_of_bad_rows(read.bad_rows)
    prepare_lists(opened)
    fires = score_files(opened, read, model).snapshot().events
    fires = fires[fires["status"] != Status.DISMISSED]
    shown = scars_from_rasters(fires, before, after)
    if shown.empty:
        raise InputError(f"{before} and {after} don't both show any of the file's fires.")
    scars = shown[shown["burnt_km2"] > 0]
    for _, scar in scars[scars["hidden_share"] > MOST_HIDDEN].iterrows():
        output.warn(
            f"The rasters lack {scar['hidden_share']:.0%} of {scar['id']}: it may be larger."
        )
    write_layer(out, scars, BURNT_AREAS.format)
    km2 = round(float(scars["burnt_km2"].sum()), 2)
    if as_json:
        output.say_json({"layer": out, "scars": len(scars), "burnt_km2": km2})
        return
    found = f"{output.plural(len(scars), 'scar')} of {km2:,} km² ({100 * km2:,.0f} ha)"
    output.say(f"Wrote {found} into {out}.")
    if len(scars) < len(shown):
        output.say(f"The rasters show no scar at {output.plural(len(shown) - len(scars), 'fire')}.")
    if len(shown) < len(fires):
        output.say(
            f"The rasters don't show the other {output.plural(len(fires) - len(shown), 'fire')}."
        )
