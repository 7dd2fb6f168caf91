"""Severity beside a plain rule, the label "field burn", the wind's rule, and what the threat costs.

The plain rule calls a fire critical at 100 MW in one overpass within 3 km of a town's edge. Both
use the same towns. Give the names of some parts to run only those.
"""

import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from busy_region import LAST_DAY, REGION, busy_weeks
from incidents import incidents_during, seen_within
from season import Recipient
from timing import real_data, use_settings

from firesift.connectors.firms.files import read_download
from firesift.core import schema
from firesift.core.region import box_region
from firesift.core.sensors import pass_numbers
from firesift.demo.firms import FirmsStandIn
from firesift.features.fires.threat import towns_within
from firesift.features.fires.wind import DOWNWIND_DEGREES, STEERS_FROM_KMH, angle_between
from firesift.fires.facts.places import place_names, settlements
from firesift.fires.facts.threat import Threats
from firesift.fires.record import FireRecord
from firesift.flows.modelling.registry import load_model
from firesift.flows.night.driver import run_nights
from firesift.flows.scoring.score import score
from firesift.flows.tasks import Tasks
from firesift.storage.workspace import Workspace

GREECE = "greece/viirs-snpp_2019-2022.csv.gz"
ASSETS = 50_000


def read(pattern: str) -> pd.DataFrame:
    files = sorted(real_data().glob(pattern))
    return pd.concat((read_download(path).detections for path in files), ignore_index=True)


def tracked(workspace: Workspace, rows: pd.DataFrame) -> tuple[FireRecord, pd.DataFrame]:
    """A record of these rows' fires, and the rows with their answers and `event_id`."""
    scored = score(workspace, rows, load_model(workspace))
    record = FireRecord(workspace, is_draft=True)
    record.add(scored)
    return record, scored.assign(event_id=record.event_ids(scored))


def critical(record: FireRecord) -> pd.Series:
    fires = record.without_status(pd.Timestamp.now("UTC"))
    return fires["id"][Threats(record, fires).severity == "critical"]


def critical_by_rule(workspace: Workspace, scored: pd.DataFrame) -> set[str]:
    rows = scored.dropna(subset="event_id")
    points = shapely.points(*schema.coordinates(rows))
    near = rows.iloc[towns_within(3, points, settlements(workspace))["shape"].unique()]
    power = near["frp"].groupby([near["event_id"], pass_numbers(near, "event_id")]).sum()
    return set(power[power >= 100].index.get_level_values(0))


def severity(root: Path) -> None:
    workspace, hits = Workspace(root), []
    for fire in pd.read_csv(real_data() / "truth/town_fires.csv").itertuples():
        by = pd.Timestamp(fire.by, tz="UTC")
        rows = read(fire.source if "/" in fire.source else f"firms/world/modis_{by.year}.parquet")
        rows = rows[rows["acquired_at"].between(by - timedelta(days=5), by)]
        inside = box_region(f"{fire.west},{fire.south},{fire.east},{fire.north}")
        record, scored = tracked(workspace, rows[inside.holds(rows)])
        hits.append((len(critical(record)) > 0, len(critical_by_rule(workspace, scored)) > 0))
    print(
        "Of {} fires at towns, critical at once: {} (rule: {})".format(len(hits), *np.sum(hits, 0))
    )
    for name, files in {"Greece 2019-22": GREECE, "A global day": "firms/nrt/*_Global_*"}.items():
        record, scored = tracked(workspace, read(files))
        ours, theirs = len(critical(record)), len(critical_by_rule(workspace, scored))
        print(f"{name}: {ours} critical (rule: {theirs}) of {scored['event_id'].nunique():,} fires")


def towns_as_assets(root: Path) -> None:
    towns = settlements(Workspace(root))
    towns = towns[box_region("19,34,30,42").holds(towns)].reset_index(drop=True)
    towns = towns[place_names(Workspace(root), towns)["country"] == "Greece"]
    towns[["name", "longitude", "latitude"]].to_csv(root / "towns.csv", index=False)
    record, _ = tracked(Workspace(root), read("firms/nrt/aegean_*"))
    without = len(critical(record))
    use_settings({"assets": str(root / "towns.csv")})
    record.workspace = Workspace(root)
    print(f"The Aegean year: {len(critical(record))} critical with {len(towns):,} assets")
    print(f"  and {without} with none")


def field_burns(root: Path) -> None:
    record, scored = tracked(Workspace(root), read(GREECE))
    scored = scored.dropna(subset="event_id")
    start = scored.groupby("event_id")["acquired_at"].transform("min")
    firsts = scored[scored["acquired_at"] <= start + timedelta(minutes=12)]
    at_first = FireRecord(record.workspace, is_draft=True)
    at_first.add(firsts.drop(columns="event_id"))
    fires = at_first.without_status(pd.Timestamp.now("UTC")).set_index("id")
    fires["on_crops"] = fires["land_cover"].str.startswith("crops")
    labels = fires.loc[at_first.event_ids(firsts), ["agricultural", "on_crops"]]
    labels = labels.groupby(firsts["event_id"].to_numpy()).all()

    incidents = incidents_during(scored, "greece/incidents_*")
    incidents = incidents[incidents["burnt_ha"] >= 50].reset_index(drop=True)
    seen = seen_within(3, incidents, scored).sort_values("hours")
    large = labels.loc[seen.groupby(level=0)["event_id"].first().unique()]
    print(f"Field burns at first sight, of {len(large)} large fires:", large.sum().to_dict())
    print(f"  and of all {len(labels):,}:", labels.mean().round(2).to_dict())


def wind(_: Path) -> None:
    runs = pd.read_csv(next(real_data().glob("spread/*.csv"))).dropna(subset=["spdir_p"])
    is_downwind = angle_between(runs["spdir_p"], runs["wdir10_av"] + 180) <= DOWNWIND_DEGREES
    steers = runs["wv10_kh_av"] >= STEERS_FROM_KMH
    for name, chosen in {"from": steers, "under": ~steers}.items():
        share = is_downwind[chosen].mean()
        print(f"Wind {name} {STEERS_FROM_KMH} km/h: {share:.2f} of {chosen.sum()} runs go downwind")
    by_chance = 2 * DOWNWIND_DEGREES / 360
    usual = max(np.mean(angle_between(runs["spdir_p"], way) <= 45) for way in range(360))
    print(f"  By chance {by_chance:.2f}, and with the commonest direction {usual:.2f}")


def cost(root: Path) -> None:
    """The share of an hourly run's CPU, start-up left out, that is spent inside `Threats`."""
    rows = busy_weeks()
    rows = rows[rows["acquired_at"] > LAST_DAY - timedelta(days=7)]
    assets = rows.sample(ASSETS, random_state=0)[["longitude", "latitude"]]
    assets += np.random.default_rng(0).uniform(-1, 1, assets.shape)
    assets.assign(name=[f"Mast {n}" for n in range(ASSETS)]).to_csv(root / "a.csv", index=False)
    spent, depth = [], []

    def timed(function):
        def call(threats):
            depth.append(time.process_time())
            result, start = function(threats), depth.pop()
            if not depth:
                spent.append(time.process_time() - start)
            return result

        return call

    for name in ("towns", "assets", "_grade_of_each"):
        getattr(Threats, name).func = timed(getattr(Threats, name).func)
    with FirmsStandIn(rows, LAST_DAY) as firms, Recipient() as recipient:
        own = {"assets": str(root / "a.csv"), "alert_urls": recipient.url.replace("http", "json")}
        use_settings(firms.settings(with_key=True) | own | {"history_days": "7"})
        for hour in (11, 12):
            firms.now, start = LAST_DAY + timedelta(hours=hour), time.process_time()
            spent.clear()
            run_nights(Workspace(root / "workspace"), [REGION], firms.now, Tasks())
        whole = time.process_time() - start
    print(f"The threat takes {sum(spent):.1f} s of {whole:.1f} s: {sum(spent) / whole:.2f}")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (severity, towns_as_assets, field_burns, wind, cost)}
    for part in sys.argv[1:] or parts:
        use_settings({})
        with tempfile.TemporaryDirectory() as folder:
            parts[part](Path(folder))
