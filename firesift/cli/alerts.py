"""Commands on the alerts."""

import typer

from firesift.cli import output
from firesift.cli.options import JsonOption, WorkspaceOption
from firesift.core.errors import InputError

alerts = typer.Typer(help="Try the alert addresses.", no_args_is_help=True)


@alerts.command("test")
def send_test(workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """Send each recipient a sample of the largest alert, marked as a test. It fails if any does."""
    from firesift.alerts.sample import send_samples
    from firesift.flows.opening import open_workspace

    results = send_samples(open_workspace(workspace, read_only=True))
    if not results:
        raise InputError("There is nobody to alert. Set alert_urls, recipients or geojson_urls.")
    if as_json:
        output.say_json(results)
    else:
        for each in results:
            output.say(f"{'ok' if each.arrived else 'FAULT':5}  {each.target}: {each.detail}")
    raise typer.Exit(0 if all(each.arrived for each in results) else 1)
