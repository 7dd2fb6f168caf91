"""Real fires of the Aegean year, moved beside plants and flares: is anybody told of them?

    python -m benchmarks.beside_plants DATA_FOLDER [--no-lists]

A fire makes an event if one of its pixels is classed a fire and is not `usual` for the site.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.connectors.files.lists import read_lists
from firesift.connectors.firms.files import read_download
from firesift.core import schema
from firesift.core.coverage import coverage_of_file
from firesift.core.lists import PublishedLists
from firesift.core.persistence import LISTED_SITE
from firesift.dataset.world import STARTER_ATLAS, read_atlas
from firesift.features.inputs import Surroundings, model_inputs
from firesift.features.world import World
from firesift.fires.record import FireRecord
from firesift.models.serving import STARTER_FOLDER, Model
from firesift.storage.workspace import Workspace
from scripts.starter.labels import km_to
from scripts.starter.overlays import moved, whole_fires

FIRES = 40
BASRA = (47.3, 30.4)


class Aegean:
    def __init__(self, data: Path, lists: PublishedLists) -> None:
        self.rows = read_download(data / "firms/nrt/aegean_2025-08_2026-08.csv").detections
        self.places = pd.read_csv(data / "firms/known_places.csv", index_col="name")
        self.sites = self.rows[LISTED_SITE.holds(self.rows)]
        self._coverage = coverage_of_file(self.rows)
        self._model, self._world = (
            Model.load(STARTER_FOLDER),
            World(read_atlas(STARTER_ATLAS), lists),
        )

    def inputs(self, rows: pd.DataFrame, past: pd.DataFrame) -> pd.DataFrame:
        return model_inputs(rows, past, self._coverage, {}, world=self._world)

    def score(self, rows: pd.DataFrame, inputs: pd.DataFrame) -> pd.DataFrame:
        scored = rows.join(self._model.answer(inputs))
        return scored.assign(fire=scored["class"] == "vegetation_fire")

    def within(self, name: str) -> pd.DataFrame:
        place, rows = self.places.loc[name], self.rows
        inside = rows["longitude"].between(place["west"], place["east"])
        inside &= rows["latitude"].between(place["south"], place["north"])
        day = rows["acquired_at"].dt.strftime("%Y-%m-%d")
        return rows[inside & day.between(place["first_day"], place["last_day"])]


def fires_beside_plants(
    aegean: Aegean, fewest: int, most: int, km: float
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each fire alone at each plant, on its own days: its rows and their inputs."""
    away = aegean.rows[np.isinf(km_to(aegean.sites, aegean.rows, 3))]
    start = schema.days(aegean.rows).min()
    fires = [f for f in whole_fires(away) if fewest <= len(f) <= most]
    fires = [f for f in fires if schema.days(f).min() > start + 60]
    plants = aegean.places.index[aegean.places["kind"] == "industry"]
    centres = {name: aegean.within(name)[["longitude", "latitude"]].median() for name in plants}
    near = aegean.rows[Surroundings(pd.DataFrame(centres).T).holds(aegean.rows)]
    random = np.random.default_rng(0)
    for chosen in random.permutation(len(fires))[:FIRES]:
        fire, bearing = fires[chosen], random.uniform(0, 2 * np.pi)
        day = schema.days(fire).min()
        laid = pd.concat(
            (
                moved(fire, *centre, day, km, bearing).assign(plant=n)
                for n, centre in centres.items()
            ),
            ignore_index=True,
        )
        yield laid, aegean.inputs(laid, pd.concat([near, laid], ignore_index=True))


def share_with_event(aegean: Aegean, fewest: int, most: int, km: float) -> pd.Series:
    """By plant."""
    told = []
    for laid, inputs in fires_beside_plants(aegean, fewest, most, km):
        scored = aegean.score(laid, inputs)
        told.append((scored["fire"] & ~scored["usual"]).groupby(scored["plant"]).any())
    return pd.DataFrame(told).mean()


def events_on_sites(aegean: Aegean) -> tuple[int, int]:
    """Events with most pixels within 1 km of a persistent cell, and all events."""
    scored = aegean.score(aegean.rows, aegean.inputs(aegean.rows, aegean.rows))
    with tempfile.TemporaryDirectory() as folder:
        event = FireRecord(Workspace(Path(folder)), is_draft=True).ids_if_added(scored)
    is_near = pd.Series(np.isfinite(km_to(aegean.sites, scored, 1)), scored.index)
    on_site = is_near.groupby(event).mean() > 0.5
    return int(on_site.sum()), len(on_site)


def laid_on_basra(aegean: Aegean, data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Boeotia's fire, centred on a flare of a real day there: its rows and their inputs."""
    day = pd.concat(read_download(path).detections for path in data.glob("firms/nrt/*_Global_*"))
    km = km_to(pd.DataFrame([BASRA], columns=["longitude", "latitude"]), day, 100)
    flare = day.iloc[km.argmin()]
    fire = aegean.within("Boeotia 2026")
    laid = moved(fire, flare["longitude"], flare["latitude"], schema.days(day).min(), 0, 0)
    return laid, aegean.inputs(laid, pd.concat([day[np.isfinite(km)], laid]))


def boeotia_at_basra(aegean: Aegean, data: Path) -> float:
    """The share of its pixels that are fire."""
    return float(aegean.score(*laid_on_basra(aegean, data))["fire"].mean())


def main(data: Path, with_lists: bool) -> None:
    aegean = Aegean(data, read_lists(data / "lists") if with_lists else PublishedLists.none())
    for fewest, most, km in ((8, 15, 0.5), (3, 15, 1.5)):
        shares = share_with_event(aegean, fewest, most, km)
        print(f"{fewest} to {most} pixels at {km} km: {shares.mean():.3f} make an event")
        print("   ", shares.round(2).to_dict())
    print("events on persistent sites: {} of {}".format(*events_on_sites(aegean)))
    print(f"Boeotia at Basra: {boeotia_at_basra(aegean, data):.4f} of its pixels are fire")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--no-lists" not in sys.argv)
