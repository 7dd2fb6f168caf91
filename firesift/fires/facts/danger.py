"""The fire danger where each fire is, from the stored forecasts."""

from datetime import datetime

import pandas as pd

from firesift.core import schema
from firesift.core.cells import DegreeGrid
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.record import FireRecord
from firesift.storage.danger import current_forecast, forecasts_stamp
from firesift.storage.workspace import Workspace

_COLUMNS = {
    "danger_class": FactColumn("Fire danger", "Today's class there, from very_low to extreme"),
}


def _look_up(record: FireRecord, fires: pd.DataFrame, now: datetime) -> pd.DataFrame:
    forecast = current_forecast(record.workspace, now.date())
    if forecast is None:
        return pd.DataFrame(index=fires.index)
    grid = DegreeGrid(record.workspace.settings.danger_degrees)
    classes = forecast[["danger_class"]].set_axis(grid.cells(*schema.coordinates(forecast)))
    today = classes[~classes.index.duplicated()]
    return today.reindex(grid.cells(*schema.coordinates(fires))).set_axis(fires.index)


def _stamp(workspace: Workspace, now: datetime) -> str:
    return forecasts_stamp(workspace, now.date())


DANGER = Fact(_COLUMNS, _look_up, _stamp)
