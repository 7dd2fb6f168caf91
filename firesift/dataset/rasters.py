"""Users' own rasters as model inputs. They are read when needed, so new rows have them too."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from firesift.core import schema
from firesift.core.cells import Floats
from firesift.core.errors import InputError
from firesift.core.region import folder_name
from firesift.core.settings import Settings
from firesift.storage.notes import add_notice
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


def raster_columns(settings: Settings) -> dict[str, Path]:
    """Each raster by its column, such as `raster_fuel_load` for `Fuel load.tif`."""
    return {
        schema.RASTER_PREFIX + folder_name(path.stem).replace("-", "_"): path.expanduser()
        for path in settings.rasters
    }


def raster_inputs(settings: Settings) -> dict[str, tuple[str, ...]]:
    """The rasters' columns, as those of one context source."""
    return {"rasters": tuple(raster_columns(settings))} if settings.rasters else {}


def require_rasters(
    settings: Settings, model_inputs: Iterable[str] = (), rows: pd.DataFrame | None = None
) -> None:
    """Raise unless the setting has all that a model reads, and each can be read at the rows."""
    if faults := _faults_of_setting(settings, model_inputs):
        raise InputError(faults[0])
    if settings.rasters:
        with_rasters(settings, schema.no_detections() if rows is None else rows)


def with_rasters(settings: Settings, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with a column for each raster. It raises `InputError` for a broken one."""
    columns = raster_columns(settings)
    return rows.assign(**{name: _values(path, rows) for name, path in columns.items()})


def with_rasters_or_nulls(
    settings: Settings, rows: pd.DataFrame, warn: Callable[[str], None] = _log.warning
) -> pd.DataFrame:
    """The rows with a column for each raster. A broken one is null, so that a night goes on."""
    for name, path in raster_columns(settings).items():
        try:
            rows = rows.assign(**{name: _values(path, rows)})
        except InputError as error:
            warn(str(error))
            rows = rows.assign(**{name: float("nan")})
    return rows


def with_rasters_at_night(
    workspace: Workspace, rows: pd.DataFrame, model_inputs: Iterable[str]
) -> pd.DataFrame:
    """The rows with a column for each raster, and a notice for the operator of any that lacks."""

    def tell(cause: str) -> None:
        add_notice(workspace, f"Detections are scored without a raster. {cause}")

    for fault in _faults_of_setting(workspace.settings, model_inputs):
        tell(fault)
    return with_rasters_or_nulls(workspace.settings, rows, tell)


def _faults_of_setting(settings: Settings, model_inputs: Iterable[str]) -> list[str]:
    columns = raster_columns(settings)
    faults = [
        f"The model reads {name}. Add that file to the setting rasters, or use a model that was "
        "trained without it."
        for name in model_inputs
        if name.startswith(schema.RASTER_PREFIX) and name not in columns
    ]
    if len(columns) < len(settings.rasters):
        faults.append("Two files in the setting rasters have the same name. Rename one.")
    return faults


def _values(path: Path, rows: pd.DataFrame) -> Floats:
    from firesift.connectors.files.own_rasters import values_at  # GDAL is slow to load

    return values_at(path, *schema.coordinates(rows))
