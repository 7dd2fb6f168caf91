import re
import shlex
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import shapely
import typer.main

from firesift.cli.main import app
from firesift.core.settings import Settings
from firesift.core.settings_file import load_settings
from firesift.demo import summer
from firesift.demo.services import LABELS_UNTIL, simulated_services
from scripts.write_reference import DOCS, PAGES
from tests.support import read_layer, run_command

MANUAL = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
# These take minutes, run until stopped, or need a cluster or a file. They have tests of their own.
ELSEWHERE = ("danger train fires.csv$", "s3://", "^photos ", "^atlas ")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    words = (shlex.split(line, comments=True) for line in lines)
    return [each[1:] for each in words if each and each[0].endswith("firesift")]


@pytest.mark.parametrize("file", PAGES)
def test_the_reference_is_current(file):
    assert (DOCS / file).read_text() == PAGES[file](), "Run scripts/write_reference.py"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_commands_settings_and_links_exist(page, tmp_path):
    text = page.read_text()
    inline = [line.split() for line in re.findall(r"`firesift ([^`]+)`", text)]
    for words in commands(page) + inline:
        command = typer.main.get_command(app)
        while words and words[0] in getattr(command, "commands", {}):
            command, words = command.commands[words[0]], words[1:]
        known = {"--help"} | {name for p in command.params for name in p.opts + p.secondary_opts}
        assert command.params or words in ([], ["--help"])
        assert {word for word in words if word.startswith("--")} <= known
    variables = {name.lower() for name in re.findall(r"FIRESIFT_(?!TEST_)(\w+)", text)}
    assert variables <= {"workspace", *Settings.model_fields}
    for block in blocks(page, "toml"):
        (tmp_path / "firesift.toml").write_text(block)
        load_settings(tmp_path / "firesift.toml")
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_manuals_commands_in_order(data, configure, prefect_server, tmp_path):
    """As a new user would type them, with the simulated summer moved to the present."""
    shutil.copy(next(data.glob("danger/*[Aa]lgeria*")), tmp_path / "fires.csv")
    shutil.copy(tmp_path / "fires.csv", tmp_path / "days.csv")
    (tmp_path / "weather.csv").write_text("date,temp,rh,wind,rain\n2026-08-01,33,25,20,0\n")
    with simulated_services() as services:
        firms, later = services.firms, timedelta((datetime.now(UTC) - summer.NIGHT).days)
        firms.rows["acquired_at"] += later
        firms.now, firms.standard_until = datetime.now(UTC), LABELS_UNTIL + later
        firms.countries["Greece"] = shapely.box(20.5, 37, 25, 41.2)
        configure(services.settings(), danger_degrees=2)
        for page in ("nightly", "dataset", "models", "danger"):
            for words in commands(DOCS / f"{page}.md"):
                if not any(re.search(pattern, " ".join(words)) for pattern in ELSEWHERE):
                    done = run_command(*words, cwd=tmp_path, **prefect_server.environment)
                    assert done.returncode == 0, (words, done.stdout, done.stderr)
    assert len(read_layer(tmp_path / "firesift-workspace/layers/greece/last_7d.geojson"))
