"""The starter's recipe with each country left out of training, and without land cover.

python -m benchmarks.countries DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.connectors.files.lists import read_lists
from firesift.features.atlas import ARCHIVE_INPUTS
from firesift.features.world import LIST_INPUTS, World
from firesift.models.examples import Examples
from firesift.models.serving import STARTER_FOLDER, Model
from scripts.starter.archives import LAST_YEAR, read_archives
from scripts.starter.build import atlas_to_learn_with, fit_starter, starter_atlas
from scripts.starter.examples import starter_examples
from scripts.starter.labels import km_to

FOLDS = 3
# The countries with whole VIIRS archives are spread by hand, so that every fit has some.
VIIRS_FOLDS = {"Chile": 0, "Sweden": 0, "Republic_of_Korea": 1, "Uruguay": 1}
VIIRS_FOLDS |= {"United_Kingdom": 2}
CARD = Model.load(STARTER_FOLDER).card


def says_fire(model: Model, inputs: pd.DataFrame) -> np.ndarray:
    return (model.answer(inputs)["class"] == "vegetation_fire").to_numpy()


def countries_left_out(examples: Examples) -> None:
    country, origin = examples.rows["country"].astype(str), examples.rows["origin"].to_numpy()
    folds = {name: n % FOLDS for n, name in enumerate(country.value_counts().index)} | VIIRS_FOLDS
    results = []
    for fold in range(FOLDS):
        left_out = (country.map(folds) == fold).to_numpy()
        test = examples[left_out & np.isin(origin, ["MODIS", "VIIRS"])]
        # Sampled and laid rows carry their lender's country, so those near test rows go as well.
        near = np.isfinite(km_to(test.rows, examples.rows, 5))
        near &= np.isin(origin, ["sample", "laid on a flare"])
        model = fit_starter(examples[~left_out & ~near]).with_card(
            calibration=CARD.calibration, modis_calibration=CARD.modis_calibration
        )
        unwatched = test.thinned.assign(**dict.fromkeys(ARCHIVE_INPUTS, np.nan))
        said = {
            "model": says_fire(model, test.inputs),
            "little history, no archives in the atlas": says_fire(model, unwatched),
            "look-up": ~((test.inputs["flare_km"] < 1) | (test.inputs["volcano_km"] < 3)),
        }
        right = pd.DataFrame({name: fire == test.is_fire for name, fire in said.items()})
        results.append(right.join(test.rows[["origin", "country"]]).assign(fire=test.is_fire))
    table = pd.concat(results).astype({"country": str})
    for keys in (["origin", "fire"], ["origin", "country", "fire"]):
        groups = table.groupby(keys)
        print(groups[list(said)].mean().round(3).assign(rows=groups.size()).to_csv(), flush=True)


def land_cover(examples: Examples) -> None:
    """On the last year's sampled VIIRS rows, with little history and no lists."""
    is_late = (examples.rows["acquired_at"].dt.year == LAST_YEAR).to_numpy()
    test = examples[is_late & (examples.rows["origin"] == "sample").to_numpy()]
    inputs = test.thinned.assign(**dict.fromkeys(LIST_INPUTS, np.nan))
    without = [name for name in CARD.inputs if not name.startswith("mostly_")]
    for name, names in (("with land cover", CARD.inputs), ("without", without)):
        p_fire = fit_starter(examples[~is_late], names=names).p_fire(inputs)
        found = (p_fire[~test.is_fire] < np.quantile(p_fire[test.is_fire], 0.002)).mean()
        print(f"{name}: other recall {found:.4f} at a fire recall of .998", flush=True)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    archives = read_archives(data)
    world = World(atlas_to_learn_with(starter_atlas(archives)), read_lists(data / "lists"))
    made = starter_examples(archives, world)
    countries_left_out(made)
    land_cover(made)
