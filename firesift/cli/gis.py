"""Commands that offer the season to GIS systems."""

from pathlib import Path
from typing import Annotated

import typer

from firesift.cli import output
from firesift.cli.options import WorkspaceOption

gis = typer.Typer(help="Offer the season as OGC API - Features.", no_args_is_help=True)

HostOption = Annotated[str, typer.Option(help="The address to listen on.")]
PortOption = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
UrlOption = Annotated[
    str | None, typer.Option(help="The address that clients use. Default: the host and port.")
]


@gis.command()
def serve(
    host: HostOption = "127.0.0.1",
    port: PortOption = 5000,
    url: UrlOption = None,
    allow_origin: Annotated[
        str | None, typer.Option(help="A site whose web maps may read it, or * for any.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Serve the season with pygeoapi, read-only, until stopped."""
    from firesift.flows.opening import open_workspace
    from firesift.outputs.gis import ogc

    opened = open_workspace(workspace, read_only=True)
    ogc.serve(opened, host, port, ogc.public_url(host, port, url), allow_origin)


@gis.command()
def config(
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("pygeoapi"),
    host: HostOption = "127.0.0.1",
    port: PortOption = 5000,
    url: UrlOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write pygeoapi's configuration for the season, to run it under a server of your own."""
    from firesift.flows.opening import open_workspace
    from firesift.outputs.gis import ogc

    opened = open_workspace(workspace, read_only=True)
    ogc.write_configuration(opened, out, host, port, ogc.public_url(host, port, url))
    output.say(f"Wrote pygeoapi.yml and openapi.yml in {out}")
