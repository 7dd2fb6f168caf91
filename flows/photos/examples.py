"""Labelled photos, read once and split so that near twins stay on one side."""

import logging
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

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


class ListedPhoto(NamedTuple):
    path: Path
    class_code: int
    in_test_folder: bool


@dataclass(frozen=True)
class Shares:
    """The shares of each class to test on and to validate on. The rest is for training."""

    test: float
    validate: float


@dataclass(frozen=True)
class Labelled:
    """Decoded photos and their labels. Near twins share a number in `groups`.

    `pixels` lie in a temporary file, since they can outgrow memory.
    """

    paths: list[Path]
    pixels: NDArray[np.uint8]
    classes: NDArray[np.int64]
    histograms: NDArray[np.float64]
    groups: NDArray[np.intp]
    in_test_folder: NDArray[np.bool_]


def list_labelled(folder: Path, test: Path | None) -> list[ListedPhoto]:
    """List the photos of a training folder, and of a test folder if there is one."""
    listed = [ListedPhoto(path, code, False) for path, code in labelled_stills(folder).items()]
    if test:
        listed += [ListedPhoto(path, code, True) for path, code in labelled_stills(test).items()]
    if len(listed) > MAX_PHOTOS:
        raise InputError(f"{folder} holds over {MAX_PHOTOS:,} photos. Train on a sample.")
    return listed


def read_labelled(listed: list[ListedPhoto], side: int) -> Labelled:
    """Decode each photo to a square of `side` pixels. Skip a broken one with a warning."""
    with tempfile.TemporaryFile() as file:
        pixels = np.memmap(file, np.uint8, "w+", shape=(len(listed), side, side, 3))
    read: list[ListedPhoto] = []
    histograms, hashes = [], []
    for done, photo in enumerate(listed):
        _log.info("Reading photos", extra={"done": done, "total": len(listed)})
        try:
            image = read_still(photo.path, side).image
        except InputError as error:
            _log.warning("skipped %s", error)
            continue
        square = squared(image, side)
        pixels[len(read)] = square
        histograms.append(colour_histogram(square))
        hashes.append(perceptual_hashes(image))
        read.append(photo)
    if not read:
        raise InputError("None of the photos can be read.")
    return Labelled(
        paths=[photo.path for photo in read],
        pixels=pixels,
        classes=np.array([photo.class_code for photo in read]),
        histograms=np.array(histograms),
        groups=twin_groups(np.array(hashes, np.uint64)),
        in_test_folder=np.array([photo.in_test_folder for photo in read]),
    )


def split_photos(photos: Labelled, shares: Shares, seed: int) -> Parts:
    """Give each photo its part of the split, class by class, keeping near twins together.

    A test folder takes the place of the test share, and its photos' twins go unused.
    """
    random = np.random.default_rng(seed)
    parts = np.full(len(photos.classes), FIT)
    parts[np.isin(photos.groups, photos.groups[photos.in_test_folder])] = UNUSED
    parts[photos.in_test_folder] = TEST
    test_share = 0 if photos.in_test_folder.any() else shares.test
    unassigned = pd.Series(photos.classes, photos.groups)[parts == FIT]
    class_of_group = unassigned.groupby(level=0).first()
    for code, name in enumerate(PHOTO_CLASSES):
        groups = random.permutation(class_of_group.index[class_of_group == code])
        if len(groups) < _FEWEST_OF_A_CLASS:
            raise InputError(
                f"{name}/ has {len(groups)} photos that can be read and are no near twins of "
                f"others, and it takes {_FEWEST_OF_A_CLASS}."
            )
        test_end = math.ceil(test_share * len(groups))
        validation_end = test_end + math.ceil(shares.validate * len(groups))
        parts[np.isin(photos.groups, groups[:test_end])] = TEST
        parts[np.isin(photos.groups, groups[test_end:validation_end])] = VALIDATE
    return parts
