"""The starter worldwide, beside a plain look-up in the published lists.

    python -m benchmarks.world

The look-up calls a row a flare within 1 km of one that an earlier year's survey has, a volcano
within 5 km of a listed one, and else a fire.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.timing import real_data
from firesift.connectors.files.lists import read_lists
from firesift.core import schema
from firesift.core.coverage import coverage_of_file
from firesift.core.lists import PublishedLists
from firesift.dataset.world import STARTER_ATLAS, read_atlas
from firesift.features import labels
from firesift.features.inputs import model_inputs
from firesift.features.world import World
from firesift.flows.detections.ingest import read_files
from firesift.models.serving import STARTER_FOLDER, Model
from firesift.models.verdicts import Mask
from scripts.starter.archives import read_modis
from scripts.starter.labels import km_to

DATA = real_data()
LISTS = read_lists(DATA / "lists")
SURVEYED = pd.read_csv(DATA / "truth/flares_2022-2023.csv")
FIRE, VOLCANO, NO_FIRE = schema.CLASSES[:1], schema.CLASSES[1:2], schema.CLASSES[1:]
BURNING = {
    "savanna": [(125, -30, 145, -12), (20, -18, 40, 12)],
    "farmland": [(73.5, 29.3, 77, 32), (-17, 8, 15, 14), (-66, -25, -46, -3)],
}


def in_box(rows: pd.DataFrame, west: float, south: float, east: float, north: float) -> pd.Series:
    return rows["longitude"].between(west, east) & rows["latitude"].between(south, north)


def modis(year: int) -> pd.DataFrame:
    return read_modis([DATA / f"firms/world/modis_{year}.parquet"])


@dataclass(frozen=True)
class Check:
    """Rows whose class is known, with their inputs."""

    name: str
    right_classes: Sequence[str]
    inputs: pd.DataFrame
    without_lists: pd.DataFrame
    look_up: pd.Series


def checks_of(
    rows: pd.DataFrame, earlier: list[pd.DataFrame], kinds: dict[str, tuple[Mask, Sequence[str]]]
) -> Iterator[Check]:
    """`kinds` has, by name, the rows of each check and the classes that are right for them."""
    year = rows["acquired_at"].dt.year.min()
    lists = PublishedLists(LISTS.flares[LISTS.flares["year"] < year], LISTS.volcanoes)
    unlabelled = rows.assign(type=pd.Series(None, rows.index, "Int8"))
    past = pd.concat([*earlier, unlabelled])
    coverage, atlas = coverage_of_file(past), read_atlas(STARTER_ATLAS)
    inputs = model_inputs(rows, past, coverage, {}, world=World(atlas, lists))
    without_lists = inputs.assign(**World(atlas, PublishedLists.none()).describe(rows))
    near = [km_to(lists.flares, rows, 1) < 1, km_to(lists.volcanoes, rows, 5) < 5]
    look_up = pd.Series(np.select(near, ["static_land", *VOLCANO], FIRE[0]), rows.index)
    for name, (chosen, right) in kinds.items():
        yield Check(name, right, inputs[chosen], without_lists[chosen], look_up[chosen])


def first_file() -> Iterator[Check]:
    rows = read_files(sorted(DATA.glob("firms/nrt/*_Global_*"))).rows
    km = km_to(SURVEYED[SURVEYED["year"] == 2023], rows, 4)
    kinds = {"first file: flares": (km < 0.75, NO_FIRE)}
    for name, boxes in BURNING.items():
        inside = np.any([in_box(rows, *box) for box in boxes], axis=0)
        kinds[f"first file: {name}"] = inside & (km > 3), FIRE
    return checks_of(rows, [], kinds)


def with_history() -> Iterator[Check]:
    rows = modis(2022)
    earlier = [modis(year) for year in (2019, 2020, 2021)]
    earlier = [each[each["country"].isin(rows["country"].unique())] for each in earlier]
    label = rows["type"].to_numpy(int)
    km = km_to(SURVEYED[SURVEYED["year"] == 2022], rows, 4)
    away = (km > 3) & np.isinf(km_to(rows[label > 0], rows, 3))
    away &= km_to(LISTS.volcanoes, rows) > 15
    cell = [rows["latitude"] // 0.02, rows["longitude"] // 0.02]
    hot_days = pd.Series(schema.days(rows)).groupby(cell).transform("nunique")
    kinds = {
        "history: fires": (away & ~labels.disputed(rows), FIRE),
        "history: flares": (km < 1, NO_FIRE),
        "history: sites": ((label >= schema.STATIC_LAND) & (hot_days >= 3), NO_FIRE),
        "history: volcanoes": (label == schema.VOLCANO, VOLCANO),
    }
    return checks_of(rows, earlier, kinds)


def on_volcanoes() -> Iterator[Check]:
    places = pd.read_csv(DATA / "truth/volcano_places.csv", parse_dates=["first_day", "last_day"])
    for year, of_year in places.groupby(places["first_day"].dt.year):
        archive = modis(year)
        day = archive["acquired_at"].dt.tz_localize(None).dt.floor("D")
        for place in of_year.itertuples():
            box = np.array([place.west, place.south, place.east, place.north])
            during = day.between(place.first_day - pd.Timedelta(days=60), place.last_day)
            rows = archive[during & in_box(archive, *(box + np.array([-1, -1, 1, 1]) / 2))]
            counted = in_box(rows, *box) & (day[rows.index] >= place.first_day)
            right = VOLCANO if place.kind == "eruption" else FIRE
            yield from checks_of(rows, [], {f"volcanoes: {place.kind}": (counted, right)})


def world_checks() -> list[Check]:
    return [*first_file(), *with_history(), *on_volcanoes()]


def main() -> None:
    model, tables = Model.load(STARTER_FOLDER), []
    for check in world_checks():
        said = {
            "starter": model.answer(check.inputs)["class"],
            "no lists": model.answer(check.without_lists)["class"],
            "look-up": check.look_up,
        }
        tables.append(pd.DataFrame(said).isin(check.right_classes).assign(check=check.name))
    right = pd.concat(tables).groupby("check", sort=False)
    print(right.mean().round(4).assign(rows=right.size()).to_string())


if __name__ == "__main__":
    main()
