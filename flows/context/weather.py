"""The weather of each detection's grid cell and local day, from Open-Meteo."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import pandas as pd

from firesift.core import context, schema
from firesift.core.health import Check, network_advice
from firesift.core.settings import Settings
from firesift.features.weather import HOURLY, cells_and_days
from firesift.flows.context.source import ContextProgress, ContextSource
from firesift.flows.tasks import Tasks
from firesift.storage.monthly import MonthlyTable
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace


class Weather(ContextSource):
    name = "weather"
    columns = dict.fromkeys(context.WEATHER, "float64")
    inputs = context.WEATHER
    status_column = context.WEATHER[0]
    unit = "days of a cell"
    costs = ("weather_calls", "weather_requests", "days_on_free_quota")

    def table(self, workspace: Workspace) -> MonthlyTable:
        # Days are numbered from 1970. `fetched_day` tells whether a row may still change.
        types = {"cell": "int64", "local_day": "int64", **self.columns, "fetched_day": "int64"}
        return MonthlyTable(workspace, self.name, types, ["cell", "local_day"])

    def look_up(self, workspace: Workspace, detections: pd.DataFrame) -> pd.DataFrame:
        keys = cells_and_days(detections)
        return self.table(workspace).matching(keys, keys["local_day"].to_numpy())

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
        keys = cells_and_days(detections).drop_duplicates()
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
