"""The weather of each detection's grid cell, on its local day and in the weeks before."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from firesift.core import context, schema
from firesift.core.health import Check, network_advice
from firesift.core.settings import Settings
from firesift.core.tables import as_table
from firesift.features.weather import HOURLY, cells_and_days, weather_of, with_days_before
from firesift.flows.context.source import ContextProgress, ContextSource
from firesift.flows.tasks import Tasks
from firesift.storage.monthly import MonthlyTable, month_names
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace


class Weather(ContextSource):
    name = "weather"
    inputs = (*context.WEATHER, *context.WEATHER_BEFORE)
    columns = dict.fromkeys(inputs, "float64")
    status_column = context.WEATHER[0]
    unit = "days of a cell"
    costs = ("weather_calls", "weather_requests", "days_on_free_quota")

    def table(self, workspace: Workspace) -> MonthlyTable:
        # Days are numbered from 1970. `fetched_day` tells whether a row may still change.
        daily = dict.fromkeys(context.WEATHER, "float64")
        types = {"cell": "int64", "local_day": "int64", **daily, "fetched_day": "int64"}
        return MonthlyTable(workspace, self.name, types, ["cell", "local_day"])

    def look_up(self, workspace: Workspace, detections: pd.DataFrame) -> pd.DataFrame:
        keys, table, parts = cells_and_days(detections), self.table(workspace), []
        for _, month in keys.groupby(month_names(keys["local_day"].to_numpy())):
            day = month["local_day"]
            days = np.arange(day.min() - context.WEATHER_DAYS_BEFORE, day.max() + 1)
            parts.append(weather_of(month, table.read(days)))
        return as_table(pd.concat(parts) if parts else [], self.columns).reindex(keys.index)

    def fill(self, selection: Selection, progress: ContextProgress, tasks: Tasks) -> None:
        from firesift.flows.context.weather_requests import fill_weather

        fill_weather(self.table(selection.workspace), selection, progress, tasks)

    def fill_nightly(
        self,
        selection: Selection,
        detections: pd.DataFrame,
        progress: ContextProgress,
        tasks: Tasks,
    ) -> None:
        from firesift.flows.context.weather_requests import fill_weather, is_final

        table = self.table(selection.workspace)
        today = schema.day_number(selection.now.date())
        keys = with_days_before(cells_and_days(detections))
        keys = keys[keys["local_day"] <= today]
        if keys.empty:
            return
        stored = table.matching(keys, keys["local_day"].to_numpy())
        if not is_final(stored, today, once_a_day=True).all():
            fill_weather(table, selection, progress, tasks, once_a_day=True)

    def estimate(self, selection: Selection) -> Counter[str]:
        from firesift.flows.context.weather_requests import estimate_weather

        return estimate_weather(self.table(selection.workspace), selection)

    def checks(self, settings: Settings) -> Iterator[Check]:
        from firesift.connectors.services.probes import probe_weather

        probe = partial(probe_weather, settings, settings.weather_url, HOURLY)
        yield Check("weather archive", probe, network_advice("weather_url"))
