"""What each rule earns: the rows that the starter gets wrong without it, less those with it.

python -m benchmarks.rules
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from benchmarks.beside_plants import Aegean, fires_beside_plants, laid_on_basra
from benchmarks.world import DATA, FIRE, LISTS, NO_FIRE, Check, checks_of, in_box, world_checks
from firesift.core import schema
from firesift.features import labels
from firesift.flows.detections.ingest import read_files
from firesift.models.rules import RULES, Rule
from firesift.models.serving import STARTER_FOLDER, Model

LABELLED = {
    "VIIRS": ["*Chile*", "SouthKorea*", "UK*", "../../greece/viirs*"],
    "Indonesia": ["*Indonesia*"],
}


def labelled_2022() -> Iterator[Check]:
    """Indonesia has peat that smoulders, and no earlier year."""
    for name, patterns in LABELLED.items():
        paths = sorted(path for each in patterns for path in (DATA / "firms/labelled").glob(each))
        rows = schema.without_copies(read_files(paths).rows).dropna(subset="type")
        year = rows["acquired_at"].dt.year
        late = rows[year == 2022]
        is_fire = (late["type"] == schema.FIRE).to_numpy(bool)
        kinds = {
            f"{name}: fires": (is_fire & ~labels.disputed(late), FIRE),
            f"{name}: other heat": (~is_fire, NO_FIRE),
        }
        yield from checks_of(late, [rows[year < 2022]], kinds)


def aegean() -> Iterator[Check]:
    year = Aegean(DATA, LISTS)
    plants = year.places[year.places["kind"] == "industry"][["west", "south", "east", "north"]]
    at_plant = np.any([in_box(year.rows, *box) for box in plants.to_numpy()], axis=0)
    yield from checks_of(year.rows, [], {"known plants": (at_plant, NO_FIRE)})
    for laid, inputs in fires_beside_plants(year, 8, 200, 0.5):
        on_land = inputs[inputs["open_sea"] == 0]
        yield Check("fires moved onto plants", FIRE, on_land, on_land, laid["plant"])
    laid, inputs = laid_on_basra(year, DATA)
    yield Check("a large fire moved onto flares", FIRE, inputs, inputs, laid["id"])


def main() -> None:
    model, checks = Model.load(STARTER_FOLDER), [*world_checks(), *labelled_2022(), *aegean()]
    inputs = pd.concat([check.inputs for check in checks], ignore_index=True)
    sizes = [len(check.inputs) for check in checks]
    names = np.repeat([check.name for check in checks], sizes)
    is_right = np.repeat([np.isin(schema.CLASSES, c.right_classes) for c in checks], sizes, axis=0)

    def wrong(rules: Sequence[Rule]) -> pd.Series:
        said = model.by_rules(inputs, rules).classes.codes
        return pd.Series(~is_right[np.arange(len(said)), said]).groupby(names, sort=False).sum()

    with_all = wrong(RULES)
    print("Wrong with all rules:", with_all.to_dict())
    without = {rule.name: [other for other in RULES if other != rule] for rule in RULES}
    for name, rules in (without | {"any rule": []}).items():
        more = wrong(rules) - with_all
        print(f"Without {name}:", more[more != 0].to_dict())


if __name__ == "__main__":
    main()
