"""Users' own rasters as model inputs. They are read when needed, so new rows have them too."""

import logging
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from firesift.core import schema
from firesift.core.errors import InputError
from firesift.core.region import folder_name
from firesift.core.settings import Settings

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


def require_rasters(settings: Settings, model_inputs: Iterable[str] = ()) -> None:
    """Raise unless each raster can be opened, and the setting has all that a model reads."""
    columns = raster_columns(settings)
    for name in model_inputs:
        if name.startswith(schema.RASTER_PREFIX) and name not in columns:
            raise InputError(f"The model reads {name}. Add that file to the setting rasters.")
    if len(columns) < len(settings.rasters):
        raise InputError("Two files in the setting rasters have the same name. Rename one.")
    for path in columns.values():
        from firesift.connectors.files.own_rasters import open_raster  # GDAL is slow to load

        with open_raster(path):
            pass


def with_rasters(settings: Settings, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with a column for each raster. A broken one is null, so that a night goes on."""
    for name, path in raster_columns(settings).items():
        from firesift.connectors.files.own_rasters import values_at  # GDAL is slow to load

        try:
            rows = rows.assign(**{name: values_at(path, *schema.coordinates(rows))})
        except InputError as error:
            _log.warning("%s is left null. %s", name, error)
            rows = rows.assign(**{name: float("nan")})
    return rows
