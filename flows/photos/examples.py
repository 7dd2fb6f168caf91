"""Labelled photos, read once and parted so that near twins stay on one side."""

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.connectors.photos.files import labelled_stills
from firesift.connectors.photos.stills import read_still
from firesift.core.errors import InputError
from firesift.core.photos import PHOTO_CLASSES
from firesift.features.photos import colour_histogram, perceptual_hashes, squared, twin_groups
from firesift.models.splits import FIT, TEST, UNUSED, VALIDATE, Parts

_log = logging.getLogger(__name__)
MAX_PHOTOS = 100_000
_FEWEST_OF_A_CLASS = 5


@dataclass(frozen=True)
class Labelled:
    """`pixels` lie in a temporary file, since they can outgrow memory."""

    paths: list[Path]
    pixels: NDArray[np.uint8]
    classes: NDArray[np.int64]
    histograms: NDArray[np.float64]
    groups: NDArray[np.intp]
    in_test_folder: NDArray[np.bool_]


def list_labelled(folder: Path, test: Path | None) -> list[tuple[Path, int, bool]]:
    """Each photo's path, its class, and whether it is in the test folder."""
    listed = [(path, code, False) for path, code in labelled_stills(folder).items()]
    listed += [(path, code, True) for path, code in labelled_stills(test).items()] if test else []
    if len(listed) > MAX_PHOTOS:
        raise InputError(f"{folder} holds over {MAX_PHOTOS:,} photos. Train on a sample.")
    return listed


def read_labelled(listed: list[tuple[Path, int, bool]], side: int) -> Labelled:
    with tempfile.TemporaryFile() as file:
        pixels = np.memmap(file, np.uint8, "w+", shape=(len(listed), side, side, 3))
    read: list[tuple[object, ...]] = []
    for done, (path, code, is_test) in enumerate(listed):
        _log.info("Reading photos", extra={"done": done, "total": len(listed)})
        try:
            image = read_still(path, side).image
        except InputError as error:
            _log.warning("skipped %s", error)
            continue
        pixels[len(read)] = square = squared(image, side)
        read.append((path, code, colour_histogram(square), perceptual_hashes(image), is_test))
    if not read:
        raise InputError("None of the photos can be read.")
    paths, classes, histograms, hashes, in_test = zip(*read, strict=True)
    groups = twin_groups(np.array(hashes, np.uint64))
    return Labelled(
        list(paths), pixels, np.array(classes), np.array(histograms), groups, np.array(in_test)
    )


def split_photos(photos: Labelled, test: float, validate: float, seed: int) -> Parts:
    """Shares of each class. A test folder takes the place of `test`, and its twins go unused."""
    random, parts = np.random.default_rng(seed), np.full(len(photos.classes), FIT)
    parts[np.isin(photos.groups, photos.groups[photos.in_test_folder])] = UNUSED
    parts[photos.in_test_folder] = TEST
    test *= not photos.in_test_folder.any()
    free = pd.Series(photos.classes, photos.groups)[parts == FIT].groupby(level=0).first()
    for code, name in enumerate(PHOTO_CLASSES):
        groups = random.permutation(free.index[free == code])
        if len(groups) < _FEWEST_OF_A_CLASS:
            raise InputError(
                f"{name}/ has {len(groups)} photos that can be read and are no near twins of "
                f"others, and it takes {_FEWEST_OF_A_CLASS}."
            )
        cuts = np.ceil(np.array([test, validate]) * len(groups)).astype(int).cumsum()
        for part, chosen in zip((TEST, VALIDATE), np.split(groups, cuts), strict=False):
            parts[np.isin(photos.groups, chosen)] = part
    return parts
