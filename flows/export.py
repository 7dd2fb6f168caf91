"""The assembled dataset: a row for each detection, in the paper's column names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from firesift.core import context, schema
from firesift.core.columns.choice import chosen_columns, names_in
from firesift.core.columns.inputs import GROUPS
from firesift.core.coverage import ALL_DAYS, span_of
from firesift.core.errors import InputError, TooFewLabelsError, WorkspaceError
from firesift.dataset.frozen import training_record
from firesift.dataset.labelled import TILE_DIGEST
from firesift.dataset.labels import LABEL_TYPES
from firesift.dataset.lineage import lineage_of
from firesift.dataset.rasters import raster_columns, require_rasters
from firesift.flows.context.join import context_columns
from firesift.flows.context.sources import SOURCES
from firesift.flows.modelling import assembly
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.on_demand import score_stored
from firesift.models.card import Recipe
from firesift.models.splits import PART_NAMES, split
from firesift.storage.detections import DetectionStore
from firesift.storage.exports import tiles_folder
from firesift.storage.selection import Selection
from firesift.storage.tile_store import TileStore
from firesift.storage.workspace import Workspace

if TYPE_CHECKING:
    from firesift.flows.export_events import EventExport

PAPER_COLUMNS = (
    *("latitude", "longitude", "bright_ti4", "bright_ti5", "frp", "daynight", "scan", "track"),
    *("acq_date", "acq_time", "satellite", "instrument", "confidence", "version", "type"),
    *context.WEATHER,
    *context.TERRAIN,
)
_SCORED = {"class": "str", "p_fire": "float64", "rule": "str", "event_id": "str"}
_ANSWERS = (*_SCORED, "split", "learnt")
_INPUTS = (*(name for group in GROUPS.values() for name in group), "flare_years", "volcano_name")
# Each chunk reads three years of history, so a few large ones cost less than one a month.
_ROWS_PER_CHUNK = 200_000


@dataclass(frozen=True)
class DetectionExport:
    """Only what the `names` of columns or groups need is computed. With none, it has them all."""

    selection: Selection
    names: Sequence[str] = ()
    answers: bool = False
    # An export to copy the tiles beside.
    tiles_for: Path | None = None

    @cached_property
    def columns(self) -> list[str]:
        rasters = raster_columns(self.selection.workspace.settings)
        stored = [*PAPER_COLUMNS, *schema.DTYPES, *context_columns(), *rasters]
        usual = list(dict.fromkeys([*stored, *_INPUTS, "label", *LABEL_TYPES, TILE_DIGEST]))
        groups = {
            "firms": [*schema.DTYPES, "acq_date", "acq_time"],
            "paper": PAPER_COLUMNS,
            "labels": ["label", *LABEL_TYPES],
            **{source.name: source.columns for source in SOURCES},
            "rasters": rasters,
            **GROUPS,
            "answers": _ANSWERS,
        }
        names = [*(self.names or usual), *(_ANSWERS if self.answers else ())]
        chosen = chosen_columns(names, [*usual, *_ANSWERS], groups, "column")
        if not chosen:
            raise InputError("No column is chosen, since the setting rasters names no file.")
        return chosen

    def has(self, *names: str) -> bool:
        return not set(names).isdisjoint(self.columns)

    @property
    def has_inputs(self) -> bool:
        return self.has(*(set(_INPUTS) - set(schema.DTYPES)))

    @property
    def needs_lists(self) -> bool:
        return self.has_inputs or self.has(*_SCORED)

    def chunks(self) -> Iterator[pd.DataFrame]:
        """In order of time. They have the `columns` and more, and their lineage in `attrs`."""
        workspace = self.selection.workspace
        require_rasters(workspace.settings)
        lineage = lineage_of(self.selection, self.needs_lists)
        attrs: dict[Any, Any] = {"lineage": lineage.model_dump(mode="json")}
        if self.has_inputs:
            coverage = DetectionStore(workspace).coverage.read(self.selection.days)
            sources = assembly.sources_of(workspace)
            attrs["training"] = training_record(coverage, sources, self.selection)
        for detections in self._detections():
            rows = self._assembled(detections.sort_values("acquired_at", kind="stable"))
            rows.attrs = attrs
            yield rows

    def _detections(self) -> Iterator[pd.DataFrame]:
        months: list[pd.DataFrame] = []
        for _, rows in self.selection.months("Assembling"):
            if sum(map(len, months)) >= _ROWS_PER_CHUNK:
                yield pd.concat(months, ignore_index=True)
                months = []
            months.append(rows)
        if not months:
            root = self.selection.workspace.root
            raise WorkspaceError(f"{root} has no detections of that place and time.")
        yield pd.concat(months, ignore_index=True)

    def _assembled(self, detections: pd.DataFrame) -> pd.DataFrame:
        workspace, detections = self.selection.workspace, detections.reset_index(drop=True)
        rows = assembly.with_all_context(workspace, detections, [*self.columns, *self._tiles])
        parts = [rows, schema.firms_times(rows).assign(label=rows["type"])]
        if self.has_inputs:
            inputs = assembly.inputs_of(workspace, rows)
            parts.append(inputs.drop(columns=rows.columns, errors="ignore"))
        if self.has(*LABEL_TYPES):
            parts.append(assembly.labels_of(workspace, detections))
        if self._tiles:
            digests = TileStore(workspace).digests(rows["ndvi_tile"])
            parts.append(digests.to_frame(TILE_DIGEST))
            self._copy_tiles(rows["ndvi_tile"][digests.notna()])
        if self.has(*_ANSWERS):
            parts.append(self._answers(detections))
        return pd.concat(parts, axis=1)

    @property
    def _tiles(self) -> list[str]:
        return ["ndvi_tile"] if self.tiles_for or self.has(TILE_DIGEST) else []

    def _copy_tiles(self, references: pd.Series) -> None:
        if self.tiles_for:
            workspace = self.selection.workspace
            copy = TileStore(Workspace(tiles_folder(self.tiles_for), workspace.settings))
            for reference in references.unique():
                copy.write_tile(reference, TileStore(workspace).geotiff(reference))

    def _answers(self, rows: pd.DataFrame) -> pd.DataFrame:
        workspace, region = self.selection.workspace, self.selection.region
        model = load_model(workspace)
        answers = pd.DataFrame({"learnt": model.card.learnt(rows)}, rows["id"])
        if self.has(*_SCORED):
            scored = score_stored(workspace, span_of(rows), model, region).detections()
            answers = answers.join(scored.set_index("id")[list(_SCORED)].astype(_SCORED))
        if self.has("split"):
            answers = answers.join(self._parts)
        return answers.set_axis(rows.index)

    @cached_property
    def _parts(self) -> pd.Series:
        """By id, as a default training on the whole workspace would part the labelled rows."""
        try:
            rows = assembly.labelled(replace(self.selection, region=None, days=ALL_DAYS)).rows
        except TooFewLabelsError:
            return pd.Series(index=pd.Index([], dtype="str"), dtype="str", name="split")
        names = [PART_NAMES[part] for part in split("forward", rows, Recipe())]
        return pd.Series(names, rows["id"], "str", "split")


def export_of(
    selection: Selection,
    layer: str,
    columns: str | Sequence[str] | None,
    answers: bool,
    tiles_for: Path | None = None,
) -> "DetectionExport | EventExport":
    if layer.lower() == "detections":
        return DetectionExport(selection, names_in(columns), answers, tiles_for)
    if layer.lower() != "events":
        raise InputError(f"There is no dataset of {layer!r}. The layer is detections or events.")
    if answers or tiles_for:
        raise InputError("Answers and tiles are for the layer detections.")
    from firesift.flows.export_events import EventExport  # it is slow to load

    return EventExport(selection, names_in(columns))
