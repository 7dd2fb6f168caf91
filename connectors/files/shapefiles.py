"""A shapefile's table, which is a file of its own and may not say what its encoding is."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyogrio

from firesift.core.errors import InputError
from firesift.core.text import decoded

# Each byte is one character in this encoding, so GDAL hands the bytes over unchanged.
_BYTES = "ISO-8859-1"


def has_part(path: Path, suffix: str) -> bool:
    return any(path.with_suffix(form).exists() for form in (suffix, suffix.upper()))


def read_shapefile(path: Path, name: str, encoding: str, **options: Any) -> pd.DataFrame:
    """Read a shapefile, in the encoding of its `.cpg` file or else in `encoding`."""
    if not has_part(path, ".dbf"):
        raise InputError(
            f"{name} lacks its .dbf file, which holds its columns. Put {path.stem}.dbf beside it."
        )
    table: pd.DataFrame
    # GDAL reports UTF-8 if it knows the encoding that the file names, and converts from it.
    if has_part(path, ".cpg") and pyogrio.read_info(path)["encoding"] == "UTF-8":
        table = pyogrio.read_dataframe(path, **options)
        return table

    def text_of(raw: str) -> str:
        return decoded(name, raw.encode(_BYTES), encoding)

    table = pyogrio.read_dataframe(path, encoding=_BYTES, **options)
    for column in table.select_dtypes(["str", "object"]):
        texts = {raw: text_of(raw) for raw in table[column].unique() if isinstance(raw, str)}
        if texts:
            table[column] = table[column].map(texts)
    return table.rename(columns=text_of)
