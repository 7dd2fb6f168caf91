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

PhotoArray = NDArray[np.uint8]
# A probability of either class from which the small image settles a photo.
_CONFIDENT = 0.97
DEFAULT_BACKBONE = "google/siglip-base-patch16-224"


class PhotoRecipe(Frozen):
    kind: Literal["backbone", "cnn13", "separable"] = "backbone"
    backbone: str | None = None
    epochs: int | None = None
    seed: int = 0


class PhotoCard(Frozen):
    id: str
    recipe: PhotoRecipe
    # The side, in pixels, of the square image that the model reads.
    side: int
    # A backbone looks at this size first, and at the full one only if that leaves it unsure.
    glance_side: int | None = None
    photos: dict[str, int] = Field(default_factory=dict)
    figures: list[dict[str, str | int | float | None]] = Field(default_factory=list)

    @property
    def accuracy(self) -> str | float | None:
        """The model's accuracy on its first set of test photos."""
        for row in self.figures:
            if row["model"] == self.recipe.kind:
                return row.get("accuracy")
        return None


def graph_name(side: int) -> str:
    """The name of the backbone's graph that reads squares of this side."""
    return f"backbone-{side}"


def as_batch(pixels: PhotoArray) -> NDArray[np.float32]:
    """Turn 8-bit photos with channels last into floats from 0 to 1 with channels first."""
    return np.multiply(pixels, 1 / 255, dtype=np.float32).transpose(0, 3, 1, 2)


def embed(
    backbone: onnxruntime.InferenceSession, pixels: PhotoArray, side: int
) -> NDArray[np.float32]:
    """Embed one photo. In an 8-bit graph, the other photos of a batch would change its result."""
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

    def p_fire(self, pixels: PhotoArray) -> float:
        if not self.card.glance_side:
            return self._predict({"image": as_batch(pixels[np.newaxis])})
        for side in (self.card.glance_side, self.card.side):
            embedding = embed(self._sessions[graph_name(side)], pixels, side)
            p_fire = self._predict({"embedding": embedding})
            if max(p_fire, 1 - p_fire) >= _CONFIDENT:
                break
        return p_fire

    def _predict(self, feed: dict[str, NDArray[np.float32]]) -> float:
        return round(float(self._sessions["network"].run(None, feed)[0][0, 0]), 4)

    @cached_property
    def _sessions(self) -> dict[str, onnxruntime.InferenceSession]:
        return {name: session(graph, self.threads) for name, graph in self.graphs.items()}
