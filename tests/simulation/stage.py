"""Play a season through the real stages, between stand-ins for FIRMS and for the recipients.

The classifier is replaced by the truth, and the layers and slow downloads are left out.
"""

import errno
import json
import os
import random
from contextlib import ExitStack, suppress
from dataclasses import replace
from unittest.mock import patch

import pandas as pd
import shapely

from firesift.core import schema
from firesift.core.coverage import DayRange
from firesift.core.errors import FiresiftError, WorkspaceError
from firesift.core.scans import PIXEL_TYPES
from firesift.core.settings import Settings
from firesift.core.tables import as_table
from firesift.demo.firms import FirmsStandIn
from firesift.demo.server import Response
from firesift.demo.weather import WeatherStandIn
from firesift.fires.decisions import dismissals
from firesift.fires.facts import places
from firesift.fires.record import FireRecord
from firesift.flows import correct
from firesift.flows.night import conditions, stages
from firesift.flows.night.driver import run_nights
from firesift.flows.scoring import score as scoring
from firesift.flows.scoring import stage as scoring_stage
from firesift.flows.tasks import Tasks
from firesift.storage import files
from firesift.storage.workspace import Workspace
from tests.simulation import world
from tests.simulation.oracle import LARGE_KM2, LARGE_MEGAWATTS, Held, Oracle
from tests.support import Receiver, detections, write_shapes

_REGION = f"{world.WEST},{world.SOUTH},{world.EAST},{world.NORTH}"
_SOURCES = {"N20": ("NOAA20", "J1_"), "N21": ("NOAA21", "J2_"), "Aqua": ("MODIS",)}
_LONGEST_ACCEPTED = 400
_WEATHER_SECONDS = 0.3


class Killed(BaseException):
    pass


class _CrashError(BaseException):
    pass


class _Unforgiving(Tasks):
    """A night outlives a stage that crashes, which would hide the crash."""

    def run_with_retries(self, *step):
        try:
            super().run_with_retries(*step)
        except FiresiftError:
            raise
        except Exception as error:
            raise _CrashError from error


class _Firms(FirmsStandIn):
    def _available_days(self):
        """They end on a satellite's last day, as when one has died."""
        last = self.rows.groupby("satellite", observed=True)["acquired_at"].max()
        ends = {"VIIRS_NOAA20": "NOAA20", "VIIRS_NOAA21": "NOAA21", "MODIS": "Aqua"}
        return {
            name: DayRange(days.first, last[ends[name.rpartition("_")[0]]].date())
            for name, days in super()._available_days().items()
        }


def play(seed, folder, run_count=10):
    """Gives the violations of the first run that has any, and a tally of what was checked."""
    season = world.draw_season(seed, run_count)
    with ExitStack() as stack:
        stage = _Stage(season, random.Random(seed), folder, stack)
        for run in season.runs:
            if violations := stage.play(run):
                return violations, stage.oracle.tally
        return [], stage.oracle.tally


class _Stage:
    def __init__(self, season, draw, folder, stack):
        self._season, self._draw, self._root = season, draw, folder / "workspace"
        self.oracle, self._held = Oracle(season), []
        end = season.runs[-1].at
        # Each overpass also sees something far away, as it does in a global feed.
        passes = world.overpasses(season.deaths, end)
        self._pixels = [world.Pixel(at, 60, 30, name, 5, at) for at, name in passes] + season.pixels
        self._rows = detections(*map(_as_row, self._pixels))
        self._other_heat = {(p.at, p.longitude, p.latitude) for p in season.pixels if not p.is_fire}
        self._firms = stack.enter_context(_Firms(self._rows, end))
        scans = [
            (each.at, each.satellite, each.longitude, each.latitude, each.megawatts)
            for each in season.scans
        ]
        self._firms.scans = as_table(pd.DataFrame(scans, columns=list(PIXEL_TYPES)), PIXEL_TYPES)
        self._receiver = stack.enter_context(Receiver())
        self._weather = stack.enter_context(WeatherStandIn())
        self._weather.tamper = self._spoil_weather
        self._firms.tamper, self._receiver.tamper = self._spoil, self._receive
        # As variables, since those of the test run would override any others.
        own = self._firms.settings(with_key=season.has_key) | self._weather.settings()
        own["geostationary"] = "firms"
        variables = {f"FIRESIFT_{name.upper()}": value for name, value in own.items()}
        stack.enter_context(patch.dict(os.environ, variables))
        self._settings = self._settings_in(folder)
        self._write = files._local_draft
        rows = [(name, 2000, *place) for name, place in season.towns.items()]
        towns = pd.DataFrame(
            [*rows, ("Far", 1, 0.0, 0.0)], columns=["name", "population", "longitude", "latitude"]
        )
        during = stages.Stage("person", lambda night: self._correct("during"))
        for target, name, fake in (
            (scoring, "with_answers", self._answers),
            (scoring_stage, "with_answers", self._answers),
            (places, "_settlements", lambda folder: towns),
            (conditions, "_SECONDS", _WEATHER_SECONDS),
            (files, "_local_draft", self._draft),
            (stages, "ALERT", [*stages.ALERT[:-2], during, *stages.ALERT[-2:]]),
            (stages, "PUBLISH", [stages.Stage("publish", _note_as_published)]),
            (stages, "FETCH_REST", []),
            (stages, "FINISH", []),
        ):
            stack.enter_context(patch.object(target, name, fake))

    def _settings_in(self, folder):
        people = self._receiver.url.replace("http", "json")
        points = {f"Mast {n}": shapely.Point(each) for n, each in enumerate(self._season.assets)}
        (folder / "lists").mkdir()
        return Settings(
            alert_urls=f"{people}/all",
            recipients=[
                {"urls": f"{people}/{name}", "severity": world.RECIPIENTS[name]}
                for name in ("chief", "minister")
            ],
            geojson_urls=f"{self._receiver.url}/program",
            assets=[write_shapes(folder / "assets.geojson", points)] if points else [],
            alert_area_km2=LARGE_KM2,
            alert_megawatts=LARGE_MEGAWATTS,
            lists=folder / "lists",
            offline=True,
            context="weather",
            attempts=1,
            retry_seconds=0,
            history_days=0,
        )

    def play(self, run):
        self._run, self._steps, self._is_running, self._letters = run, 0, False, []
        self.oracle.begin(run)
        self._correct("before")
        self._deliver()
        self._firms.now = run.at
        self._firms.rows = self._rows[[pixel.arrives <= run.at for pixel in self._pixels]]
        self.oracle.fetched()
        self._is_running = True
        with suppress(Killed):
            run_nights(Workspace(self._root, self._settings), [_REGION], run.at, _Unforgiving())
        was_killed, self._is_running = self._is_dead(), False
        self._deliver()
        return self.oracle.end(self._held, was_killed)

    def _deliver(self):
        """Show the oracle the record, and what was sent since the last call."""
        if self._letters or not self._is_running:
            workspace = Workspace(self._root, self._settings)
            fires = FireRecord(workspace, is_draft=True).fires(self._run.at).fillna({"merged": ""})
            self._held = [
                Held(
                    [f.id, *filter(None, f.merged.split(","))],
                    f.status,
                    f.longitude,
                    f.latitude,
                    f.last_seen,
                )
                for f in fires.itertuples()
            ]
            self.oracle.learn_places(self._held)
        for letter in self._letters:
            self.oracle.hear(*letter)
        self._letters = []

    def _is_dead(self):
        return self._is_running and self._steps >= (self._run.killed_at or float("inf"))

    def _draft(self, path):
        self._steps += self._is_running
        if self._is_dead():
            raise Killed
        if self._is_running and self._run.is_disk_full:
            raise OSError(errno.ENOSPC, "No space left on device")
        return self._write(path)

    def _receive(self, request, accepted):
        name = request.path.strip("/")
        trouble, sent = self._run.trouble.get(name), json.loads(request.body)
        is_long = (
            len(sent.get("features", ())) > 1 or len(sent.get("message", "")) > _LONGEST_ACCEPTED
        )
        status = 503 if trouble == "down" else 413 if trouble and is_long else 200
        self._letters.append((name, request.body, status == 200))
        return replace(accepted, status=status)

    def _spoil(self, request, reply):
        def is_from(satellites):
            return any(word in request.path for name in satellites for word in _SOURCES[name])

        if is_from(self._run.failing) or ("GOES_NRT" in request.path and self._run.are_scans_down):
            return Response(b"down", 503)
        if is_from(self._run.unreadable):
            lines = reply.body.split(b"\n")
            spoilt = (
                line.replace(b",330.5,", b",?,") if line[:1] == b"-" else line for line in lines
            )
            return replace(reply, body=b"\n".join(spoilt))
        return reply

    def _spoil_weather(self, request, reply):
        if self._run.weather == "is silent":
            return replace(reply, delay_seconds=2 * _WEATHER_SECONDS)
        return Response(b"down", 503) if self._run.weather == "fails" else reply

    def _answers(self, workspace, rows, model, users, observed=()):
        keys = zip(rows["acquired_at"], rows["longitude"], rows["latitude"], strict=True)
        is_fire = [key not in self._other_heat for key in keys]
        classes = [schema.CLASSES[schema.FIRE] if each else "static_land" for each in is_fire]
        answer = {"class": classes, "p_fire": list(map(float, is_fire)), "review": False}
        answer |= {"usual": False, "model": model.card.id, "reason": "", "land_cover": "unknown"}
        return rows.assign(
            **answer, **{f"model_{name}": answer[name] for name in ("class", "p_fire")}
        )

    def _correct(self, moment):
        if self._run.correction != moment or not self._held:
            return
        self._run = replace(self._run, correction=None)
        self._deliver()
        workspace, fire = Workspace(self._root, self._settings), self._draw.choice(self._held)
        try:
            with suppress(WorkspaceError):
                if dismissals(workspace).keys() & fire.ids:
                    correct.undo(workspace, fire.ids[0], by="duty")
                else:
                    correct.decide(workspace, fire.ids[0], "static_land", by="duty", is_sure=True)
        finally:
            standing = (row for each in dismissals(workspace).values() for row in each.detections)
            self.oracle.decided(
                {(row.acquired_at, row.longitude, row.latitude) for row in standing}
            )


def _as_row(pixel):
    row = {"longitude": pixel.longitude, "latitude": pixel.latitude, "satellite": pixel.satellite}
    row |= {"acq_date": f"{pixel.at:%Y-%m-%d}", "acq_time": f"{pixel.at:%H%M}"}
    row |= {"frp": round(pixel.megawatts, 2)}
    return row | ({} if pixel.satellite in world.VIIRS else {"confidence": 80})


def _note_as_published(night):
    night.publication.finish(set(night.last_week().days))
