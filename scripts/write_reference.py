"""Write docs/settings.md and docs/commands.md from the code. A test keeps them current."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main

from firesift.cli.main import app
from firesift.core.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = "<!-- Written by scripts/write_reference.py -->"


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def settings_page() -> str:
    rows = (
        f"| `{name}` | {'' if field.default in (None, ()) else f'`{_shown(field.default)}`'} | "
        f"{field.description} |\n"
        for name, field in Settings.model_fields.items()
    )
    return f"""# Settings

{GENERATED}

A command's option comes first, then a variable such as `FIRESIFT_THREADS=4`, then a line such as
`threads = 4` in `firesift.toml` in the workspace. An unknown name in the file is an error.
`FIRESIFT_WORKSPACE` chooses the workspace. Give keys as variables, to keep them out of backups.
In the file, the path of known sites, corrections or a key starts from the workspace.

| Setting | Default | Meaning |
|---|---|---|
{"".join(rows)}"""


def command_sections(command: Any, name: str) -> Iterator[str]:
    if command.params:
        rows = "".join(
            f"| `{p.opts[0] if p.opts[0].startswith('-') else p.name.upper()}` | {p.help} |\n"
            for p in command.params
        )
        yield f"## {name}\n\n{command.help}\n\n| | |\n|---|---|\n{rows}"
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_sections(inner, f"{name} {word}")


def commands_page() -> str:
    sections = "\n".join(command_sections(typer.main.get_command(app), "firesift"))
    return f"""# Commands

{GENERATED}

Results go to standard output, and progress and warnings to standard error. Skipped rows leave the
exit status at 0. An unusable file, option or service makes it non-zero.

{sections}"""


PAGES = {"settings.md": settings_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page())
