"""Burnt area: the estimate's fit and its checks, Greece's totals, and the cost of mapping a scar.

Give the names of some parts to run only those. The estimate learns from 2020 to 2022 alone.
"""

import sys
import tempfile
import time
from datetime import date
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine
from incidents import HOUR, incidents_during
from rasterio.features import rasterize
from rasterio.transform import array_bounds
from scipy.optimize import minimize
from threat import GREECE, read, tracked
from timing import real_data, use_settings

from firesift.connectors.services.sentinel2 import stac_scenes
from firesift.core.coverage import DayRange
from firesift.core.region import Box
from firesift.core.scars import ScarGrid
from firesift.demo.rasters import RasterStandIn
from firesift.demo.server import Request, Response
from firesift.features.fires import estimate
from firesift.features.land_cover import coarse_cover
from firesift.fires.facts.burnt import BURNT
from firesift.fires.facts.listed import with_facts
from firesift.fires.scars import scar_from_scenes
from firesift.fires.shares import AREAS
from firesift.outputs.reports.totals import Totals
from firesift.storage.workspace import Workspace
from tests.scenes import add_scene, bands_of

NOW = pd.Timestamp.now("UTC")


def fires_of(root: Path, rows: pd.DataFrame) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    record, _ = tracked(Workspace(root), rows)
    fires = record.without_status(NOW)
    return gpd.GeoDataFrame(fires, crs=4326), record.figures_of_overpasses(fires)


def with_truth(fires: gpd.GeoDataFrame, truth: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Each record goes to the largest fire within 3 km that burnt at its `start`."""
    metres = truth.estimate_utm_crs()
    pairs = truth.to_crs(metres).sjoin(fires.to_crs(metres), predicate="dwithin", distance=3000)
    is_then = pairs["start"].between(pairs["first_seen"] - 48 * HOUR, pairs["last_seen"] + HOUR)
    largest = pairs[is_then].sort_values("area_km2").groupby(level=0).last()
    fires = fires.assign(official=fires["id"].map(largest.groupby("id")["burnt_ha"].sum() / 100))
    return fires[fires["official"] >= 0.01]


def greek(root: Path, files: str, incidents: str) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    rows = read(files)
    fires, overpasses = fires_of(root, rows)
    truth = incidents_during(rows, incidents)
    points = gpd.points_from_xy(truth["longitude"], truth["latitude"], crs=4326)
    truth = gpd.GeoDataFrame(truth[["start", "burnt_ha"]], geometry=points)
    return with_truth(fires, truth), overpasses


def report(name: str, fires: pd.DataFrame, overpasses: pd.DataFrame) -> None:
    fires = fires.join(estimate.estimates(fires, overpasses))
    factors = np.exp(np.log(fires[["burnt_km2", "area_km2"]].div(fires["official"], axis=0)).abs())
    held = fires["official"].between(fires["burnt_low_km2"], fires["burnt_high_km2"]).mean()
    by_size = factors.groupby(np.where(fires["area_km2"] < 2, "small", "large"))
    texts = [
        f"{len(own)} {size}, off by {own.median().iloc[0]:.2f} ({own.median().iloc[1]:.2f})"
        for size, own in by_size
    ]
    print(f"{name}: {'; '.join(texts)}. The range holds {held:.2f}")


def fit(root: Path) -> None:
    parts = [
        greek(root, files, "greece/incidents_*") for files in (GREECE, "firms/modis/*202?_Greece*")
    ]
    fires = pd.concat([fires for fires, _ in parts], ignore_index=True)
    signs = pd.concat([estimate.signs_of(*part) for part in parts], ignore_index=True)
    area, official = fires["area_km2"].to_numpy(), fires["official"].to_numpy()

    def errors(weights: np.ndarray) -> np.ndarray:
        return np.log(official / estimate.burnt_km2(signs, area, weights))

    # Large fires are few, and are most of any total.
    stakes = np.where((area >= 2) & (signs["coarseness"] == 0), 4, 1)
    weights = minimize(lambda w: (stakes * np.hypot(errors(w), 0.1)).mean(), estimate.WEIGHTS).x
    print("Weights:", weights.round(2).tolist())
    best = estimate.burnt_km2(signs, area, weights)

    def pinball(at_sizes: np.ndarray, quantile: float) -> float:
        over = errors(weights) - estimate.log_factors(best, at_sizes)
        return np.maximum(quantile * over, (quantile - 1) * over).mean()

    for quantile in (0.1, 0.9):
        found = minimize(pinball, np.zeros(3), args=quantile, method="Powell").x
        print(f"Quantile {quantile}:", found.round(2).tolist())
    report("Greece 2020-22, Suomi NPP, fitted", *parts[0])
    report("Greece 2020-21, MODIS, fitted", *parts[1])


def check(root: Path) -> None:
    """In brackets is the area of the pixels."""
    report(
        "Greece 2025, three VIIRS", *greek(root, "firms/nrt/aegean_*", "truth/greece_incidents_*")
    )
    scars = gpd.read_file(real_data() / "burnt/sweden_effis_2018.geojson")
    scars["start"] = pd.to_datetime(scars["initialdate"], utc=True, format="mixed") + 12 * HOUR
    scars = scars.rename(columns={"area_ha": "burnt_ha"})[["start", "burnt_ha", "geometry"]]
    for name, files in {
        "VIIRS": "firms/labelled/Sweden_*",
        "MODIS": "firms/world/modis_2018*",
    }.items():
        rows = read(files)
        rows = rows[(rows["acquired_at"].dt.year == 2018) & (rows["latitude"] > 55)]
        fires, overpasses = fires_of(root, rows[rows["longitude"].between(10, 25)])
        report(f"Sweden 2018 by EFFIS, {name}", with_truth(fires, scars), overpasses)


def satellites(root: Path) -> None:
    """The same fires' estimates from one satellite and from all."""
    rows = read("firms/nrt/aegean_*")
    figures = []
    for chosen in (rows, rows[rows["satellite"] == "NOAA20"]):
        record, scored = tracked(Workspace(root), chosen)
        fires = with_facts(record, record.without_status(NOW), NOW, [BURNT]).set_index("id")
        own = scored.dropna(subset="event_id").set_index("id")["event_id"]
        figures.append(
            fires[["burnt_km2", "area_km2"]].reindex(own).set_axis(own.index).assign(fire=own)
        )
    both = figures[1].join(figures[0].add_suffix("_all"), how="inner").drop_duplicates("fire")
    both = both.drop_duplicates("fire_all", keep=False)
    for name in ("burnt_km2", "area_km2"):
        every, one = both[f"{name}_all"], both[name]
        ratios = f"median {(every / one).median():.2f}, sum {every.sum() / one.sum():.2f}"
        print(f"{name} of {len(both):,} fires, with all over NOAA-20 alone: {ratios}")


def totals(root: Path) -> None:
    workspace, rows = Workspace(root), read(GREECE)
    record, _ = tracked(workspace, rows)
    for year in (2020, 2021, 2022):
        days = DayRange(date(year, 1, 1), date(year, 12, 31))
        ours = Totals.of(record, None, days, NOW, [], by_area=False).totals()
        official = pd.read_csv(real_data() / f"greece/incidents_{year}.csv.gz")["burnt_ha"].sum()
        names = (*AREAS[:4], "agricultural_km2", "agricultural_burnt_km2")
        print(
            f"{year}: Fire Service {official / 100:,.0f} km²",
            {name: round(ours[name]) for name in names},
        )


def disc(km2: float, stand_in: RasterStandIn, content: dict[str, bytes]) -> pd.Series:
    """A round fire, and a noisy scene before it and after."""
    fire = pd.Series({"id": "disc", "first_seen": NOW - 240 * HOUR, "last_seen": NOW - 200 * HOUR})
    metres = gpd.GeoSeries(
        [shapely.Point(500_000, 4_300_000).buffer(1000 * (km2 / np.pi) ** 0.5)], crs=32634
    )
    fire["area_km2"], fire["hidden_share"] = km2, 1.0
    fire["geometry"] = metres.to_crs(4326).item()
    granule, side = Affine(20, 0, 445_100, 0, -20, 4_354_900), 5490
    random = np.random.default_rng(0)
    patches = random.normal(0, 0.1, (side // 10,) * 2).repeat(10, 0).repeat(10, 1)
    drop = rasterize(metres, (side, side), transform=granule) * (0.45 + patches)
    for hours, ratio in {300: 0.5 + 0 * drop, 100: 0.5 - drop}.items():
        bands = bands_of((ratio + random.normal(0, 0.02, drop.shape)).clip(-0.9, 0.9))
        add_scene(stand_in, content, NOW - hours * HOUR, 32634, granule, bands)
    return fire


def one_scar(root: Path, how: str, fire: pd.Series) -> None:
    """In a process of its own, so that GDAL has nothing cached."""
    workspace, grid = Workspace(root), ScarGrid.around(fire["geometry"])
    search = partial(stac_scenes, workspace.settings)
    scenes = search(Box(*grid.outline.bounds), NOW - 999 * HOUR, NOW)
    coarse_cover(np.zeros(1), np.zeros(1))  # these maps are unpacked once a process
    started = time.perf_counter()
    if how == "firesift":
        others = (
            fire.to_frame()
            .T[:0]
            .astype(dict.fromkeys(["first_seen", "last_seen"], "datetime64[ms, UTC]"))
        )
        print(f"  {scar_from_scenes(workspace, search, fire, others, NOW)['burnt_km2']:,} km²")
    else:
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
            for scene, band in product(scenes, ["scl", "nir08", "swir22"]):
                with rasterio.open(scene.bands[band].url) as file:
                    file.read(1, window=file.window(*array_bounds(*grid.shape, grid.transform)))
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    print(f"  {how}: {time.perf_counter() - started:.2f} s, {peak:,.0f} MiB", flush=True)


class SlowStore(RasterStandIn):
    delay = 0.0

    def respond(self, request: Request) -> Response:
        time.sleep(self.delay)
        return super().respond(request)


def cost(root: Path) -> None:
    for km2 in (30, 5000):
        content: dict[str, bytes] = {}
        with SlowStore(content.get) as stand_in:
            use_settings(stand_in.settings())
            fire = disc(km2, stand_in, content)
            for stand_in.delay in (0.05, 0):
                print(f"{km2:,} km², with {1000 * stand_in.delay:.0f} ms a request", flush=True)
                for how in ("rasterio", "firesift"):
                    child = get_context("spawn").Process(target=one_scar, args=(root, how, fire))
                    child.start()
                    child.join()


if __name__ == "__main__":
    parts = {f.__name__: f for f in (fit, check, satellites, totals, cost)}
    for part in sys.argv[1:] or parts:
        use_settings({})
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
