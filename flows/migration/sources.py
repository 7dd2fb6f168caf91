"""Where format 1 kept what had been said of each detection."""

import json
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.fires import FIRE_TYPES
from firesift.core.tables import as_table
from firesift.storage.monthly import MonthlyTable
from firesift.storage.publication import RegionState
from firesift.storage.scored import SCORED_TYPES
from firesift.storage.season_files import SeasonFiles
from firesift.storage.workspace import Workspace

SAID_TYPES = SCORED_TYPES | {"event_id": "str"}
_EVENT_TYPES = {n: FIRE_TYPES[n] for n in ("id", "first_seen", "last_seen", "merged", "geometry")}
_PLACE = ("id", "acquired_at", "longitude", "latitude", "satellite")
_ANSWER_TYPES = {name: SCORED_TYPES[name] for name in (*_PLACE, "class", "p_fire", "model")}


def read_layer(path: Path, types: dict[str, Any]) -> pd.DataFrame:
    """Layers are the users' to change, so one that can't be read counts as empty."""
    try:
        features = json.loads(path.read_bytes())["features"]
        shapes = shapely.from_geojson([json.dumps(each["geometry"]) for each in features])
        rows = pd.DataFrame([each["properties"] for each in features]).assign(geometry=shapes)
        if "longitude" not in rows:
            rows = rows.assign(longitude=shapely.get_x(shapes), latitude=shapely.get_y(shapes))
        return as_table(rows, types).dropna(subset="id")
    except (OSError, ValueError, LookupError, TypeError, shapely.errors.ShapelyError):
        return as_table([], types)


def _on(day: date, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.iloc[np.flatnonzero(schema.days(rows) == schema.day_number(day))]


class OldAnswers:
    def __init__(self, workspace: Workspace) -> None:
        self._season = SeasonFiles(workspace).geopackage
        self._answers = MonthlyTable(workspace, "answers", _ANSWER_TYPES, ["id"])
        self._answer_months = [path.name[-7:] for path in workspace.root.glob("answers/month=*")]
        self._layers: dict[date, list[Path]] = defaultdict(list)
        paths = workspace.root.glob("layers/*/????-??-??.geojson")
        for path in sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True):
            with suppress(ValueError):
                self._layers[date.fromisoformat(path.stem)].append(path)

    def days(self) -> set[date]:
        days = set(self._layers)
        in_season = self._query("SELECT DISTINCT substr(acquired_at, 1, 10) AS day FROM detections")
        days.update(map(date.fromisoformat, in_season.get("day", [])))
        for month in self._answer_months:
            rows = self._answers.read(
                np.array([schema.day_number(date.fromisoformat(f"{month}-01"))])
            )
            days.update(rows["acquired_at"].dt.date)
        return days

    def last_said(self, day: date) -> pd.DataFrame:
        """The season also has the days whose layers were deleted."""
        query = "SELECT * FROM detections WHERE acquired_at >= ? AND acquired_at < ?"
        season = self._query(query, str(day), str(day + timedelta(days=1)))
        parts = [read_layer(path, SAID_TYPES) for path in self._layers[day]]
        parts += [as_table(season, SAID_TYPES), as_table(self.first_said(day), SAID_TYPES)]
        rows = pd.concat(parts, ignore_index=True).dropna(subset=[*_PLACE, "class"])
        return _on(day, rows).drop_duplicates("id", ignore_index=True)

    def first_said(self, day: date) -> pd.DataFrame:
        """The answers that were kept to be graded."""
        return _on(day, self._answers.read(np.array([schema.day_number(day)])))

    def _query(self, query: str, *values: str) -> pd.DataFrame:
        if self._season.exists():
            with (
                suppress(pd.errors.DatabaseError),
                closing(sqlite3.connect(self._season)) as season,
            ):
                return pd.read_sql(query, season, params=values)
        return pd.DataFrame()


def published_fires(workspace: Workspace) -> pd.DataFrame:
    """Each fire of the dated layers of events, as it was last published."""
    paths = sorted(workspace.root.glob("layers/*/events/*.geojson"), key=lambda path: path.stem)
    parts = [as_table([], _EVENT_TYPES), *(read_layer(path, _EVENT_TYPES) for path in paths)]
    return pd.concat(parts).dropna(subset="geometry").drop_duplicates("id", keep="last")


def regions_members(workspace: Workspace) -> pd.DataFrame:
    """The detections of the events that 0.1.0 kept for each region, with their first id."""
    types = {name: SCORED_TYPES[name] for name in (*_PLACE, "usual")}
    types |= {"event": "str", "born_as": "str", "listed": "boolean", "alerted": "boolean"}
    tables = [state.table("events") for state in RegionState.all(workspace)]
    parts = [as_table(table, types) for table in [pd.DataFrame(), *tables] if table is not None]
    return pd.concat(parts, ignore_index=True).dropna(subset=[*_PLACE, "event"])
