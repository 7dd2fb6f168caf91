"""Options that several commands share."""

from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

import typer


def _day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is no date. Write it as YYYY-MM-DD.") from None
    if not 2000 <= day.year < 2100:
        raise typer.BadParameter(f"{text} is outside the years 2000 to 2099.")
    return day


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is no time. Write it as 2026-08-01T03:00.") from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    if not datetime(2000, 1, 1, tzinfo=UTC) < moment <= datetime.now(UTC):
        raise typer.BadParameter(f"{text} is not between the year 2000 and now.")
    return moment


WorkspaceOption = Annotated[
    str | None,
    typer.Option(
        "--workspace",
        metavar="DIR",
        help="Where data is kept. Default: FIRESIFT_WORKSPACE, or ./firesift-workspace.",
    ),
]
RegionOption = Annotated[
    str | None, typer.Option("--region", help="A country, west,south,east,north, or a vector file.")
]
RegionsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--region",
        help="A country, west,south,east,north, or a vector file. Repeat for more. "
        "Default: the setting region.",
    ),
]
FromOption = Annotated[
    date | None, typer.Option("--from", parser=_day, metavar="DATE", help="The first UTC day.")
]
ToOption = Annotated[
    date | None, typer.Option("--to", parser=_day, metavar="DATE", help="The last UTC day.")
]
AsOfOption = Annotated[
    datetime | None,
    typer.Option("--as-of", parser=_moment, metavar="TIME", help="Run as if at this UTC time."),
]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", help="A model's id or kind, or starter. Default: the serving model."),
]
ReportOption = Annotated[
    Path | None, typer.Option("--out", help="The HTML report to write. Default: in the workspace.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Fixes every random choice.")]
EpochsOption = Annotated[
    int | None, typer.Option(min=1, help="The most epochs to train a network for.")
]
DatasetOption = Annotated[
    Path | None, typer.Option(help="A .parquet file from export, to use in place of stored rows.")
]
TestFromOption = Annotated[
    date | None,
    typer.Option(
        parser=_day, metavar="DATE", help="Hold out the days from this one. Default: the last 15%."
    ),
]
