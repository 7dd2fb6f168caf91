"""Replay the real Aegean year through the record of fires, and count what would have been sent.

The year is scored once, since an answer rests on earlier rows only. No layer is published.
`--only nightly` or `--only hourly` does one part. `--keep FOLDER` keeps the messages, to read them.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import shapely
from timing import real_data

from firesift.alerts.fires import announce
from firesift.connectors.firms.files import read_download
from firesift.core.coverage import Coverage, DayRange, coverage_of_file
from firesift.core.region import Region
from firesift.core.settings import Settings
from firesift.fires.record import FireRecord
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.score import score
from firesift.storage.detections import DetectionStore
from firesift.storage.outbox import Outbox
from firesift.storage.workspace import Workspace

REGION = Region("aegean", shapely.box(19, 34, 29, 42))
FIRMS_DELAY = timedelta(hours=3)
WEEK = timedelta(days=7)
NIGHTS = pd.date_range("2025-08-10 04:00", "2026-08-22 04:00", tz="UTC")
TIMED_NIGHTS = 5


def replay(
    workspace: Workspace,
    scored: pd.DataFrame,
    runs: Iterable[datetime],
    previous: datetime | None = None,
) -> pd.DataFrame:
    """Each message, with the time of its run and its kind."""
    record, outbox, runs = FireRecord(workspace), Outbox(workspace), list(runs)
    watched = DayRange(runs[0].date(), runs[-1].date())
    DetectionStore(workspace).add(scored[:0], [Coverage("NOAA20", watched, REGION.area, "api")])
    messages, newest = [], None
    for now in runs:
        days = DayRange((now - WEEK).date(), now.date())
        start = pd.Timestamp(days.first, tz="UTC")
        week = scored[scored["acquired_at"].between(start, now - FIRMS_DELAY)]
        if week["acquired_at"].max() != newest:
            record.update(week, REGION, days, now)
        announce(workspace, REGION, record, week, now, previous, None, changed=True)
        for message in outbox.pending():
            outbox.close(message)
            kind = message.key.split()[2] if message.key.startswith("event ") else "digest"
            messages.append({"at": now, "kind": kind, "text": f"{message.title}\n{message.body}"})
        previous, newest = now, week["acquired_at"].max()
    return pd.DataFrame(messages)


def fires_at(record: FireRecord, place: pd.Series, now: datetime) -> pd.DataFrame:
    box = shapely.box(place["west"], place["south"], place["east"], place["north"])
    days = DayRange(*(pd.Timestamp(place[end]).date() for end in ("first_day", "last_day")))
    return record.fires(now, Region("place", box), days)


def naming(messages: pd.DataFrame, fires: pd.DataFrame) -> pd.DataFrame:
    ids = [*fires["id"], *fires["merged"].dropna().str.split(",").explode()]
    return messages[messages["text"].map(lambda text: any(name in text for name in ids))]


def follow(
    record: FireRecord, messages: pd.DataFrame, place: pd.Series, runs: pd.DatetimeIndex
) -> None:
    """Set what was told of a place's largest fire against how that fire grew."""
    fire = fires_at(record, place, runs[-1]).nlargest(1, "area_km2")
    told = naming(messages, fire)
    passes = record.overpasses(list(fire["id"]), fronts=False)
    known_at = runs[runs.searchsorted(passes["acquired_at"] + FIRMS_DELAY)]
    area = passes["area_km2"].groupby(known_at.date).max()
    grew = area.index[area >= 1.25 * area.shift()]
    missed = set(grew) - set(told["at"].dt.date)
    print(
        f"  {place['name']}, {area.iloc[-1]:.0f} km²: "
        f"told on first sight: {told['at'].min() == known_at.min()}; "
        f"days of growth by a quarter: {len(grew)}, untold: {len(missed)}; "
        f"{told['kind'].value_counts().to_dict()}"
    )


def nightly(root: Path, scored: pd.DataFrame, known: pd.DataFrame) -> None:
    year, week = (Workspace(root / name, Settings(context="none")) for name in ("year", "week"))
    earlier = NIGHTS[:-TIMED_NIGHTS]
    parts, ratios = [replay(year, scored, earlier)], []
    replay(week, scored, earlier[-2:])
    # The last nights run on both records in turn, each opened afresh as a real run does.
    for now in NIGHTS[-TIMED_NIGHTS:]:
        previous, started = now - timedelta(days=1), time.process_time()
        replay(week, scored, [now], previous)
        between = time.process_time()
        parts.append(replay(year, scored, [now], previous))
        ratios.append((time.process_time() - between) / (between - started))
    messages = pd.concat(parts, ignore_index=True)
    print(f"Nightly: {messages['kind'].value_counts().to_dict()}")
    print(f"  Messages about single fires: {(messages['kind'] != 'digest').sum()}")
    print(f"  Most messages in a night: {messages['at'].value_counts().max()}")
    print(f"  Cost with a year on record against a week: {statistics.median(ratios):.2f}")
    record = FireRecord(year)
    for _, place in known.iterrows():
        if place["kind"] == "wildfire":
            follow(record, messages, place, NIGHTS)
        else:
            told = naming(messages, fires_at(record, place, NIGHTS[-1]))
            print(f"  {place['name']}: {told['kind'].value_counts().to_dict()}")


def hourly(root: Path, scored: pd.DataFrame, known: pd.DataFrame) -> None:
    for _, place in known.query("kind == 'wildfire'").iterrows():
        start = pd.Timestamp(place["first_day"], tz="UTC")
        end = pd.Timestamp(place["last_day"], tz="UTC") + timedelta(days=5)
        hours = pd.date_range(start, end, freq="h")
        workspace = Workspace(root / f"hourly {place['name']}", Settings(context="none"))
        messages = replay(workspace, scored, hours)
        daily = (messages["kind"] == "digest").sum() * 24 / len(hours)
        print(f"Hourly: {(messages['kind'] != 'digest').sum()} singly, {daily:.1f} digests a day")
        follow(FireRecord(workspace), messages, place, hours)


def main(root: Path, only: str | None) -> None:
    folder = real_data() / "firms"
    known = pd.read_csv(folder / "known_places.csv").query("file.str.contains('aegean')")
    rows = read_download(folder / known["file"].iloc[0]).detections
    workspace = Workspace(root / "scoring", Settings(context="none"))
    scored = score(workspace, rows, load_model(workspace), coverage_of_file(rows))
    if only != "hourly":
        nightly(root, scored, known)
    if only != "nightly":
        hourly(root, scored, known)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["nightly", "hourly"])
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(options.keep or Path(temporary), options.only)
