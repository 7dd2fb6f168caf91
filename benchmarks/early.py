"""The geostationary scans: how early and how rightly fires are raised, and what the watch costs.

Give the names of some parts to run only those. A raised fire is confirmed if, within 6 km, VIIRS
shows heat from 12 hours before to 30 after, or CAL FIRE has an incident within 6 hours.
"""

import shutil
import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from hourly import cpu_so_far, serving
from released import CHECKOUT, command_of, unpack_release
from season import Recipient
from sklearn.linear_model import LogisticRegression
from timing import measure, real_data, use_settings

from firesift.connectors.firms.records import read_csv
from firesift.core import schema
from firesift.core.region import box_region
from firesift.demo.firms import FirmsStandIn
from firesift.demo.geostationary import NoaaStandIn, firms_scans_csv
from firesift.features.points import pairs_within
from firesift.features.scans import rule
from firesift.flows.scans.raising import add_scans
from firesift.flows.tasks import Tasks
from firesift.flows.watch import run_watch
from firesift.storage.scans import ScanStore
from firesift.storage.workspace import Workspace

USA, CALIFORNIA = "-125,24,-66,50", "-124.5,32.5,-114,42"
# The weights were fitted on the days before this.
LATER = pd.Timestamp("2026-06-22", tz="UTC")
HOUR = pd.Timedelta(hours=1)
FIRMS_DELAY, NOAA_DELAY = timedelta(hours=3), timedelta(minutes=4)


def goes() -> pd.DataFrame:
    rows = pd.read_parquet(next(real_data().glob("geostationary/usa/goes*")))
    return rows.rename(columns={"scan_start": "acquired_at"})


def viirs() -> pd.DataFrame:
    rows = pd.read_parquet(next(real_data().glob("geostationary/usa/viirs*")))
    text = rows.assign(scan=0.4, track=0.4, bright_ti5=290).to_csv(index=False)
    return read_csv("VIIRS", text.encode()).detections


def hours_until(others: pd.DataFrame, places: pd.DataFrame, first: float, last: float) -> pd.Series:
    """For each place, the least hours from its time to any of the others near it in that span."""
    pairs = pairs_within(6, schema.coordinates(places), schema.coordinates(others))
    hours = (schema.minutes(others)[pairs.point] - schema.minutes(places)[pairs.row]) / 60
    hours = pd.Series(hours, places.index[pairs.row])
    return hours[hours.between(first, last)].groupby(level=0).min().reindex(places.index)


def accuracy(root: Path) -> None:
    polar, pixels, folder = viirs(), goes(), real_data() / "geostationary/usa"
    incidents = pd.read_csv(folder / "calfire_incidents.csv")
    incidents["acquired_at"] = pd.to_datetime(incidents["started_utc"], format="ISO8601")
    large = incidents[(incidents["burnt_ha"] >= 100) & ~incidents["name"].str.contains("Complex")]
    large = large[hours_until(pixels, large, -24, -1).isna()]
    weeks = polar["acquired_at"].dt.isocalendar().week
    weeks = weeks.groupby([polar["longitude"] // 0.01, polar["latitude"] // 0.01])
    polar = polar[(weeks.transform("nunique") < 4) | (polar["frp"] >= 10)]  # less the plants
    passes = pd.read_csv(folder / "viirs_passes.csv", index_col="date_utc").all(axis=1)

    store = ScanStore(Workspace(root), is_draft=True)
    add_scans(store, pixels)
    scans = pd.concat(map(store.scans.read, store.scans.days()), ignore_index=True)
    early = scans[scans.groupby("spot").cumcount() < 60]
    signs = rule.signs_of(scans, early)
    is_real = hours_until(polar, early, -12, 30).notna()
    is_real |= hours_until(incidents, early, -6, 6).notna()
    days = (early["acquired_at"] + n * 24 * HOUR for n in (0, 1))
    is_judged = np.all([day.dt.strftime("%Y-%m-%d").map(passes).eq(True) for day in days], axis=0)
    early = early.assign(is_real=is_real, is_judged=is_judged)

    def report(name: str, raised: pd.DataFrame) -> None:
        for span, is_later in {"earlier": False, "later": True}.items():
            fires = large[(large["acquired_at"] >= LATER) == is_later]
            minutes = 60 * hours_until(raised, fires, -1, 48)
            text = f"{minutes.count()} of {len(fires)} large fires after {minutes.median():.0f} min"
            if "is_real" in raised:
                own = raised[raised["is_judged"] & ((raised["acquired_at"] >= LATER) == is_later)]
                text += f", {own['is_real'].mean():.2f} of {len(own):,} confirmed"
            print(f"{name}, {span} days: {text}")
        print(f"  all days: {60 * hours_until(raised, large, -1, 48).median():.0f} min")

    raised_at = store.spots().set_index("id")["raised_at"].reindex(early["spot"]).array
    report("firesift", early[early["acquired_at"] >= raised_at].drop_duplicates("spot"))
    report("Two scans in an hour", early[signs["looks"] > 1].drop_duplicates("spot"))
    report("VIIRS alone", polar)
    is_fitted = is_judged & (early["acquired_at"] < LATER) & (early.groupby("spot").cumcount() < 12)
    weights = 1 / early[is_fitted].groupby("spot")["spot"].transform("size")
    line = LogisticRegression().fit(
        signs.loc[is_fitted, list(rule.WEIGHTS)], is_real[is_fitted], weights
    )
    print(
        "Fitted:",
        dict(zip(rule.WEIGHTS, line.coef_[0].round(2).tolist(), strict=True)),
        line.intercept_,
    )
    inputs = signs.assign(power=signs["power"].clip(upper=1e4))
    trees = lightgbm.LGBMClassifier(num_leaves=8, learning_rate=0.05, n_jobs=1, verbose=-1)
    trees.fit(inputs[is_fitted], is_real[is_fitted], weights)
    is_fire = trees.predict_proba(inputs)[:, 1] >= rule.RAISED_FROM
    report("Boosted trees", early[is_fire].drop_duplicates("spot"))


def messages(root: Path) -> None:
    """Of the days in California with the most pixels, and with the most fires raised."""
    region, pixels, polar = box_region(CALIFORNIA), goes(), viirs()
    pixels = pixels[region.holds(pixels)]
    store = ScanStore(Workspace(root), is_draft=True)
    add_scans(store, pixels)
    times = pixels["acquired_at"], store.spots()["raised_at"]
    for day in {(each - 7 * HOUR).dt.floor("D").mode()[0] + 7 * HOUR for each in times}:
        with FirmsStandIn(polar, day) as firms, Recipient() as recipient:
            own = {"alert_urls": recipient.url.replace("http", "json"), "history_days": "0"}
            use_settings(firms.settings(with_key=True) | own | {"geostationary": "firms"})
            for now in pd.date_range(day - HOUR, day + 24 * HOUR, freq="10min").to_pydatetime():
                firms.now, firms.scans = now, pixels[pixels["acquired_at"] <= now - NOAA_DELAY]
                firms.rows = polar[polar["acquired_at"] <= now - FIRMS_DELAY]
                run_watch(Workspace(root / f"{day:%j}"), [CALIFORNIA], now, Tasks())
                if now <= day:  # the first run tells of the days before
                    recipient.requests.clear()
            print(f"{day:%d %b}: {len(recipient.requests)} messages", flush=True)


def cost(root: Path) -> None:
    """The whole US, on an afternoon with a week of both kinds of satellite on record."""
    start, pixels, polar = pd.Timestamp("2026-07-08 20:04", tz="UTC"), goes(), viirs()
    with (
        FirmsStandIn(polar, start - FIRMS_DELAY) as firms,
        NoaaStandIn(pixels, start) as noaa,
        Recipient() as recipient,
    ):
        own = {"alert_urls": recipient.url.replace("http", "json"), "history_days": "7"}
        own |= firms.settings(with_key=True)
        released = command_of(unpack_release(root / "code"), own, root)
        ours = command_of(CHECKOUT, own | noaa.settings() | {"geostationary": "auto"}, root)

        def cpu(command: list[str], job: str, minutes: int) -> float:
            as_of = (start + timedelta(minutes=minutes)).isoformat()
            folder = root / ("released" if command is released else "now")
            words = job, f"--region={USA}", "--as-of", as_of, "--workspace", folder
            return measure(*command, *words).cpu_seconds

        earlier = pixels[pixels["acquired_at"].between(start - 14 * 24 * HOUR, start)]
        (root / "scans.csv").write_bytes(firms_scans_csv(earlier))
        measure(*ours, "ingest", root / "scans.csv", "--workspace", root / "now")
        cpu(released, "nightly", 0), cpu(ours, "nightly", 0), cpu(ours, "watch", 1)
        for minutes in range(10, 51, 10):
            hourly, quiet = cpu(released, "nightly", minutes), cpu(ours, "watch", minutes - 8)
            noaa.now = start + timedelta(minutes=minutes)
            recipient.requests.clear()
            busy = cpu(ours, "watch", minutes)
            print(
                f"Released, quiet: {hourly:.1f} s. Nothing new: {quiet / hourly:.2f} of that. New "
                f"scans, with {len(recipient.requests)} messages: {busy / hourly:.2f}",
                flush=True,
            )


def cost_in_a_flow(root: Path) -> None:
    """A turn with nothing new, as `serve` runs it."""
    flow = "from firesift.flows.schedules import scheduled_watch as f; import sys; f(sys.argv[1])"
    now = pd.Timestamp.now("UTC")
    with FirmsStandIn(viirs(), now) as firms, NoaaStandIn() as noaa, serving(root) as (url, serve):
        own = {"alert_urls": "json://127.0.0.1:9", "history_days": "0", "region": USA}
        own |= firms.settings(with_key=True) | noaa.settings() | {"geostationary": "auto"}
        command = command_of(CHECKOUT, own, root, PREFECT_API_URL=url)[:-2]
        costs = []
        for _ in range(4):
            before = cpu_so_far(serve)
            seconds = measure(
                *command,
                "-c",
                flow,
                root / "w",
            ).cpu_seconds
            time.sleep(2)
            costs.append(seconds + cpu_so_far(serve) - before)
    print(f"In a flow, with the server's share: {statistics.median(costs[1:]):.1f} s")


def scaling(root: Path) -> None:
    pixels, seconds = goes(), []
    for copies in (1, 10):
        shifted = (pixels["acquired_at"] - n * timedelta(days=43) for n in range(copies))
        rows = pd.concat(pixels.assign(acquired_at=times) for times in shifted)
        (root / "scans.csv").write_bytes(firms_scans_csv(rows))
        shutil.rmtree(root / "w", ignore_errors=True)
        words = "score", root / "scans.csv", "--layer", "events", "--out", root / "e.parquet"
        cost = measure(*command_of(CHECKOUT, {}, root), *words, "--workspace", root / "w")
        seconds.append(cost.cpu_seconds)
        print(f"Scoring {len(rows):,} pixels: {cost}, {seconds[-1] / seconds[0]:.1f} times the CPU")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (accuracy, messages, cost, cost_in_a_flow, scaling)}
    for part in sys.argv[1:] or parts:
        use_settings({})
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
