"""Write the docs of settings, commands and columns from the code. A test keeps them current."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main

from firesift.cli.main import app
from firesift.core.columns import TABLES
from firesift.core.columns.dataset import DATASET
from firesift.core.settings import Settings
from firesift.fires.facts.listed import fact_columns

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = "<!-- Written by scripts/write_reference.py -->"


def _shown(default: object) -> str:
    if default in (None, (), ""):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def settings_page() -> str:
    rows = (
        f"| `{name}` | {_shown(field.default)} | {field.description} |\n"
        for name, field in Settings.model_fields.items()
    )
    return f"""# Settings

{GENERATED}

Give a setting as a line such as `threads = 4` in `firesift.toml` in the [workspace](workspace.md),
or as a variable such as `FIRESIFT_THREADS=4`. A command's option overrides the variable, which
overrides the file. Give keys as variables, to keep them out of backups.

The file is in UTF-8, or UTF-16 with a byte-order mark, and may have a `[firesift]` heading. An
unknown name in it is an error. Relative paths in it start from the workspace, except those in
`region` and `terrain_source`. Put a Windows path in single quotes: `'C:\\data\\sites.csv'`.

| Setting | Default | Meaning |
|---|---|---|
{"".join(rows)}"""


def _parameter_name(parameter: Any) -> str:
    if parameter.opts[0].startswith("-"):
        return ", ".join(f"`{name}`" for name in [parameter.opts[0], *parameter.secondary_opts])
    return f"`{parameter.metavar or parameter.name.upper()}`"


def command_sections(command: Any, name: str) -> Iterator[str]:
    if command.params:
        rows = "".join(
            f"| {_parameter_name(p)} | {p.help} |\n"
            for p in command.params
            if p.opts[0] != "--workspace" or command.name == "demo"
        )
        yield f"## {name}\n\n{command.help}\n\n| | |\n|---|---|\n{rows}"
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_sections(inner, f"{name} {word}")


def commands_page() -> str:
    sections = "\n".join(command_sections(typer.main.get_command(app), "firesift"))
    return f"""# Commands

{GENERATED}

Every command takes `--workspace`, the [folder where data is kept](workspace.md). Results go to
standard output, and progress and warnings to standard error. Skipped rows leave the exit status at
0. An unusable file, option or service makes it non-zero.

{sections}"""


_COLUMN_SECTIONS = {
    "detections": ("Detections", "See [the layer](layers.md#detections) for the rules."),
    "events": ("Events", "One row a fire. See [how fires are drawn](layers.md#events)."),
    "perimeters": ("Perimeters", "One row for each fire and overpass."),
    "burnt_areas": ("Burnt areas", "One row for each [mapped scar](burnt.md#the-scar)."),
    "sites": ("Sites", "See [what makes a site](layers.md#sites)."),
    "photos": ("Photos", "One row a [photo or frame](photos.md#output)."),
    "danger": ("Fire danger", "One row for each [cell and day](danger.md#the-daily-layer)."),
    "danger_inputs": ("Inputs of danger models", "A model may read your own columns too."),
    "dataset": ("Dataset", "`export` writes these, and the model inputs below."),
    "event_dataset": (
        "Dataset of events",
        "`export --layer events` writes these, with the lasting properties of the events layer, "
        "and its detections' weather before, terrain, NDVI and shares of cover.",
    ),
    "inputs": ("Model inputs", "Squares surround the detection. Shares are from 0 to 1."),
}


def column_section(table: str) -> str:
    heading, note = _COLUMN_SECTIONS[table]
    columns = DATASET if table == "dataset" else TABLES[table]  # its inputs have a section
    if table == "events":
        columns = {**columns, **fact_columns()}
    rows = "".join(
        f"| `{name}` | {column.name} | {column.unit} | {column.meaning} |\n"
        for name, column in columns.items()
    )
    return (
        f"## {heading}\n\n{note}\n\n| Column | Name | Unit | Meaning |\n|---|---|---|---|\n{rows}"
    )


def columns_page() -> str:
    sections = "\n".join(map(column_section, TABLES))
    return f"""# Columns

{GENERATED}

Every column that firesift writes or that a model reads, with the name that reports give it.

{sections}"""


PAGES = {"settings.md": settings_page, "commands.md": commands_page, "columns.md": columns_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page())
