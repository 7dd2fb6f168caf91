"""The Greek paper's ensemble on Greek rows, beside firesift's own models.

    python -m benchmarks.paper FOLDER [PROCESSES]

It backfills real station weather and terrain through the stand-in, exports the dataset into FOLDER,
and trains from that. The paper's searches take hours without a GPU. A stopped run resumes.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from firesift.core.coverage import ALL_DAYS, END_OF_TIME, DayRange
from firesift.dataset.frozen import frozen_labels
from firesift.dataset.labelled import Labelled
from firesift.models.card import Calibration, Recipe
from firesift.models.comparison import differences
from firesift.models.examples import Examples
from firesift.models.figures import baselines, places, predicted_classes
from firesift.models.input_choice import PAPER_INPUTS, chosen_inputs
from firesift.models.networks import detections, ensemble, loop
from firesift.models.serving import Model, starter
from firesift.models.splits import FIT, TEST, VALIDATE
from firesift.models.training import train_model
from firesift.models.trees import fit_trees
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

PAPER = Recipe(kind="ensemble", preset="paper")
OURS = {"Default ensemble": Recipe(kind="ensemble"), "Trees": Recipe()}
YEARS = {
    "learnt": DayRange(ALL_DAYS.first, date(2021, 12, 31)),
    "forward": DayRange(date(2022, 1, 1), ALL_DAYS.last),
}
UNCALIBRATED = {"calibration": Calibration(), "modis_calibration": None}
SPLITS = ("random", "places")
SOURCES = {
    "weather": ("weather",),
    "terrain": ("terrain",),
    "both": ("weather", "terrain"),
}


@cache
def labelled(folder: Path, years: str) -> Labelled:
    selection = Selection(Workspace(folder / "unused"), None, YEARS[years], END_OF_TIME)
    return frozen_labels(folder / "greece.parquet", selection)


@cache
def examples(folder: Path, split: str, is_paper: bool) -> Examples:
    """The parts depend only on the seed, so all recipes have the same ones."""
    return labelled(folder, "learnt").to_learn(PAPER if is_paper else Recipe(), split)


def member(folder: Path, split: str, name: str) -> Model:
    """One of the paper's four networks. The votes then find its search finished."""
    rows = examples(folder, split, True)
    card = starter(1).card.model_copy(
        update={"recipe": PAPER, "inputs": list(PAPER_INPUTS), **UNCALIBRATED}
    )
    early, later = rows[rows.part == FIT], rows[rows.part == VALIDATE]
    table = early.inputs[card.inputs].to_numpy(np.float32)
    samples = detections.samples_of(card, early, None), detections.samples_of(card, later, None)
    run = loop.Run(folder / split / "paper" / "early")
    network, _ = ensemble.fit_member(name, PAPER, card.inputs, table, samples, run)
    return Model(card, {"network": loop.to_onnx(loop.Vote([network]), {"table": table[:2]})})


def fitted(folder: Path, split: str, recipe: Recipe) -> Model:
    is_paper = recipe.preset == "paper"
    name = "paper" if is_paper else "-".join([recipe.kind, *recipe.without])
    return train_model(examples(folder, split, is_paper), recipe, folder / split / name)


def on_the_papers_inputs(folder: Path, split: str, without: tuple[str, ...]) -> Model:
    """Trees, as a quick stand-in for the paper's networks, with its labels and its inputs."""
    rows = examples(folder, split, True)
    names = chosen_inputs(PAPER.model_copy(update={"without": without}), rows.context_inputs)
    card = starter(1).card.model_copy(update={"inputs": names, **UNCALIBRATED})
    return Model(card, fit_trees(rows[rows.part == FIT], names, seed=0, threads=1))


def tests(folder: Path) -> dict[str, tuple[str, Examples]]:
    """By name, the split whose models are tested, and the rows."""
    random, by_place = (examples(folder, split, False) for split in SPLITS)
    later = labelled(folder, "forward")
    return {
        "Random, validation": ("random", random[random.part == VALIDATE]),
        "Random, test": ("random", random[random.part == TEST]),
        "2022": ("random", later.examples(later.rows, Recipe())),
        "Unseen places": ("places", by_place[by_place.part == TEST]),
    }


def says_no_fire(model: Model, test: Examples, alone: bool = False) -> np.ndarray:
    if alone:
        return (model.p_fire(test.inputs) < 0.5).astype(int)
    return (predicted_classes(model, test.inputs) != 0).astype(int)


def figures(test: Examples, said: np.ndarray) -> dict[str, float]:
    truth, found = (test.rows["type"] != 0).to_numpy(int), {}
    for labels, chosen in {"all": np.ones(len(test), bool), "undisputed": ~test.disputed}.items():
        precision, recall, f1, _ = precision_recall_fscore_support(
            truth[chosen], said[chosen], labels=[0, 1], zero_division=0
        )
        found |= {
            f"{labels} accuracy": np.mean(truth[chosen] == said[chosen]),
            f"{labels} fire recall": recall[0],
            f"{labels} no-fire precision": precision[1],
            f"{labels} no-fire recall": recall[1],
            f"{labels} no-fire F1": f1[1],
        }
    return found


def what_sources_add(models: dict, all_tests: dict) -> pd.DataFrame:
    """Accuracy with all inputs, less that of a model trained without a source. No rule applies."""
    rows = []
    for test_name, (split, test) in all_tests.items():
        for family in ("Trees on the paper's inputs", *OURS):
            chosen = test if family not in OURS else test[~test.disputed]
            truth = (chosen.rows["type"] != 0).to_numpy(int)
            whole = says_no_fire(models[split, family], chosen, alone=True)
            for source in SOURCES:
                without = says_no_fire(models[split, f"{family} without {source}"], chosen, True)
                found = differences(truth, whole, without, places(chosen.rows))["accuracy"]
                gain = [found.first - found.second, *found.interval]
                rows.append([test_name, family, source, *(100 * np.array(gain))])
    return pd.DataFrame(rows, columns=["test", "model", "source", "points", "low", "high"])


def train_all(folder: Path, processes: int) -> dict[tuple[str, str], Model]:
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        jobs = {
            (split, name): pool.submit(member, folder, split, name)
            for split in SPLITS
            for name in ensemble.MEMBERS
        }
        for split in SPLITS:
            for label, without in {"": (), **SOURCES}.items():
                suffix = f" without {label}" if label else ""
                key = split, f"Trees on the paper's inputs{suffix}"
                jobs[key] = pool.submit(on_the_papers_inputs, folder, split, without)
                for name, recipe in OURS.items():
                    recipe = recipe.model_copy(update={"without": without})
                    jobs[split, name + suffix] = pool.submit(fitted, folder, split, recipe)
        models = {key: job.result() for key, job in jobs.items()}
    for split in SPLITS:
        for voting in ("average", "majority"):
            recipe = PAPER.model_copy(update={"voting": voting})
            models[split, f"{voting} vote"] = fitted(folder, split, recipe)
    return models


def main(folder: Path, processes: int) -> None:
    if not (folder / "greece.parquet").exists():
        from benchmarks.greek_dataset import export_greece

        export_greece(folder / "greece.parquet")
    models, all_tests, rows = train_all(folder, processes), tests(folder), []
    for test_name, (split, test) in all_tests.items():
        said = {name: (each != 0).astype(int) for name, each in baselines(test.inputs).items()}
        for (own_split, name), model in models.items():
            if own_split == split and " without " not in name:
                said[name] = says_no_fire(model, test, alone=name not in OURS and "Trees" in name)
                if name in OURS:
                    alone = model.by_rules(test.inputs).classes.codes != 0
                    said[f"{name}, without the starter"] = alone.astype(int)
        said["Starter"] = says_no_fire(starter(1), test)
        print(f"{test_name}: {len(test):,} rows, {(~test.disputed).sum():,} undisputed")
        rows += [{"test": test_name, "model": name} | figures(test, said[name]) for name in said]
    tables = {"figures": pd.DataFrame(rows), "sources": what_sources_add(models, all_tests)}
    for name, table in tables.items():
        table.round(4).to_csv(folder / f"{name}.csv", index=False)
        print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1)
