import io
import sys

import pytest

from firesift.cli import output


@pytest.mark.parametrize(
    "terminal", [{}, {"FORCE_COLOR": "1"}, {"FORCE_COLOR": "1", "TERM": "dumb"}]
)
def test_a_table_keeps_every_cell_whole_and_as_text(capsys, monkeypatch, terminal):
    for name, value in (terminal | {"COLUMNS": "20"}).items():
        monkeypatch.setenv(name, value)
    long = "word " * 60 + "end"
    rows = [("[red]a[/]", 0.5, long), (":fire:\x1b[2J", None, 7)]
    output.say_table(("[b]name", "share", "note"), rows)
    assert capsys.readouterr().out.splitlines() == [
        "[b]name     share   note",
        f"[red]a[/]   0.5000  {long}",
        ":fire: [2J  -       7",
    ]


@pytest.mark.parametrize(
    ("counts", "text"),
    [
        ({"fire": 0}, "0 detections"),
        ({"fire": 1, "volcano": 0}, "1 detection (1 fire)"),
        ({"fire": 1999, "volcano": 1}, "2,000 detections (1,999 fire, 1 volcano)"),
    ],
)
def test_counts_by_class_read_as_a_phrase(counts, text):
    assert output.counted(counts) == text


@pytest.mark.parametrize(("chosen", "name"), [("", "Muğla".encode()), ("cp1252", rb"Mu\u011fla")])
def test_a_name_outside_the_code_page_stops_no_command(firesift, monkeypatch, chosen, name):
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    monkeypatch.setattr("firesift.cli.watch._headline", lambda _: "Muğla")
    firesift("status")
    assert written.getvalue().startswith(name)
