"""Whatever file is damaged, somebody hears of the fire or of the failure."""

import json
import os
import re
import shutil
import subprocess
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

import pandas as pd
import pytest
import shapely

from firesift.core.errors import WorkspaceError
from firesift.demo.firms import FirmsStandIn
from firesift.demo.server import Response
from firesift.flows.detections.regions import find_region
from firesift.flows.modelling.registry import load_model
from firesift.flows.opening import open_for_run
from firesift.models.serving import STARTER_FOLDER, Model
from firesift.storage.registry import Registry
from tests.support import BIN, Receiver, daily, detections, moment, run_night

FIXTURE = Path(__file__).parents[1] / "fixtures" / "workspace-0.2.0.zip"
REGION = "21.5,39,23,40.8"
EVE, NIGHT = moment("2025-08-14T04:00"), moment("2025-08-14T14:00")
# A flare abroad keeps each satellite's feed from being empty.
ABROAD = [
    row for s in ("N20", "N21", "N") for row in daily("2025-08-14", 9, satellite=s, longitude=48)
]
FIRE = [
    {"latitude": 40.5 + n * 0.004, "longitude": 21.7, "acq_time": 1100, "frp": 90, "daynight": "D"}
    for n in range(6)
]


def kind_of(path):
    """A file's path without the dates, ids and numbers that files of one kind differ by."""
    text = re.sub(r"^(regions|layers|tiles)/[^/]+", r"\1/*", path.as_posix())
    if text.startswith("gis/styles/"):
        return "gis/styles/*"
    if text.startswith("layers/"):
        return f"layers/*{path.suffix}"
    return re.sub(r"[\w.+-]*\d[\w+-]*", "*", text)


def files_by_kind(root):
    kinds = {}
    for path in sorted(root.rglob("*")):
        if path.is_file() and ".locks" not in path.parts:
            kinds.setdefault(kind_of(path.relative_to(root)), []).append(path.relative_to(root))
    return kinds


def truncated(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def garbled(path):
    """A Parquet file keeps its ends, and so still looks like one."""
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff\x00" * (len(content) // 2) + content[-8:])


def misshapen(path):
    if path.suffix == ".parquet":
        pd.read_parquet(path).iloc[:, 1:].to_parquet(path)
    elif path.suffix == ".json":
        is_list = isinstance(json.loads(path.read_bytes()), list)
        path.write_text('[{"a": 1}]' if is_list else '{"a": 1, "format": "x"}')


@pytest.fixture
def services(configure):
    countries = {"Greece": shapely.box(20, 38, 24, 41)}
    rows = detections(*ABROAD, *FIRE)
    with FirmsStandIn(rows, EVE, countries=countries) as firms, Receiver() as hook:
        address = hook.url.replace("http", "json")
        configure(firms.settings(False), alert_urls=address, attempts=1, history_days=3)
        yield firms, hook


@pytest.fixture
def damaged_night(services, configure, tmp_path):
    """Run a night on a copy of a workspace that has one of everything, and give the messages."""
    firms, hook = services
    whole, copy = tmp_path / "whole", tmp_path / "copy"
    shutil.unpack_archive(FIXTURE, whole)
    # Its networks know nothing, and must not stand in for a damaged model.
    (whole / "models/serving.json").write_text(
        json.dumps([next(whole.glob("models/trees-*")).name])
    )
    (tmp_path / "sites.csv").write_text("lat,lon\n39.1,22.9\n")
    configure(simulated=True, context="none", danger=False, known_sites=tmp_path / "sites.csv")
    # This night adds the kinds of file that are newer than the fixture. Its messages don't arrive.
    hook.tamper = lambda *_: Response(b"", 500)
    run_night(open_for_run(str(whole)), REGION, EVE)
    hook.tamper = lambda _, good: good
    firms.now = NIGHT

    def night(paths, damage):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(whole, copy)
        for path in paths:
            damage(copy / path)
        hook.requests.clear()
        try:
            run_night(open_for_run(str(copy)), REGION, NIGHT)
        except Exception as error:
            failure = error
        else:
            failure = None
        messages = [json.loads(request.body) for request in hook.requests]
        is_told = any("mlat=40.5100&mlon=21.7000" in each["message"] for each in messages)
        return is_told, failure

    night.kinds = files_by_kind(whole)
    night.hook = hook
    return night


def holds_detections(kind):
    return kind.startswith(("detections/", "superseded/"))


def test_each_kind_of_file_is_emptied_in_turn(damaged_night):
    """Each night damages one kind from every folder, since a night for each kind takes minutes."""
    by_folder = defaultdict(list)
    for kind in damaged_night.kinds:
        by_folder[kind.partition("/")[0] if "/" in kind else ""].append(kind)
    rounds = [by_folder.pop("detections"), by_folder.pop("superseded")]
    rounds += [list(filter(None, kinds)) for kinds in zip_longest(*by_folder.values())]

    faults = {}
    for kinds in rounds:
        paths = [path for kind in kinds for path in damaged_night.kinds[kind]]
        is_told, failure = damaged_night(paths, lambda path: path.write_bytes(b""))
        is_reported = any(title.endswith("failed") for title in damaged_night.hook.titles())
        if holds_detections(kinds[0]) and isinstance(failure, WorkspaceError) and is_reported:
            continue
        if failure or not is_told:
            faults[tuple(kinds)] = (is_told, repr(failure))
    assert len(damaged_night.kinds) > 30
    assert faults == {}


def test_all_but_the_detections_are_damaged_at_once(damaged_night):
    paths = [
        path
        for kind, paths in damaged_night.kinds.items()
        for path in paths
        if not holds_detections(kind)
    ]
    for damage in (truncated, garbled, misshapen):
        # With both gone there are no settings, which is a failure.
        spared = [path for path in paths if path.name != "firesift.last-good.toml"]
        is_told, failure = damaged_night(spared, damage)
        if failure:
            raise failure
        assert is_told, damage.__name__
        assert "firesift: some files could not be used" in damaged_night.hook.titles()


@pytest.mark.parametrize("name", ["card.json", "fire.onnx"])
def test_a_damaged_model_gives_way_to_the_one_before(workspace, name):
    registry, starter = Registry(workspace), Model.load(STARTER_FOLDER)
    for model_id in ("trees-1", "trees-2"):
        registry.add(model_id, starter.with_card(id=model_id).files())
        registry.promote(model_id)
    for model_id, fallback in (("trees-2", "trees-1"), ("trees-1", starter.card.id)):
        truncated(registry.folder(model_id) / name)
        assert load_model(workspace).card.id == fallback
        assert "trees-2 can't be used" in " ".join(workspace.notices.values())
    assert len(list(workspace.root.glob(f"damaged/*/models/*/{name}"))) == 2


def test_a_damaged_download_is_fetched_again(services, configure):
    workspace = configure()
    before = find_region(workspace, "Greece")
    for damage in (truncated, garbled, lambda path: path.write_bytes(b"")):
        damage(workspace.download_path("countries.zip"))
        assert find_region(workspace, "Greece").area == before.area
    assert len(list(workspace.root.glob("damaged/*/downloads/countries.zip"))) == 3


def test_a_full_disk_ends_the_command_with_the_fire_and_a_message(services, tmp_path):
    firms, hook = services
    firms.now = NIGHT
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", disk]
    nightly = [BIN / "firesift", "nightly", "--region", REGION, "--as-of", "2025-08-14T14:00"]
    nightly += ["--workspace", disk / "workspace"]
    is_mounted = subprocess.run(mount, capture_output=True, check=False).returncode == 0
    try:
        (disk / "workspace").mkdir()
        (disk / "workspace" / "workspace.json").write_text('{"format": 2}')
        if is_mounted:
            with pytest.raises(OSError, match="No space"):
                (disk / "filler").write_bytes(bytes(2**16))
        else:  # without the right to mount, no file may grow
            nightly = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *nightly]
        run = subprocess.run(
            nightly,
            env=os.environ | {"TMPDIR": str(disk)},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
    finally:
        if is_mounted:
            subprocess.run(["umount", disk], check=True)
    assert (run.returncode, "Traceback" in run.stderr) == (1, False), run.stderr
    fire, failure = hook.titles()
    assert ("new fire" in fire, failure) == (
        True,
        f"firesift: the nightly run of {REGION} failed",
    )
