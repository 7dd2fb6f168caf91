"""The command that builds an atlas."""

from pathlib import Path
from typing import Annotated

import typer

from firesift.cli import output
from firesift.cli.options import WorkspaceOption
from firesift.core.errors import InputError


def atlas(
    files: Annotated[list[Path], typer.Argument(help="FIRMS archives, of whole calendar years.")],
    out: Annotated[Path, typer.Option(help="A .npz file, to name in the setting atlas.")],
    alone: Annotated[
        bool, typer.Option("--alone", help="Leave out what the built-in atlas knows.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Build an atlas of persistently hot places from FIRMS archives."""
    from firesift.flows.modelling.atlas import atlas_of_files
    from firesift.flows.opening import open_workspace
    from firesift.storage.files import write_bytes

    if out.suffix.lower() != ".npz":
        raise InputError(f"--out {out}: give a file name that ends in .npz")
    with output.progress():
        built, bad_rows = atlas_of_files(files, alone, open_workspace(workspace).settings.encoding)
    output.warn_of_bad_rows(bad_rows)
    write_bytes(out, built.to_bytes())
    cells = output.plural(built.records["cell"].nunique(), "hot cell")
    output.say(f"Wrote {cells} to {out}. To use it: export FIRESIFT_ATLAS={out.resolve()}")
