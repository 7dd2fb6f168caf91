"""Run the real Aegean year through the night's stages, and count what one recipient gets.

No layer is published. `--only nightly` or `--only hourly` does one part.
"""

import argparse
import json
import re
import statistics
import tempfile
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import shapely
from timing import real_data, use_settings

from firesift.connectors.files.user_labels import FIRE_ID
from firesift.connectors.firms.files import read_download
from firesift.core.coverage import DayRange
from firesift.core.region import Region
from firesift.demo.firms import FirmsStandIn
from firesift.demo.server import Request, Response, StandIn
from firesift.fires.record import FireRecord
from firesift.flows.night.driver import run_stages
from firesift.flows.night.night import Night, Run
from firesift.flows.night.stages import ALERT, FETCH_RECENT
from firesift.storage.workspace import Workspace

AEGEAN = Region("aegean", shapely.box(19, 34, 29, 42))
FIRMS_DELAY = timedelta(hours=3)
NIGHTS = pd.date_range("2025-08-10 04:00", "2026-08-22 04:00", tz="UTC")
TIMED_NIGHTS = 5


class Recipient(StandIn):
    def respond(self, request: Request) -> Response:
        return Response(b"ok")


def kind_of(title: str, body: str) -> str:
    if not re.search(f"^Fire {FIRE_ID}", body, re.MULTILINE):
        return "summary"
    return title.partition(":")[0].lower()


def replay(
    root: Path, firms: FirmsStandIn, runs: Iterable[datetime], region: Region = AEGEAN
) -> pd.DataFrame:
    """Each message, with the time of its run and its kind."""
    messages = []
    with Recipient() as recipient:
        address = recipient.url.replace("http", "json")
        use_settings(firms.settings(with_key=True) | {"alert_urls": address})
        workspace = Workspace(root)
        for now in runs:
            firms.now = now - FIRMS_DELAY
            night = Night(Run(workspace, now), region)
            run_stages([night], [*FETCH_RECENT, *ALERT])
            if night.error:
                raise night.error
            night.publication.finish(watched=set(night.last_week().days))
            for sent in (json.loads(request.body) for request in recipient.requests):
                title, body = sent["title"], sent["message"]
                messages.append((now, kind_of(title, body), f"{title}\n{body}"))
            recipient.requests.clear()
    return pd.DataFrame(messages, columns=["at", "kind", "text"])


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


def nightly(root: Path, firms: FirmsStandIn, known: pd.DataFrame) -> None:
    year, week, earlier = root / "year", root / "week", NIGHTS[:-TIMED_NIGHTS]
    parts, ratios = [replay(year, firms, earlier)], []
    replay(week, firms, earlier[-2:])
    for now in NIGHTS[-TIMED_NIGHTS:]:
        started = time.process_time()
        replay(week, firms, [now])
        between = time.process_time()
        parts.append(replay(year, firms, [now]))
        ratios.append((time.process_time() - between) / (between - started))
    messages = pd.concat(parts, ignore_index=True)
    print(f"Nightly: {messages['kind'].value_counts().to_dict()}")
    print(f"  Messages about single fires: {(messages['kind'] != 'summary').sum()}")
    print(f"  Most messages in a night: {messages['at'].value_counts().max()}")
    print(f"  Cost with a year on record against a week: {statistics.median(ratios):.2f}")
    record = FireRecord(Workspace(year))
    print(f"  Fires: {len(record.fires(NIGHTS[-1])):,}")
    for _, place in known.iterrows():
        if place["kind"] == "wildfire":
            follow(record, messages, place, NIGHTS)
        else:
            told = naming(messages, fires_at(record, place, NIGHTS[-1]))
            print(f"  {place['name']}: {told['kind'].value_counts().to_dict()}")


def hourly(root: Path, firms: FirmsStandIn, known: pd.DataFrame) -> None:
    for _, place in known.query("kind == 'wildfire'").iterrows():
        start = pd.Timestamp(place["first_day"], tz="UTC")
        end = pd.Timestamp(place["last_day"], tz="UTC") + timedelta(days=5)
        hours = pd.date_range(start, end, freq="h")
        folder = root / place["name"]
        messages = replay(folder, firms, hours)
        daily = (messages["kind"] == "summary").sum() * 24 / len(hours)
        print(f"Hourly: {(messages['kind'] != 'summary').sum()} singly, {daily:.1f} summaries/day")
        follow(FireRecord(Workspace(folder)), messages, place, hours)


def main(root: Path, only: str | None) -> None:
    folder = real_data() / "firms"
    known = pd.read_csv(folder / "known_places.csv").query("file.str.contains('aegean')")
    rows = read_download(folder / known["file"].iloc[0]).detections
    with FirmsStandIn(rows, NIGHTS[0]) as firms:
        if only != "hourly":
            nightly(root, firms, known)
        if only != "nightly":
            hourly(root, firms, known)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["nightly", "hourly"])
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), parser.parse_args().only)
