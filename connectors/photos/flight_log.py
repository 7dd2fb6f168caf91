"""Where a drone was when: from DJI's subtitles, a GPX track, or a table."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from firesift.connectors.files import cells
from firesift.connectors.files.dates import TIME_OF_DAY, read_dates, seconds_of_day
from firesift.connectors.files.own_files import positions, read_table_file, read_text, usable
from firesift.connectors.files.spreadsheets import SPREADSHEETS
from firesift.connectors.files.tables import COORDINATES, UTC_HEADING, TextTable, plain_unit
from firesift.connectors.files.totals import are_totals
from firesift.connectors.photos.clock import from_camera_time, zone_at
from firesift.connectors.photos.stills import is_position
from firesift.core.errors import InputError
from firesift.core.photos import PHOTO_TABLE
from firesift.core.text import DEFAULT_ENCODING

_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (2000, 2100))
_SUFFIXES = (".srt", ".csv", ".gpx", ".tsv", *SPREADSHEETS)
# Past this from the nearest fix, a drone could be anywhere.
_REACH_SECONDS = 30
_NAMES = COORDINATES | {
    f"{prefix}{short}": name
    for prefix in ("osd.", "gps.", "gps_", "rtk.", "rtk_")
    for short, name in (COORDINATES | {"latitude": "latitude", "longitude": "longitude"}).items()
}
_MOMENTS = (
    *("datetime", "date_time", "datetime_utc", "utc", "time_utc", "utc_time", "gps_time"),
    *("datetime_local", "local_time", "time_local", "custom.updatetime"),
)
_DURATIONS = ("seconds", "elapsed", "offset", "time_s", "time_ms", "video_time", "osd.flytime", "t")
_TIMES = (*_MOMENTS, "timestamp", "time", *_DURATIONS)
_DATES = ("date", "custom.date")
_DAY = 86400
_OWN_OUTPUT = ",".join(PHOTO_TABLE).encode()
_EXCEL_1970 = 25569
_SECONDS_IN = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
}
_MINUTES = r"^(\d+):(\d\d(?:[.,]\d+)?)$"
_SAVE_TIMES = "Use the log as it came, or save its times as YYYY-MM-DD hh:mm:ss"
_CUE = re.compile(r"^(\d\d):(\d\d):(\d\d[,.]\d{1,3}) ?-->", re.MULTILINE)
_DEGREES = r"([+-]?\d{1,3}\.\d{1,20})"
_PAIR = rf" ?:? ?\( ?{_DEGREES} ?, ?{_DEGREES}( ?, ?[\d.-]{{1,9}}M)?"
_MOMENT = re.compile(r"(\d{4})[.-](\d\d?)[.-](\d\d?) (\d\d?):(\d\d):(\d\d)")


class Fix(NamedTuple):
    """Where the drone was, and when. What is unknown is None or NaN."""

    moment: datetime | None
    longitude: float
    latitude: float


class _Times(NamedTuple):
    """A table's column of times, as `seconds` into the video or as `epoch`, seconds since 1970."""

    kind: str
    values: pd.Series
    is_local: bool = False


class VideoClock(NamedTuple):
    """The log's column that a video is matched by, and its value at the first frame."""

    column: str
    start: float


@dataclass(frozen=True)
class FlightLog:
    """A drone's track.

    `fixes` has `longitude` and `latitude`, and `seconds` into the video, `epoch` or both.
    """

    path: Path
    fixes: pd.DataFrame
    follows_video: bool

    def at(self, column: str, value: float) -> Fix:
        """The time, longitude and latitude at this value of `seconds` or `epoch`."""
        fixes = self._in_order[column]
        if not len(fixes) or (fixes[column] - value).abs().min() > _REACH_SECONDS:
            return Fix(None, np.nan, np.nan)
        to_epoch = float(np.interp(value, fixes[column], fixes["epoch"] - fixes[column]))
        east = float(np.interp(value, fixes[column], np.unwrap(fixes["longitude"], period=360)))
        north = float(np.interp(value, fixes[column], fixes["latitude"]))
        moment = None
        if not np.isnan(to_epoch):
            moment = datetime.fromtimestamp(round(value + to_epoch), UTC)
        return Fix(moment, round((east + 180) % 360 - 180, 7), round(north, 7))

    def clock_of(self, started: datetime | None, duration: float) -> VideoClock:
        """Match a video to this log, by its start time or else by its length in seconds."""
        if self.follows_video:
            return VideoClock("seconds", 0)
        first, last = self.fixes["epoch"].min(), self.fixes["epoch"].max()
        if started and first - _REACH_SECONDS <= started.timestamp() <= last:
            return VideoClock("epoch", started.timestamp())
        # A camera may stamp its local time as UTC.
        is_that_day = not started or abs(started.timestamp() - first) < 15 * 3600
        if is_that_day and abs(last - first - duration) <= _REACH_SECONDS:
            return VideoClock("epoch", first)
        raise InputError(
            f"{self.path} doesn't show when the video starts: their clocks and lengths differ. "
            "Cut the log to the video, or give it only a `seconds` column, from the video's start"
        )

    @property
    def zone(self) -> ZoneInfo:
        return zone_at(*self.fixes[["longitude", "latitude"]].iloc[0])

    @cached_property
    def _in_order(self) -> dict[str, pd.DataFrame]:
        return {n: self.fixes.dropna(subset=n).sort_values(n) for n in ("seconds", "epoch")}


def log_beside(video: Path) -> Path | None:
    names = (video.with_suffix(form) for end in _SUFFIXES for form in (end, end.upper()))
    return next((path for path in names if _may_be_log(path)), None)


def _may_be_log(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_OWN_OUTPUT)) != _OWN_OUTPUT
    return False


def read_flight_log(
    path: Path, zone: ZoneInfo | None = None, encoding: str = DEFAULT_ENCODING
) -> FlightLog:
    """Read a log. Its local times are in `zone`, or by default in the zone of the place."""
    suffix = path.suffix.lower()
    if suffix == ".srt":
        fixes, is_local = _subtitles(path, encoding)
    elif suffix == ".gpx":
        fixes, is_local = _track(path, encoding)
    else:
        fixes, is_local = _table(path, encoding)
    fixes = fixes.reindex(columns=["seconds", "epoch", "longitude", "latitude"]).astype(float)
    fixes["epoch"] = fixes["epoch"].where(fixes["epoch"].between(_EARLIEST, _LATEST))
    timed = np.isfinite(fixes[["seconds", "epoch"]]).any(axis=1)
    fixes = fixes[is_position(fixes["longitude"], fixes["latitude"]) & timed]
    if fixes.empty:
        raise InputError(f"{path} holds no position with a time")
    dated = fixes.dropna(subset="epoch")
    if is_local and len(dated):
        _, epoch, *place = dated.iloc[0]
        shown = datetime.fromtimestamp(epoch, UTC).replace(tzinfo=None)
        fixes["epoch"] += from_camera_time(shown, zone, *place).timestamp() - epoch
    return FlightLog(path, fixes, suffix == ".srt" or bool(fixes["epoch"].isna().all()))


def _subtitles(path: Path, encoding: str) -> tuple[pd.DataFrame, bool]:
    fixes = []
    lines = [" ".join(line.split()) for line in read_text(path, encoding).splitlines()]
    _, *parts = _CUE.split("\n".join(lines))
    for hours, minutes, seconds, text in zip(*(parts[n::4] for n in range(4)), strict=True):
        fix: dict[str, Any] = {
            "seconds": int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
        }
        fix["longitude"], fix["latitude"] = _place_in_cue(text)
        if moment := _MOMENT.search(text):
            with suppress(ValueError):
                year, month, day, hour, minute, second = map(int, moment.groups())
                fix["epoch"] = datetime(year, month, day, hour, minute, second, 0, UTC).timestamp()
        fixes.append(fix)
    return pd.DataFrame(fixes), True


def _place_in_cue(text: str) -> tuple[float, float]:
    """A subtitle's longitude and latitude, from the most exact receiver that has a fix."""
    places = []
    if rtk := re.search(f"(?i:RTK){_PAIR}", text):
        places.append((float(rtk[1]), float(rtk[2])))
    if gps := re.search(f"(?i:GPS){_PAIR}", text):
        first, second = float(gps[1]), float(gps[2])
        # The models that end it with a height in M put the latitude first.
        places.append((second, first) if gps[3] else (first, second))
    places.append((_labelled(text, "lon|longt?itude", "w"), _labelled(text, "lat|latitude", "s")))
    return next((place for place in places if is_position(*place)), (np.nan, np.nan))


def _labelled(text: str, label: str, negative: str) -> float:
    """A coordinate such as `[latitude: 38.5]`, but not `[home_latitude: 38.5]`."""
    found = re.search(
        rf"(?i)(?<!home.)(?<![a-z])(?:{label}) ?: ?{_DEGREES}( ?{negative}\b(?![.:]))?", text
    )
    if not found:
        return np.nan
    return -abs(float(found[1])) if found[2] else float(found[1])


def _track(path: Path, encoding: str) -> tuple[pd.DataFrame, bool]:
    from firesift.connectors.files.vectors import read_vector  # GDAL is slow to load

    points = read_vector(path, layer="track_points", encoding=encoding)
    times = pd.to_datetime(points["time"], utc=True, errors="coerce", format="ISO8601")
    epoch = (times - pd.Timestamp(0, tz=UTC)).dt.total_seconds()
    east, north = points.geometry.x, points.geometry.y
    return pd.DataFrame({"epoch": epoch, "longitude": east, "latitude": north}), False


def _table(path: Path, encoding: str) -> tuple[pd.DataFrame, bool]:
    table = read_table_file(path, {"latitude", "longitude"}, encoding, _NAMES)
    fixes = positions(table)
    fixes.loc[are_totals(table.cells, fixes["longitude"], fixes["latitude"])] = np.nan
    no_fix = cells.is_blank(table.cells["latitude"])
    usable(table, fixes.notna().all(axis=1) | no_fix, "the coordinates can't be read as degrees")
    named = [name for name in _TIMES if name in table.cells]
    if not named:
        raise InputError(f"{path} lacks a column of times: datetime, or seconds into the video")
    is_local = False
    for name in reversed(named):
        times = _times(table, name)
        if times.values.notna().any() and (times.kind == "epoch" or name not in _MOMENTS):
            fixes[times.kind] = times.values
            if times.kind == "epoch":
                is_local = times.is_local
        elif name in _MOMENTS and not cells.is_blank(table.cells[name]).all():
            raise InputError(f"{path}: {name} has no whole date and time. {_SAVE_TIMES}")
    if "epoch" in fixes and _lacks_seconds(fixes["epoch"].dropna()):
        if "seconds" not in fixes:
            raise InputError(f"{path}: its times have lost their seconds. {_SAVE_TIMES}")
        fixes["epoch"] = fixes["seconds"] + (fixes["epoch"] - fixes["seconds"]).max()
    return fixes, is_local


def _lacks_seconds(epoch: pd.Series) -> bool:
    """Whether the times were cut to whole minutes, as a spreadsheet saves them."""
    return bool((epoch % 60 == 0).all() and epoch.duplicated().any())


def _times(table: TextTable, name: str) -> _Times:
    text = table.cells[name].str.strip()
    number = cells.decimals(text).where(lambda number: number.abs() < 1e20)
    if number.notna().sum() > cells.is_blank(text).eq(False).sum() / 2:
        return _counted_times(table, name, number)
    parts = text.str.extract(TIME_OF_DAY)
    clock = seconds_of_day(parts)
    dates = parts["date"].mask(parts["date"] == "", _date_column(table))
    if dates.fillna("").eq("").all():
        minutes, seconds = (cells.decimals(p) for _, p in text.str.extract(_MINUTES).items())
        return _elapsed(
            table, name, (minutes * 60 + seconds).fillna(clock), bool(parts["second"].notna().any())
        )
    has_zone = bool(parts["zone"].notna().any())
    return _Times(
        "epoch", _days(table, dates) * _DAY + clock, not has_zone and _is_local(table, name)
    )


def _counted_times(table: TextTable, name: str, number: pd.Series) -> _Times:
    """Times that are numbers: Excel's days, or units since the start or since 1970."""
    unit = "ms" if name == "time_ms" else plain_unit(table.column_units.get(name, ""))
    may_be_days = name not in ("seconds", "time_s") and not (unit and unit in _SECONDS_IN)
    if may_be_days and number.min() > _EXCEL_1970 and number.max() - number.min() < 1:
        return _Times("epoch", ((number - _EXCEL_1970) * _DAY).round(1), _is_local(table, name))
    if may_be_days and number.min() >= 0 and 0 < number.max() < 1:
        # Excel keeps a time as a fraction of its day. No flight is over within a second.
        clock, dates = (number * _DAY).round(1), _date_column(table)
        if name in _DURATIONS or dates.eq("").all():
            return _elapsed(table, name, clock, may_be_clock=True)
        return _Times("epoch", _days(table, dates) * _DAY + clock, _is_local(table, name))
    if number.median() < 1e9:
        table.require_unit(name, "|".join(_SECONDS_IN), "Give it in seconds.")
        return _Times("seconds", number * _SECONDS_IN[unit])
    # Since 1970, in seconds, milliseconds, microseconds or nanoseconds.
    units_per_second = 1000 ** (np.log10(number.median() / 1e9) // 3)
    return _Times("epoch", number / units_per_second)


def _elapsed(table: TextTable, name: str, seconds: pd.Series, may_be_clock: bool) -> _Times:
    if may_be_clock and seconds.min() > 3600:
        raise InputError(f"{table.name}: {name} has no date. {_SAVE_TIMES}")
    return _Times("seconds", seconds)


def _date_column(table: TextTable) -> pd.Series:
    """The dates that a log keeps apart from its times of day, or blanks."""
    for name in _DATES:
        if name in table.cells:
            return table.cells[name]
    return pd.Series("", table.cells.index)


def _days(table: TextTable, dates: pd.Series) -> pd.Series:
    return read_dates(dates, lambda line: f"{table.name}, line {line}")["day"]


def _is_local(table: TextTable, name: str) -> bool:
    """Whether the headings call a column's times local. Any zone but UTC is refused."""
    units = [table.column_units.get(column, "") for column in (name, *_DATES)]
    if "local" in " ".join([name, *units]).lower():
        return True
    table.require_unit(name, UTC_HEADING, "Give UTC, or write (local) in that heading.")
    return False
