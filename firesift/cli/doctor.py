"""The command that checks a set-up."""

import typer

from firesift.cli import output
from firesift.cli.options import JsonOption, WorkspaceOption


def doctor(workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """Check each configured service and file, and say how to fix what is wrong."""
    from firesift.flows.doctor import examine

    findings = examine(workspace)
    healthy = all(finding.ok for finding in findings)
    if as_json:
        output.say_json({"ok": healthy, "checks": findings})
    else:
        width = max(len(finding.name) for finding in findings)
        for each in findings:
            output.say(f"{'ok' if each.ok else 'FAULT':5}  {each.name:{width}}  {each.detail}")
            if each.fix:
                output.say(f"{'':{width + 9}}{each.fix}")
    raise typer.Exit(0 if healthy else 1)
