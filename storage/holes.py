"""Days that FIRMS's standard processing lacks. It answers for them as it does for a quiet day."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date

import pandas as pd

from firesift.core.coverage import Coverage, SatelliteDay, runs_of
from firesift.storage import superseding


def split_off_holes(
    coverage: Iterable[Coverage], rows: pd.DataFrame, listed: Collection[SatelliteDay]
) -> tuple[list[Coverage], list[Coverage]]:
    """Split records into the days that were watched, and the holes.

    A hole has no standard row, and either has provisional rows or is `listed` by FIRMS.
    """
    watched, holes = [], []
    is_standard = superseding.is_standard(rows)
    for part in coverage:
        missing: set[date] = set()
        if part.is_standard_fetch:
            missing = {day for day in part.days if SatelliteDay(part.satellite, day) in listed}
            missing |= superseding.days_with_rows(rows, ~is_standard, part)
            missing -= superseding.days_with_rows(rows, is_standard, part)
        if missing:
            watched += [replace(part, days=run) for run in runs_of(set(part.days) - missing)]
            holes += [replace(part, days=run) for run in runs_of(missing)]
        else:
            watched.append(part)
    return watched, holes
