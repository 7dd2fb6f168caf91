"""The starter worldwide, beside a plain look-up in the published lists.

    python -m benchmarks.world DATA_FOLDER

The look-up calls a row a flare within 1 km of one that an earlier year's survey has, a volcano
within 5 km of a listed one, and else a fire.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.connectors.files.lists import read_lists
from firesift.core import schema
from firesift.core.coverage import coverage_of_file
from firesift.core.lists import PublishedLists
from firesift.features import labels
from firesift.features.inputs import model_inputs
from firesift.features.world import World
from firesift.flows.detections.ingest import read_files
from firesift.flows.modelling.world import STARTER_ATLAS, read_atlas
from firesift.models.serving import STARTER_FOLDER, Model
from scripts.starter.archives import read_modis
from scripts.starter.labels import km_to

DATA = Path(sys.argv[1])
LISTS = read_lists(DATA / "lists")
SURVEYED = pd.read_csv(DATA / "truth/flares_2022-2023.csv")
FIRE, VOLCANO = schema.CLASSES[:2]
BURNING = {
    "savanna": [(125, -30, 145, -12), (20, -18, 40, 12)],
    "farmland": [(73.5, 29.3, 77, 32), (-17, 8, 15, 14), (-66, -25, -46, -3)],
}


def in_box(rows: pd.DataFrame, west: float, south: float, east: float, north: float) -> pd.Series:
    return rows["longitude"].between(west, east) & rows["latitude"].between(south, north)


def modis(year: int) -> pd.DataFrame:
    return read_modis([DATA / f"firms/world/modis_{year}.parquet"])


def answers(rows: pd.DataFrame, earlier: list[pd.DataFrame]) -> pd.DataFrame:
    """Each row's class from the starter, with and without the lists, and from the look-up."""
    year = rows["acquired_at"].dt.year.min()
    lists = PublishedLists(LISTS.flares[LISTS.flares["year"] < year], LISTS.volcanoes)
    unlabelled = rows.assign(type=pd.Series(None, rows.index, "Int8"))
    past, model = pd.concat([*earlier, unlabelled]), Model.load(STARTER_FOLDER)
    coverage, atlas, said = coverage_of_file(past), read_atlas(STARTER_ATLAS), {}
    for name, known in (("starter", lists), ("no lists", PublishedLists.none())):
        inputs = model_inputs(rows, past, coverage, {}, world=World(atlas, known))
        said[name] = model.answer(inputs)["class"].astype(str)
    near = [km_to(lists.flares, rows, 1) < 1, km_to(lists.volcanoes, rows, 5) < 5]
    return pd.DataFrame(said).assign(look_up=np.select(near, ["static_land", VOLCANO], FIRE))


def show(name: str, right: pd.DataFrame) -> None:
    print(f"{name:36} {len(right):6} rows", right.mean().round(4).to_dict(), flush=True)


def first_file() -> None:
    rows = read_files(sorted(DATA.glob("firms/nrt/*_Global_*"))).rows
    said, km = answers(rows, []), km_to(SURVEYED[SURVEYED["year"] == 2023], rows, 4)
    show("first file: flares", said[km < 0.75] != FIRE)
    for name, boxes in BURNING.items():
        inside = np.any([in_box(rows, *box) for box in boxes], axis=0)
        show(f"first file: {name}", said[inside & (km > 3)] == FIRE)


def with_history() -> None:
    rows = modis(2022)
    earlier = [modis(year) for year in (2019, 2020, 2021)]
    said = answers(rows, [each[each["country"].isin(rows["country"].unique())] for each in earlier])
    label = rows["type"].to_numpy(int)
    km = km_to(SURVEYED[SURVEYED["year"] == 2022], rows, 4)
    away = (km > 3) & np.isinf(km_to(rows[label > 0], rows, 3))
    away &= km_to(LISTS.volcanoes, rows) > 15
    cell = [rows["latitude"] // 0.02, rows["longitude"] // 0.02]
    hot_days = pd.Series(schema.days(rows)).groupby(cell).transform("nunique")
    show("history: fires", said[away & ~labels.disputed(rows)] == FIRE)
    show("history: flares", said[km < 1] != FIRE)
    show("history: sites", said[(label >= schema.STATIC_LAND) & (hot_days >= 3)] != FIRE)
    show("history: volcanoes", said[label == schema.VOLCANO] == VOLCANO)


def on_volcanoes() -> None:
    places = pd.read_csv(DATA / "truth/volcano_places.csv", parse_dates=["first_day", "last_day"])
    said = {"eruption": [], "wildfire": []}
    for year, of_year in places.groupby(places["first_day"].dt.year):
        archive = modis(year)
        day = archive["acquired_at"].dt.tz_localize(None).dt.floor("D")
        for place in of_year.itertuples():
            box = np.array([place.west, place.south, place.east, place.north])
            during = day.between(place.first_day - pd.Timedelta(days=60), place.last_day)
            rows = archive[during & in_box(archive, *(box + np.array([-1, -1, 1, 1]) / 2))]
            counted = in_box(rows, *box) & (day[rows.index] >= place.first_day)
            said[place.kind].append(answers(rows, [])[counted])
    show("eruptions", pd.concat(said["eruption"]) == VOLCANO)
    show("wildfires on volcanoes", pd.concat(said["wildfire"]) == FIRE)


if __name__ == "__main__":
    first_file()
    with_history()
    on_volcanoes()
