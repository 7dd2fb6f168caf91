"""Commands on the record of fires."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firesift.cli import output
from firesift.cli.options import FromOption, JsonOption, RegionOption, ToOption, WorkspaceOption
from firesift.core.errors import InputError

if TYPE_CHECKING:
    from firesift.storage.corrections import Decision


class Grouping(StrEnum):
    AREA = "area"
    MONTH = "month"


def correct(
    target: Annotated[
        str | None, typer.Argument(metavar="ID", help="A fire's id, or a detection's.")
    ] = None,
    new_class: Annotated[
        str | None,
        typer.Argument(metavar="CLASS", help="vegetation_fire, static_land, volcano or offshore."),
    ] = None,
    note: Annotated[str, typer.Option(help="Why. It goes into the log and the message.")] = "",
    by: Annotated[str | None, typer.Option(help="Who decided. Default: your login name.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the decisions on ID.")] = False,
    yes: Annotated[
        bool,
        typer.Option("--yes", help="Dismiss even a large or critical fire that may still burn."),
    ] = False,
    show: Annotated[bool, typer.Option("--list", help="List all decisions.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Dismiss or confirm a fire or a detection."""
    from firesift.flows.opening import open_workspace
    from firesift.storage.corrections import DecisionLog

    if show:
        if target or undo:
            raise InputError("--list takes no id, and no --undo.")
        _list_decisions(DecisionLog(open_workspace(workspace)).read(), as_json)
        return
    if not target or not (new_class or undo):
        raise InputError("Give an id and a class, or an id and --undo, or --list.")
    from firesift.flows import correct as correcting

    opened = open_workspace(workspace)
    with output.progress(bar=False):
        if new_class and not undo:
            decision = correcting.decide(opened, target, new_class, note, by, yes)
        else:
            decision = correcting.undo(opened, target, note, by)
    if as_json:
        output.say_json(_described(decision))
        return
    if decision.undoes:
        output.say(f"Undone: the {decision.kind} {decision.id} is judged by the model again.")
    elif decision.kind == "fire":
        covered = output.plural(len(decision.detections), "detection")
        output.say(f"The fire {decision.id} is now {decision.new_class}, with its {covered}.")
    else:
        output.say(f"The detection {decision.id} is now {decision.new_class}.")
    output.say("The layers and the map show it from the next run.")


def _described(decision: "Decision") -> dict[str, object]:
    fields = decision.model_dump(exclude={"new_class", "detections", "file_id"})
    return fields | {"class": decision.new_class, "detections": len(decision.detections)}


def _list_decisions(decisions: "list[Decision]", as_json: bool) -> None:
    undone = {number for each in decisions for number in each.undoes}
    if as_json:
        output.say_json(
            [_described(each) | {"undone": each.number in undone} for each in decisions]
        )
        return
    if not decisions:
        output.say("No decision has been recorded.")
        return
    rows = []
    for each in decisions:
        what: str = each.new_class
        if each.undoes:
            what = f"undo of {', '.join(map(str, each.undoes))}"
        elif each.number in undone:
            what += " (undone)"
        rows.append([each.number, f"{each.decided_at:%F %R}", each.by, each.id, what, each.note])
    output.say_table(["number", "when (UTC)", "by", "id", "decision", "note"], rows)


def report(
    out: Annotated[Path, typer.Option(help="An .html or .csv file.")],
    first: FromOption = None,
    last: ToOption = None,
    by: Annotated[
        Grouping | None, typer.Option(help="With dates, by area or month. Default: month.")
    ] = None,
    region: RegionOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the situation on one page, or with dates, fires and their area by area or month."""
    from firesift.flows import views
    from firesift.flows.detections.regions import find_region
    from firesift.flows.opening import open_workspace
    from firesift.outputs.reports.situation import Situation
    from firesift.outputs.reports.totals import Totals
    from firesift.storage.exports import write_table
    from firesift.storage.files import write_bytes

    if out.suffix.lower() not in (".html", ".htm", ".csv") or out.is_dir():
        raise InputError(f"--out {out}: give a file name that ends in .html or .csv")
    opened = open_workspace(workspace)
    area = find_region(opened, region) if region else None
    made: Situation | Totals
    with output.progress():
        if first or last or by:
            made = views.stored_totals(opened, area, first, last, by_area=by == Grouping.AREA)
        else:
            made = views.last_situation(opened, area)
        if out.suffix.lower() == ".csv":
            write_table(out, made.table())
        else:
            write_bytes(out, made.page())
    if as_json:
        output.say_json({"report": out} | made.totals())
        return
    output.say(f"Wrote {out}. {made.headline()}")
