"""What the image's steps and Compose would meet. No container is started."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def run(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def test_a_clone_with_the_defaults_of_windows_builds_and_runs(tmp_path):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("This is no Git clone.")
    source, installed = tmp_path / "src", tmp_path / "installed"
    windows = "-c", "core.autocrlf=true", "-c", "core.symlinks=false"
    run("git", "clone", "--quiet", *windows, REPOSITORY, source)
    assert "w/crlf" not in run("git", "ls-files", "--eol", cwd=source)
    run("sh", "-n", source / "infra/worker.sh")

    # Prefect starts a run with `python -m`, which finds the clone before the installed package.
    find = "import firesift.flows.tasks as found; print(found.__file__)"
    assert run(sys.executable, "-c", find, cwd=source).strip() == str(source / "flows/tasks.py")

    ignored = (source / ".dockerignore").read_text().splitlines()
    links = re.findall(r"^120000 .*\t(.*)", run("git", "ls-files", "-s", cwd=source), re.MULTILINE)
    for link in links:
        assert link in ignored
        (source / link).unlink()
    build = "import setuptools; setuptools.setup()"
    run(sys.executable, "-c", build, "build_py", "--build-lib", installed, cwd=source)
    assert (installed / "firesift/flows/schedules.py").is_file()
    assert (installed / "firesift/models/starter/card.json").is_file()

    # Prefect starts each run with `python -m`, which looks in the working folder first.
    steps = (source / "infra/Dockerfile").read_text()
    (folder,) = re.findall(r"^WORKDIR (.*)", steps, re.MULTILINE)
    copied_there = re.findall(rf"^COPY (\S+) {folder}\b", steps, re.MULTILINE)
    assert copied_there == ["infra"]


def compose_command():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            version = subprocess.run([*command, "version"], capture_output=True, check=False)
            if version.returncode == 0:
                return command
    return pytest.skip("Docker Compose is not installed.")


def test_every_setting_reaches_the_worker_and_its_secrets_no_other(tmp_path):
    shutil.copy(REPOSITORY / "infra/compose.yaml", tmp_path)
    settings = {
        "FIRESIFT_REGION": "Greece",
        "FIRESIFT_FIRMS_KEY": "firms-secret",
        "FIRESIFT_WEATHER_KEY": "weather-secret",
        "FIRESIFT_DANGER": "true",
    }
    variables = settings | {"POSTGRES_PASSWORD": "tablesonly", "PREFECT_AUTH": "user:word"}
    (tmp_path / ".env").write_text("".join(f"{n}={value}\n" for n, value in variables.items()))
    words = *compose_command(), "-f", tmp_path / "compose.yaml", "config", "--format", "json"
    services = json.loads(run(*words, env={"PATH": os.environ["PATH"]}))["services"]
    tags = [each.get("image", name) for name, each in services.items() if "build" in each]
    assert len(set(tags)) == len(tags)
    worker = services.pop("worker")
    assert settings.items() <= worker["environment"].items()
    assert "tablesonly" not in json.dumps(worker)
    assert "-secret" not in json.dumps(services)
