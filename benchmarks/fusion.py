"""Fusion's two presets on a planted signal, and the default's memory on 100,000 tiles."""

import os
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from timing import real_data

sys.path.insert(0, str(Path(__file__).parents[1]))

from firesift.flows.modelling.assembly import labelled
from firesift.flows.train import fit
from firesift.models.card import Recipe
from firesift.models.splits import FIT
from firesift.storage.workspace import Workspace
from tests.planted import plant
from tests.support import everything

TILES, MANY_TILES = 900, 100_000


def compare(workspace: Workspace) -> None:
    """Train both presets on the forward split, whose test tiles come from other ground."""
    data, rates = labelled(everything(workspace)), []
    for recipe in (Recipe(kind="fusion"), Recipe(kind="fusion", preset="paper", epochs=6)):
        examples, start = data.to_learn(recipe, "forward"), time.perf_counter()
        card = fit(workspace, data, examples, recipe).card
        samples = len(examples[examples.part == FIT].views()[1]) * len(card.curves["fusion"])
        rates.append(samples / (time.perf_counter() - start))
        accuracy = card.figures["model"]["all labels"].accuracy
        print(
            f"{recipe.preset}: accuracy {accuracy:.3f}, {rates[-1]:.0f} samples a second",
            flush=True,
        )
    print(f"The default trains {rates[0] / rates[1]:.0f} times as many samples a second")


def many_tiles(workspace: Workspace) -> None:
    """Peak memory of one epoch. Hard links give each row its own file, and save 8 GB of disk."""
    recipe = Recipe(kind="fusion", epochs=1)
    data = labelled(everything(workspace))
    few = data.to_learn(recipe)
    chosen = np.sort(np.arange(MANY_TILES) % len(few))
    names = [f"tiles/planted/link{n}.tif" for n in range(MANY_TILES)]
    for source, name in zip(few.inputs["ndvi_tile"].iloc[chosen], names, strict=True):
        os.link(workspace.root / source, workspace.root / name)
    tables = (t.iloc[chosen].reset_index(drop=True) for t in (few.rows, few.inputs, few.thinned))
    rows, inputs, thinned = (table.assign(ndvi_tile=pd.Series(names)) for table in tables)
    many = replace(
        few,
        rows=rows,
        inputs=inputs,
        thinned=thinned,
        classes=few.classes[chosen],
        disputed=few.disputed[chosen],
    )
    fit(workspace, data, many, recipe)
    print(
        f"{MANY_TILES:,} tiles: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        plant(Workspace(folder), real_data(), TILES)
        if "memory" in sys.argv:
            many_tiles(Workspace(folder))
        else:
            compare(Workspace(folder))
