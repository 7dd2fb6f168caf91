"""A trained photo model: a card and ONNX graphs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from pydantic import Field

from firesift.models.card import Frozen
from firesift.models.serving import read_card, read_graphs, session

Pixels = NDArray[np.uint8]
DEFAULT_BACKBONE = "google/siglip-base-patch16-224"


class PhotoRecipe(Frozen):
    kind: Literal["backbone", "cnn13", "separable"] = "backbone"
    backbone: str | None = None
    epochs: int | None = None
    seed: int = 0


class PhotoCard(Frozen):
    id: str
    recipe: PhotoRecipe
    # Of the square, in pixels, that it reads.
    side: int
    photos: dict[str, int] = Field(default_factory=dict)
    figures: list[dict[str, str | int | float | None]] = Field(default_factory=list)


def as_batch(pixels: Pixels) -> NDArray[np.float32]:
    """From photos by row, column and colour, to what the networks take."""
    return np.multiply(pixels, 1 / 255, dtype=np.float32).transpose(0, 3, 1, 2)


def embed(backbone: onnxruntime.InferenceSession, pixels: Pixels) -> NDArray[np.float32]:
    """One photo at a time: in 8 bits, the others of a batch would bear on its result."""
    return np.asarray(backbone.run(None, {"image": as_batch(pixels[np.newaxis])})[0])


@dataclass(frozen=True)
class PhotoModel:
    card: PhotoCard
    graphs: Mapping[str, bytes]
    threads: int = 1

    @classmethod
    def load(cls, folder: Path, threads: int) -> "PhotoModel":
        return cls(read_card(folder, PhotoCard), read_graphs(folder), threads)

    def p_fire(self, pixels: Pixels) -> float:
        if backbone := self._sessions.get("backbone"):
            feed = {"embedding": embed(backbone, pixels)}
        else:
            feed = {"image": as_batch(pixels[np.newaxis])}
        return round(float(self._sessions["network"].run(None, feed)[0][0, 0]), 4)

    @cached_property
    def _sessions(self) -> dict[str, onnxruntime.InferenceSession]:
        return {name: session(graph, self.threads) for name, graph in self.graphs.items()}
