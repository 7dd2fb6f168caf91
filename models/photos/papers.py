"""The two papers' networks. `docs/photos.md` lists what the papers leave open."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from firesift.models.card import Epoch
from firesift.models.networks.loop import Run, Samples, Schedule, Vote, fit, to_onnx
from firesift.models.photos.model import PhotoArray, as_batch

SIDES = {"cnn13": 512, "separable": 250}


class _Centred(nn.Module):
    def forward(self, image: Tensor) -> Tensor:
        return image - 0.5


def thirteen_layers() -> nn.Module:
    """The CNN of `cnn13`. Its paper counts the input, softmax and output among the 13 layers."""
    layers: list[nn.Module] = [_Centred()]
    layers += [nn.Conv2d(3, 7, kernel_size=3), nn.MaxPool2d(3), nn.ReLU()]
    layers += [nn.Conv2d(7, 10, kernel_size=3), nn.MaxPool2d(2), nn.ReLU()]
    layers += [nn.Conv2d(10, 10, kernel_size=3), nn.MaxPool2d(2), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(10 * 41 * 41, 2))


def _separable(channels: int, filters: int) -> nn.Module:
    depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
    return nn.Sequential(depthwise, nn.Conv2d(channels, filters, 1))


def _ordinary(channels: int, filters: int) -> nn.Module:
    return nn.Conv2d(channels, filters, 3, padding=1)


def _dense(inputs: int, width: int, dropout: float) -> list[nn.Module]:
    return [nn.Linear(inputs, width), nn.ReLU(), nn.BatchNorm1d(width), nn.Dropout(dropout)]


def separable_network(convolution: Callable[[int, int], nn.Module] = _separable) -> nn.Module:
    """The network of separable convolutions, whose pooled maps are 83, 27, 9 and 4 pixels wide.

    It pools before each ReLU, which gives the same result as pooling after it, for less work.
    """
    layers: list[nn.Module] = []
    for first in (_ordinary(3, 16), convolution(16, 32), convolution(32, 32)):
        layers += [first, nn.MaxPool2d(3), nn.ReLU()]
    layers += [convolution(32, 64), nn.ReLU(), convolution(64, 64), nn.ReLU()]
    layers += [nn.BatchNorm2d(64), nn.MaxPool2d(2), nn.Flatten()]
    layers += _dense(64 * 4 * 4, 128, dropout=0.3)
    layers += _dense(128, 128, dropout=0.3)
    layers += _dense(128, 64, dropout=0.2)
    network = nn.Sequential(*layers, nn.Linear(64, 2))
    # With PyTorch's default weights, the signal fades too far for batch normalisation to track.
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return network


# A patience as long as the training never stops it, and keeps the best epoch by validation.
_SEPARABLE = Schedule("adam", rate=1e-3, batch=32, epochs=150, patience=150)
_NETWORKS: dict[str, tuple[Callable[[], nn.Module], Schedule]] = {
    "cnn13": (thirteen_layers, Schedule("adam", rate=1e-3, batch=128, epochs=700, patience=700)),
    "separable": (separable_network, _SEPARABLE),
    "ordinary": (lambda: separable_network(_ordinary), _SEPARABLE),
}


@dataclass(frozen=True)
class FittedNetwork:
    graph: bytes
    curve: list[Epoch]
    parameters: int
    seconds: float


def with_mirror_images(
    pixels: PhotoArray, classes: NDArray[np.int64], positions: NDArray[np.intp]
) -> Samples:
    """The photos at these positions, and then each of them flipped."""

    def load(chosen: NDArray[np.intp]) -> tuple[NDArray[np.float32]]:
        batch = pixels[positions[chosen % len(positions)]]
        flipped = chosen >= len(positions)
        batch[flipped] = batch[flipped, :, ::-1]
        return (as_batch(batch),)

    return Samples(load, np.tile(classes[positions], 2))


def fit_paper_network(name: str, samples: tuple[Samples, Samples], run: Run) -> FittedNetwork:
    start = time.monotonic()
    build, schedule = _NETWORKS[name]
    network, curve = fit(name, build, schedule, samples, run)
    graph = to_onnx(Vote([network]), {"image": samples[0].load(np.arange(1))[0]})
    count = sum(weights.numel() for weights in network.parameters())
    return FittedNetwork(graph, curve, count, time.monotonic() - start)
