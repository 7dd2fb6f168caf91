"""The small files that users write themselves, read whole."""

import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import pandas as pd

from firesift.connectors.delimited import IsHeader, read_blocks
from firesift.connectors.tables import TextTable
from firesift.core.errors import InputError

MAX_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 2**20} MiB, the limit for such a file.")
        text = charset_normalizer.from_bytes(path.read_bytes()).best()
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from None
    if text is None:
        raise InputError(f"{path} is not text. Save it as CSV.")
    return str(text)


def read_delimited(path: Path, is_header: IsHeader, expected: str) -> TextTable:
    text = io.StringIO(read_text(path), newline="")
    blocks = list(read_blocks(str(path), text, is_header, expected))
    bad_rows = [row for block in blocks for row in block.bad_rows]
    return replace(blocks[-1], cells=pd.concat(b.cells for b in blocks), bad_rows=bad_rows)


def read_table_file(path: Path, needed: set[str], other_names: Mapping[str, str] = {}) -> TextTable:
    """A user's own small table, without its empty rows."""

    def is_header(headings: list[str]) -> bool:
        return needed <= {other_names.get(heading, heading) for heading in headings}

    expected = f"a table with the columns {', '.join(sorted(needed))}"
    table = read_delimited(path, is_header, expected)
    # Of two other names, such as `lat` and `y`, the one that is listed first counts.
    loose = {
        name: other for other, name in reversed([*other_names.items()]) if other in table.cells
    }
    cells = table.cells.rename(columns={o: n for n, o in loose.items() if n not in table.cells})
    table.cells = cells.loc[cells.map(str.strip).ne("").any(axis=1), ~cells.columns.duplicated()]
    return table
