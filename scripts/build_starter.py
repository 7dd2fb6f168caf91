"""Rebuild the starter model: python scripts/build_starter.py FILE..."""

import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path

from firesift.core.schema import without_copies
from firesift.flows.ingest import read_files
from firesift.flows.train import labelled_examples
from firesift.models.card import Recipe
from firesift.models.serving import STARTER_FOLDER, Model
from firesift.models.training import train_model


def build(paths: Sequence[Path], threads: int = 1) -> Model:
    files = read_files(sorted(paths))
    examples = labelled_examples(without_copies(files.rows), files.coverage, Recipe())
    model = train_model(examples, Recipe(), threads=threads)
    name = f"starter-{hashlib.sha256(model.graphs['fire']).hexdigest()[:8]}"
    return model.with_card(id=name)


if __name__ == "__main__":
    for name, content in build([Path(word) for word in sys.argv[1:]]).files().items():
        (STARTER_FOLDER / name).write_bytes(content)
