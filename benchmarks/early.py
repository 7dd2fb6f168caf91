"""The geostationary scans: how early and how rightly fires are raised.

Give the names of some parts to run only those. A raised fire is confirmed if, within 6 km, VIIRS
shows heat from 12 hours before to 30 after, or CAL FIRE has an incident within 6 hours.
"""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from season import Recipient
from sklearn.linear_model import LogisticRegression
from timing import real_data, use_settings

from firesift.connectors.firms.records import read_csv
from firesift.core import schema
from firesift.core.region import box_region
from firesift.demo.firms import FirmsStandIn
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


if __name__ == "__main__":
    parts = {f.__name__: f for f in (accuracy, messages)}
    for part in sys.argv[1:] or parts:
        use_settings({})
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
