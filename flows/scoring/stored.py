"""Score stored detections again, to follow fires that the record may lack."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.cells import Ints
from firesift.core.coverage import DayRange
from firesift.core.fires import LINK_DAYS
from firesift.core.region import Region
from firesift.features.fires.links import linked
from firesift.features.fires.tracking import is_burning
from firesift.fires.user_labels import UserFiles
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import score
from firesift.models.serving import Model
from firesift.models.verdicts import NO_CLASS
from firesift.storage.detections import DetectionStore
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

_STEP = timedelta(days=7)
# A fire that touches a region is followed this far beyond it.
_BEYOND_DEGREES = 1.0


def around(region: Region | None) -> Region | None:
    if region is None:
        return None
    boxes = [shapely.box(box.west, box.south, box.east, box.north) for box in region.boxes()]
    wider = shapely.union_all(shapely.buffer(boxes, _BEYOND_DEGREES, join_style="mitre"))
    return Region(region.name, wider)


def stored_months(
    workspace: Workspace, region: Region | None, days: DayRange, now: datetime | None = None
) -> Iterator[tuple[DayRange, pd.DataFrame]]:
    """The days of each stored month, with their detections."""
    selection = Selection(workspace, region, days, now or datetime.now(UTC))
    for _, month in sorted(DetectionStore(workspace).stored_months(days).items()):
        if len(rows := selection.read(month)):
            yield month & days, rows


def with_whole_fires(
    workspace: Workspace,
    scored: pd.DataFrame,
    days: DayRange,
    region: Region | None,
    now: datetime,
    model: Model | None = None,
) -> pd.DataFrame:
    """The scored rows of those days, then the stored rows of other days that are of their fires."""
    own = scored[is_burning(scored)]
    fires, read = own, days
    while len(fires):
        day = schema.days(fires)
        first, last = schema.day_of(day.min() - LINK_DAYS), schema.day_of(day.max() + LINK_DAYS)
        spans = []
        if first < read.first:
            spans.append(DayRange(read.first - _STEP, read.first - timedelta(days=1)))
        if last > read.last:
            spans.append(DayRange(read.last + timedelta(days=1), read.last + _STEP))
        if not spans:
            break
        read = DayRange(min(read.first, spans[0].first), max(read.last, spans[-1].last))
        stored = [Selection(workspace, region, span, now).read() for span in spans]
        more = [scored_again(workspace, rows, model) for rows in stored if len(rows)]
        if not more:
            break
        fires = pd.concat([fires, *(rows[is_burning(rows)] for rows in more)], ignore_index=True)
        group = linked(fires)
        fires = fires[np.isin(group, group[: len(own)])]
    return pd.concat([scored, fires[len(own) :]], ignore_index=True)


def user_classes(workspace: Workspace, rows: pd.DataFrame) -> Ints:
    """A number for each row, which changes with its correction or the class of its known site."""
    labels = UserFiles.for_night(workspace).labels(rows) if len(rows) else None
    if labels is None:
        return np.full(len(rows), NO_CLASS, np.int64)
    return np.where(
        labels.is_corrected, len(schema.CLASSES) + labels.corrected_class, labels.site_class
    )


def scored_again(
    workspace: Workspace, rows: pd.DataFrame, model: Model | None = None
) -> pd.DataFrame:
    # A fault in a user's file must not keep a night from mending the record.
    user_files = None if model else UserFiles.for_night(workspace)
    return score(workspace, rows, model or load_model(workspace), user_files=user_files)
