import errno
from pathlib import Path

import pytest

from firesift.alerts.pager import Pager
from firesift.connectors.files.user_labels import read_known_sites
from firesift.core import schema
from firesift.core.errors import InputError
from firesift.fires.user_labels import UserFiles
from firesift.flows.opening import open_for_run
from firesift.storage.publication import RegionState
from firesift.storage.workspace import Workspace
from tests.support import Receiver, detections, moment

NOW = moment("2025-08-14T04:00")


def tell_operator(workspace):
    Pager(workspace).send(NOW)
    return " ".join(workspace.notices.values())


@pytest.fixture
def hook(configure):
    with Receiver() as receiver:
        configure(alert_urls=receiver.url.replace("http", "json"))
        yield receiver


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        *((f"A,{word}", ["static_land"]) for word in ("", "Steel works", "gas flares", "2.0")),
        *((f"A,{word}", ["static_land"]) for word in ("Refineries", "coal-fired power plant")),
        ("Total,refinery", ["static_land"]),
        ("A,offshore platform", ["offshore"]),
        *((f"A,{word}", []) for word in ("vegetation_fire", "0", "forest", "flare (closed)")),
        *((f"A,{word}", []) for word in ("not a plant", "landfill fire", "field", "?")),
        ("Total,", []),
        ("Grand total:,", []),
    ],
)
def test_only_a_row_that_is_understood_is_a_site(tmp_path, caplog, row, expected):
    (tmp_path / "sites.csv").write_text(f"lat,lon,name,class\n39.5,22.1,{row}\n")
    sites = read_known_sites(tmp_path / "sites.csv")
    assert [schema.CLASSES[code] for code in sites["code"]] == expected
    assert ("dismiss nothing" in caplog.text) == (not expected)


@pytest.mark.parametrize("setting", ["known_sites", "corrections"])
def test_the_last_good_copy_stands_in_and_is_told_of_once(configure, hook, tmp_path, setting):
    rows, path = detections({}), tmp_path / "mine.csv"
    workspace = configure({setting: path})
    with workspace.lock():
        pass
    without = UserFiles(workspace, lenient=True)
    assert without.labels(rows) is None
    assert "did without" in tell_operator(workspace)
    path.write_text(f"id,class,lat,lon\n{rows['id'][0]},volcano,39.5,22.1\n")
    assert UserFiles(workspace, lenient=True).labels(rows) is not None
    path.write_text("")
    for _ in range(2):
        workspace = configure()
        files = UserFiles(workspace, lenient=True)
        assert files.labels(rows).classes(overrun=False).tolist() == [schema.VOLCANO]
        assert "last good copy" in tell_operator(workspace)
    assert (len(hook.requests), path.read_text()) == (2, "")


@pytest.mark.parametrize("text", ["", "region = Greece", "threads = 0", "regoin = 'Greece'"])
def test_broken_settings_give_way_to_their_last_good_copy(workspace, hook, text):
    workspace.root.mkdir()
    file = workspace.root / "firesift.toml"
    file.write_text("known_sites = 'sites.csv'\nfirms_key = 'hush'")
    file.chmod(0o600)
    good = open_for_run(workspace.address).settings
    copy = workspace.root / "firesift.last-good.toml"
    assert (copy.read_text(), copy.stat().st_mode) == (file.read_text(), file.stat().st_mode)
    file.write_text(text)
    opened = open_for_run(workspace.address)
    assert opened.settings == good
    assert "last good settings" in tell_operator(opened)
    assert (len(hook.requests), file.read_text()) == (1, text)


def test_broken_settings_with_no_copy_send_a_failure(workspace, hook):
    workspace.root.mkdir()
    (workspace.root / "firesift.toml").write_text("region = Greece")
    with pytest.raises(InputError, match="not TOML"):
        open_for_run(workspace.address)
    assert hook.titles() == ["firesift: the nightly run failed"]


def test_neither_a_read_error_nor_a_read_only_command_moves_a_file(workspace, monkeypatch):
    state = RegionState(workspace, "here")
    state.keep_table("rows", detections({}))
    state.write("published", {"as_of": "yesterday"})
    reader = Workspace(workspace.root, read_only=True)
    assert RegionState(reader, "here").read("published") == {}
    assert "published.json is damaged" in next(iter(reader.notices.values()))

    def fail(*_, **__):
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", fail)
        with pytest.raises(OSError, match="Input/output"):
            state.table("rows")
    assert not (workspace.root / "damaged").exists()
