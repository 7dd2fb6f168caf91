"""Score files, tables or stored days when a user asks, and make a layer of them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from firesift.connectors.firms.own_columns import by_detection_id, own_columns
from firesift.core.coverage import END_OF_TIME, Coverage, DayRange
from firesift.core.errors import WorkspaceError
from firesift.core.region import Region
from firesift.core.schema import DTYPES, firms_times, without_copies
from firesift.dataset.rasters import require_rasters
from firesift.dataset.world import load_maps
from firesift.fires.record import FireRecord
from firesift.fires.whole_fires import around, with_whole_fires
from firesift.flows.detections.ingest import ParsedFiles, read_files
from firesift.flows.scans.raising import add_scans
from firesift.flows.scoring.score import score
from firesift.models.serving import Model
from firesift.outputs.layers.detections import DETECTIONS
from firesift.outputs.layers.layer import Layer
from firesift.outputs.layers.snapshot import Snapshot, snapshot_of
from firesift.storage.detections import DetectionStore
from firesift.storage.layers import PROPERTIES, LayerFormat
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

# The last two are GeoPackage's.
_RESERVED_NAMES = ("longitude", "latitude", "geometry", "geom", "fid")
_FIRMS_TYPES = {name: kind for name, kind in DTYPES.items() if name not in PROPERTIES}


@dataclass(frozen=True)
class ScoredRows:
    workspace: Workspace
    # With those just outside the area, since a fire that touches it is followed beyond it.
    rows: pd.DataFrame
    area: Region | None
    # The rows and, for stored days, the rest of their fires.
    whole_fires: pd.DataFrame
    # What their files have observed.
    observed: Sequence[Coverage] = ()
    # Their files' pixels of geostationary satellites.
    scans: pd.DataFrame = field(default_factory=pd.DataFrame)

    def in_area(self) -> pd.DataFrame:
        return self.rows[self.area.holds(self.rows)] if self.area else self.rows

    def detections(self) -> pd.DataFrame:
        """The rows in the area, with their `event_id`."""
        record = self._draft()
        ids = record.ids_if_added(self.whole_fires)
        return replace(self, rows=self.rows.assign(event_id=ids)).in_area()

    def table(self, layer: Layer) -> pd.DataFrame:
        return self.detections() if layer is DETECTIONS else layer.table(self.snapshot())

    def snapshot(self) -> Snapshot:
        """As of the newest row. Fires keep the record's ids, and all that it has of them."""
        record = self._draft()
        record.add(self.whole_fires, self.observed)
        return snapshot_of(record, self.rows, self.area, self.scans)

    def _draft(self) -> FireRecord:
        record = FireRecord(self.workspace, is_draft=True)
        add_scans(record.scans, self.scans)
        return record


def read_files_to_score(workspace: Workspace, paths: Sequence[Path], model: Model) -> ParsedFiles:
    """Read the files, while a second thread unpacks the maps that scoring them will need."""
    with ThreadPoolExecutor(1) as pool:
        if model.threads > 1:
            # It only fills caches. Any error comes again when the maps are used.
            pool.submit(load_maps, workspace.settings)
        return read_files(paths, workspace.settings.encoding)


def score_files(
    workspace: Workspace, files: ParsedFiles, model: Model, area: Region | None = None
) -> ScoredRows:
    require_rasters(workspace.settings, model.card.inputs, files.rows)
    rows = score(workspace, without_copies(files.rows), model, files.coverage)
    return ScoredRows(workspace, rows, area, rows, files.coverage, files.scans)


def score_stored(
    workspace: Workspace, days: DayRange, model: Model, area: Region | None = None
) -> ScoredRows:
    nearby = Selection(workspace, around(area), days, END_OF_TIME)
    stored = nearby.read()
    require_rasters(workspace.settings, model.card.inputs, stored)
    rows = score(workspace, stored, model)
    is_watched = any(
        len(part.days & days) and (area is None or part.area.intersects(area.area))
        for part in DetectionStore(workspace).coverage.read(days)
    )
    if rows.empty and not is_watched:
        asked = f"{days} in {area.name}" if area else str(days)
        raise WorkspaceError(f"{workspace.root} has no data for {asked}. Pull or ingest it first.")

    def answered(span: DayRange) -> pd.DataFrame:
        return score(workspace, replace(nearby, days=span).read(), model)

    whole = with_whole_fires(rows, days, answered)
    return ScoredRows(workspace, rows, area, whole)


def with_firms_columns(rows: pd.DataFrame) -> tuple[pd.DataFrame, LayerFormat]:
    """Scored detections, and a layer format that keeps all that FIRMS gave of them."""
    types = PROPERTIES | _FIRMS_TYPES | {"acq_date": "str", "acq_time": "str", "rule": "str"}
    return rows.join(firms_times(rows)), replace(DETECTIONS.format, properties=types)


def with_own_columns(
    rows: pd.DataFrame, layer: LayerFormat, files: ParsedFiles, as_text: bool
) -> tuple[pd.DataFrame, LayerFormat]:
    """Scored detections with their files' own columns, and a layer format that writes those."""
    if all(part.own_cells is None for part in files.parts):
        return rows, layer
    written = dict(layer.properties or {})
    own = own_columns(files.parts, [*written, *_RESERVED_NAMES], as_text)
    own = by_detection_id(own, files.parts).loc[rows["id"]].set_axis(rows.index)
    rows = pd.concat([rows.drop(columns=own.columns, errors="ignore"), own], axis=1)
    types = {str(name): dtype for name, dtype in own.dtypes.items()}
    return rows, replace(layer, properties=written | types)
