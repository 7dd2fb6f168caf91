"""The paper's ensemble on real rows: learn from a sample of 2020 and 2021, and score 2022."""

import sys
import tempfile
from pathlib import Path

from timing import real_data

from firesift.features import labels
from firesift.features.inputs import model_inputs
from firesift.flows.context.sources import context_inputs
from firesift.flows.detections.ingest import read_files
from firesift.flows.train import labelled_examples
from firesift.models.card import Recipe
from firesift.models.examples import Examples
from firesift.models.figures import measure
from firesift.models.training import train_model

if __name__ == "__main__":
    folder = real_data() / "firms" / "labelled"
    files = read_files(
        sorted(p for name in ("*Chile*", "SouthKorea*", "UK*") for p in folder.glob(name))
    )
    recipe = Recipe(kind="ensemble", preset="paper", max_rows=int(sys.argv[1]))
    later = files.rows["acquired_at"] >= "2022"
    with tempfile.TemporaryDirectory() as checkpoints:
        model = train_model(
            labelled_examples(files.rows[~later], files.coverage, recipe), recipe, Path(checkpoints)
        )
    rows = files.rows[later & files.rows["type"].notna()]
    inputs = model_inputs(rows, files.rows, files.coverage, context_inputs())
    forward = measure(
        model,
        Examples(
            rows, inputs, None, rows["type"].to_numpy(int), labels.disputed(rows), context_inputs()
        ),
    )
    print("Inputs:", model.card.inputs)
    for name, figures in (("Random split", model.card.figures), ("2022", forward)):
        print(name, {who: figures[who] for who in ("model", "everything is a fire")})
