"""The size of a block, and whether Arrow or `csv` reads it, must not show in the result."""

import pandas as pd
import pytest

from firesift.connectors.files import delimited
from firesift.connectors.firms.records import read_csv
from firesift.core.errors import InputError
from tests.support import firms_text


def untidy_file(ending):
    rows = [{"latitude": n, "acq_date": "03/04/2025", "note": ""} for n in range(12)]
    rows[3]["note"], rows[6]["frp"], rows[11]["acq_date"] = "two\nlines", "hot", "13/04/2025"
    lines = firms_text(*rows).splitlines()
    lines[10:10] = ["", "1,2,3", ",,,,,,,,,,,,,"]
    return ending.join(["A title", *lines, ""]).encode()


@pytest.mark.parametrize(("size", "ending"), [(1, "\n"), (74, "\r\n"), (200, "\n"), (200, "\r")])
def test_small_blocks_read_like_one(monkeypatch, size, ending):
    whole = read_csv("f.csv", untidy_file(ending))
    assert whole.detections["acquired_at"].dt.month.tolist() == [4] * 11
    assert [row.place for row in whole.bad_rows] == ["line 10", "line 13"]
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", size)
    parts = read_csv("f.csv", untidy_file(ending))
    pd.testing.assert_frame_equal(parts.detections, whole.detections)
    assert parts.bad_rows == whole.bad_rows


def test_blocks_that_disagree_on_the_order_of_a_date_are_refused(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1)
    text = firms_text({"acq_date": "13/04/2025"}, {"acq_date": "04/14/2025"})
    with pytest.raises(InputError, match=r"line 2.*day first or month first"):
        read_csv("f.csv", text.encode())


@pytest.mark.parametrize("gap", ["", "\n", "\r\n", "\r\r\n"])
def test_arrow_and_csv_number_lines_alike(monkeypatch, gap):
    header, one, two, bad = firms_text({}, {"latitude": 1}, {"frp": "hot"}).splitlines()
    content = f"{header}\n{one}\r{two}\n{gap}{bad}\n".encode()
    fast = read_csv("f.csv", content)
    monkeypatch.setattr(delimited._Block, "_read_with_arrow", lambda _: None)
    slow = read_csv("f.csv", content)
    pd.testing.assert_frame_equal(fast.detections, slow.detections)
    assert fast.bad_rows == slow.bad_rows
