"""A trained photo model: a card and ONNX graphs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from firesift.models.card import Frozen
from firesift.models.serving import read_card, read_graphs, session

Pixels = NDArray[np.uint8]
_SURE = 0.97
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
    # A backbone looks at this size first, and at the full one only if that leaves it unsure.
    glance_side: int | None = None
    photos: dict[str, int] = Field(default_factory=dict)
    figures: list[dict[str, str | int | float | None]] = Field(default_factory=list)


def as_batch(pixels: Pixels) -> NDArray[np.float32]:
    """From photos by row, column and colour, to what the networks take."""
    return np.multiply(pixels, 1 / 255, dtype=np.float32).transpose(0, 3, 1, 2)


def embed(backbone: onnxruntime.InferenceSession, pixels: Pixels, side: int) -> NDArray[np.float32]:
    """One photo at a time: in 8 bits, the others of a batch would bear on its result."""
    pixels = np.asarray(Image.fromarray(pixels).resize((side, side)))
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
        if not self.card.glance_side:
            return self._answer({"image": as_batch(pixels[np.newaxis])})
        for side in (self.card.glance_side, self.card.side):
            p_fire = self._answer(
                {"embedding": embed(self._sessions[f"backbone-{side}"], pixels, side)}
            )
            if max(p_fire, 1 - p_fire) >= _SURE:
                break
        return p_fire

    def _answer(self, feed: dict[str, NDArray[np.float32]]) -> float:
        return round(float(self._sessions["network"].run(None, feed)[0][0, 0]), 4)

    @cached_property
    def _sessions(self) -> dict[str, onnxruntime.InferenceSession]:
        return {name: session(graph, self.threads) for name, graph in self.graphs.items()}
