"""The two papers' networks. `docs/photos.md` lists what the papers leave open."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from firesift.models.card import Epoch
from firesift.models.networks.loop import Run, Samples, Schedule, Vote, fit, to_onnx
from firesift.models.photos.model import Pixels, as_batch

SIDES = {"cnn13": 512, "separable": 250}


class _Centred(nn.Module):
    def forward(self, image: Tensor) -> Tensor:
        return image - 0.5


def thirteen_layers() -> nn.Module:
    """With the input, the softmax and the class that is given, these make the paper's 13."""
    layers: list[nn.Module] = [_Centred()]
    for before, filters, pool in ((3, 7, 3), (7, 10, 2), (10, 10, 2)):
        layers += [nn.Conv2d(before, filters, 3), nn.MaxPool2d(pool), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(10 * 41 * 41, 2))


def _separable(before: int, filters: int) -> nn.Module:
    depthwise = nn.Conv2d(before, before, 3, padding=1, groups=before, bias=False)
    return nn.Sequential(depthwise, nn.Conv2d(before, filters, 1))


def _ordinary(before: int, filters: int) -> nn.Module:
    return nn.Conv2d(before, filters, 3, padding=1)


def separable_network(convolution: Callable[[int, int], nn.Module] = _separable) -> nn.Module:
    """Its maps are 83, 27, 9 and 4 pixels wide. Pooling before a ReLU gives the same for less."""
    layers: list[nn.Module] = []
    for first in (_ordinary(3, 16), convolution(16, 32), convolution(32, 32)):
        layers += [first, nn.MaxPool2d(3), nn.ReLU()]
    layers += [convolution(32, 64), nn.ReLU(), convolution(64, 64), nn.ReLU()]
    layers += [nn.BatchNorm2d(64), nn.MaxPool2d(2), nn.Flatten()]
    for before, width, dropout in ((64 * 4 * 4, 128, 0.3), (128, 128, 0.3), (128, 64, 0.2)):
        layers += [nn.Linear(before, width), nn.ReLU(), nn.BatchNorm1d(width), nn.Dropout(dropout)]
    network = nn.Sequential(*layers, nn.Linear(64, 2))
    # From PyTorch's own start the signal fades so far that batch normalisation can't track it.
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return network


# A patience as long as the training never stops it, and keeps the best epoch by validation.
_SEPARABLE = Schedule("adam", 1e-3, batch=32, epochs=150, patience=150)
_NETWORKS: dict[str, tuple[Callable[[], nn.Module], Schedule]] = {
    "cnn13": (thirteen_layers, Schedule("adam", 1e-3, batch=128, epochs=700, patience=700)),
    "separable": (separable_network, _SEPARABLE),
    "ordinary": (lambda: separable_network(_ordinary), _SEPARABLE),
}


@dataclass(frozen=True)
class Fitted:
    graph: bytes
    curve: list[Epoch]
    parameters: int
    seconds: float


def with_mirror_images(pixels: Pixels, classes: NDArray[np.int64], at: NDArray[np.intp]) -> Samples:
    """The photos at these positions, and then each of them flipped."""

    def load(chosen: NDArray[np.intp]) -> tuple[NDArray[np.float32]]:
        batch, flipped = pixels[at[chosen % len(at)]], chosen >= len(at)
        batch[flipped] = batch[flipped, :, ::-1]
        return (as_batch(batch),)

    return Samples(load, np.tile(classes[at], 2))


def fit_paper_network(name: str, samples: tuple[Samples, Samples], run: Run) -> Fitted:
    start = time.monotonic()
    network, curve = fit(name, *_NETWORKS[name], samples, run)
    graph = to_onnx(Vote([network]), {"image": samples[0].load(np.arange(1))[0]})
    count = sum(weights.numel() for weights in network.parameters())
    return Fitted(graph, curve, count, time.monotonic() - start)
