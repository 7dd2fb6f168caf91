"""Build an atlas from FIRMS archives."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from firesift.connectors.files.tables import BadRow
from firesift.connectors.firms.files import download_parts
from firesift.core.errors import InputError
from firesift.core.text import DEFAULT_ENCODING
from firesift.dataset.world import STARTER_ATLAS, read_atlas
from firesift.features.atlas import Atlas
from firesift.features.atlas_building import build_atlas, daily_counts

_log = logging.getLogger(__name__)
_FEWEST_MONTHS_OF_A_YEAR = 9


def atlas_of_files(
    paths: Sequence[Path], alone: bool, encoding: str = DEFAULT_ENCODING
) -> tuple[Atlas, list[BadRow]]:
    """The files' atlas, laid over the built-in one unless `alone`, and the skipped rows."""
    counts, bad_rows = [], []
    for path in dict.fromkeys(paths):
        _log.info("Reading %s", path.name)
        for part in download_parts(path, encoding):
            counts.append(daily_counts(part.detections))
            bad_rows += part.bad_rows
    if not sum(map(len, counts)):
        raise InputError("These files hold no detections to build an atlas from.")
    own = build_atlas([_of_whole_years(pd.concat(counts, ignore_index=True))])
    if alone:
        return own, bad_rows
    built_in = read_atlas(STARTER_ATLAS)
    # Where both have one cell's year from one instrument, the files' record counts.
    records = pd.concat([own.records, built_in.records]).drop_duplicates(["source", "cell", "year"])
    watched = pd.concat([own.watched, built_in.watched]).drop_duplicates()
    return Atlas(records.reset_index(drop=True), watched.reset_index(drop=True)), bad_rows


def _of_whole_years(counts: pd.DataFrame) -> pd.DataFrame:
    """Without each instrument's part years, in which every site would seem to have been quiet."""
    when = pd.to_datetime(counts["day"], unit="D").dt
    months = when.month.groupby([counts["source"], when.year]).transform("nunique")
    is_whole = months >= _FEWEST_MONTHS_OF_A_YEAR
    if not is_whole.any():
        raise InputError(
            "An atlas needs whole calendar years, and these files have no year with detections"
            f" in {_FEWEST_MONTHS_OF_A_YEAR} months."
        )
    for year in sorted(when.year[~is_whole].unique()):
        _log.warning("Left out an instrument's rows of %d, which cover only part of it.", year)
    return counts[is_whole]
