"""Rebuild the starter model and its atlas: python -m scripts.build_starter DATA_FOLDER"""

import logging
import sys
from pathlib import Path

from firesift.connectors.files.lists import read_lists
from firesift.dataset.world import STARTER_ATLAS
from firesift.features.world import World
from firesift.models.serving import STARTER_FOLDER
from scripts.starter.archives import read_archives
from scripts.starter.build import atlas_to_learn_with, build_starter, starter_atlas
from scripts.starter.examples import starter_examples


def main(data: Path) -> None:
    archives = read_archives(data)
    atlas = starter_atlas(archives)
    world = World(atlas_to_learn_with(atlas), read_lists(data / "lists"))
    model = build_starter(starter_examples(archives, world))
    STARTER_ATLAS.write_bytes(atlas.to_bytes())
    for name, content in model.files().items():
        (STARTER_FOLDER / name).write_bytes(content)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main(Path(sys.argv[1]))
