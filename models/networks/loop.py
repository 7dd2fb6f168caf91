"""The training loop of every network: seeded, resumable, and on a GPU where there is one."""

import copy
import io
import logging
import math
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pytorch_lightning as lightning
import torch
from numpy.typing import NDArray
from pytorch_lightning.callbacks import ModelCheckpoint
from torch import Tensor, nn
from torch.optim import lr_scheduler

from firesift.models.card import Epoch

_log = logging.getLogger(__name__)
for _name in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_name).setLevel(logging.ERROR)


@dataclass(frozen=True)
class Schedule:
    """How a network is optimised.

    The learning rate starts at `rate`. It falls along a cosine, or else by the factor `decay`
    every `decay_epochs`.
    """

    optimiser: Literal["sgd", "adam", "adamw", "rmsprop"]
    rate: float
    batch: int
    epochs: int
    # Epochs without a better validation loss before it stops, and goes back to the best one.
    patience: int | None = None
    weight_decay: float = 0
    cosine: bool = False
    decay: float = 1
    decay_epochs: int = 1

    def build(self, network: nn.Module) -> tuple[torch.optim.Optimizer, lr_scheduler.LRScheduler]:
        kinds: dict[str, Callable[..., torch.optim.Optimizer]] = {
            "sgd": partial(torch.optim.SGD, momentum=0.9),
            "adam": partial(torch.optim.Adam, fused=True),
            "adamw": partial(torch.optim.AdamW, fused=True),
            "rmsprop": torch.optim.RMSprop,
        }
        optimiser = kinds[self.optimiser](
            network.parameters(), self.rate, weight_decay=self.weight_decay
        )
        if self.cosine:
            return optimiser, lr_scheduler.CosineAnnealingLR(optimiser, self.epochs)
        return optimiser, lr_scheduler.StepLR(optimiser, self.decay_epochs, self.decay)


@dataclass(frozen=True)
class Samples:
    """Labelled rows. `load` reads the inputs at some positions, so they can stream from disk."""

    load: Callable[[NDArray[np.intp]], tuple[NDArray[np.float32], ...]]
    targets: NDArray[np.int64]

    def batches(
        self, size: int, shuffle: np.random.Generator | None = None
    ) -> Iterator[list[Tensor]]:
        """Yield each batch as the network's inputs, followed by the targets."""
        count = len(self.targets)
        order = shuffle.permutation(count) if shuffle else np.arange(count)
        # Evenly split, since batch normalisation can't learn from a last batch of one.
        for chosen in np.array_split(order, math.ceil(count / size)):
            arrays = [*self.load(chosen), self.targets[chosen]]
            yield [torch.from_numpy(array) for array in arrays]


@dataclass(frozen=True)
class Run:
    """What all the networks of one training share. Checkpoints go in `folder`."""

    folder: Path
    seed: int = 0
    threads: int = 1
    most_epochs: int | None = None


class TrainedNetwork(NamedTuple):
    network: nn.Module
    curve: list[Epoch]


def least_validation_loss(trained: TrainedNetwork) -> float:
    return min(epoch.validation_loss for epoch in trained.curve)


class _EpochMeans:
    """The mean loss and accuracy over an epoch's rows, summed on the network's device."""

    def __init__(self, device: torch.device) -> None:
        self._loss = torch.zeros((), device=device)
        self._accuracy = torch.zeros((), device=device)
        self._rows = 0

    def add(self, loss: Tensor, accuracy: Tensor, rows: int) -> None:
        self._loss += rows * loss.detach()
        self._accuracy += rows * accuracy
        self._rows += rows

    @property
    def loss(self) -> float:
        return float(self._loss / self._rows)

    @property
    def accuracy(self) -> float:
        return float(self._accuracy / self._rows)


class _Classifier(lightning.LightningModule):
    """Trains a network by cross-entropy, and keeps its learning curve and its best weights.

    A network that gives one logit is binary. One with a `penalty` method adds it to its loss.
    """

    def __init__(self, network: nn.Module, schedule: Schedule, name: str, seed: int) -> None:
        super().__init__()
        self.network, self._schedule, self._name, self._seed = network, schedule, name, seed
        self.curve: list[Epoch] = []
        self.best = copy.deepcopy(network.state_dict())

    @property
    def is_done(self) -> bool:
        if len(self.curve) >= self._schedule.epochs:
            return True
        patience = self._schedule.patience
        if not self.curve or not patience:
            return False
        return _epochs_since_best(self.curve) >= patience

    def configure_optimizers(self) -> Any:
        optimiser, scheduler = self._schedule.build(self.network)
        return {"optimizer": optimiser, "lr_scheduler": scheduler}

    def on_train_epoch_start(self) -> None:
        # Seeded by epoch, so that a resumed training ends as an unbroken one would.
        torch.manual_seed(self._seed * 1000 + len(self.curve))
        self._training_means = _EpochMeans(self.device)
        self._validation_means = _EpochMeans(self.device)

    def training_step(self, batch: list[Tensor]) -> Tensor:
        return self._loss(batch, self._training_means)

    def validation_step(self, batch: list[Tensor]) -> Tensor:
        return self._loss(batch, self._validation_means)

    def _loss(self, batch: list[Tensor], means: _EpochMeans) -> Tensor:
        *inputs, targets = batch
        logits = class_logits(self.network(*inputs))
        loss: Tensor = nn.functional.cross_entropy(logits, targets)
        accuracy = (logits.argmax(1) == targets).float().mean()
        means.add(loss, accuracy, len(targets))
        penalty = getattr(self.network, "penalty", None)
        if penalty is not None:
            loss = loss + penalty()
        return loss

    def on_train_epoch_end(self) -> None:
        epoch = Epoch(
            loss=self._training_means.loss,
            accuracy=self._training_means.accuracy,
            validation_loss=self._validation_means.loss,
            validation_accuracy=self._validation_means.accuracy,
        )
        self.curve.append(epoch)
        if _epochs_since_best(self.curve) == 0 or self._schedule.patience is None:
            self.best = copy.deepcopy(self.network.state_dict())
        self.trainer.should_stop = self.is_done
        progress = {"done": len(self.curve), "total": self.trainer.max_epochs}
        _log.info("%s: validation loss %.4f", self._name, epoch.validation_loss, extra=progress)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(best=self.best, curve=[epoch.model_dump() for epoch in self.curve])

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.best = checkpoint["best"]
        self.curve = [Epoch(**epoch) for epoch in checkpoint["curve"]]


def _epochs_since_best(curve: list[Epoch]) -> int:
    return len(curve) - 1 - int(np.argmin([epoch.validation_loss for epoch in curve]))


def class_logits(outputs: Tensor) -> Tensor:
    """A logit for each class. A lone output is that of fire, whose softmax is then its sigmoid."""
    if outputs.shape[1] == 1:
        return torch.cat([outputs, torch.zeros_like(outputs)], 1)
    return outputs


class _Shuffled:
    """Batches for Lightning, in an order that depends only on the seed and the epoch."""

    def __init__(self, samples: Samples, size: int, seed: int, module: _Classifier) -> None:
        self._samples, self._size, self._seed, self._module = samples, size, seed, module

    def __len__(self) -> int:
        return math.ceil(len(self._samples.targets) / self._size)

    def __iter__(self) -> Iterator[list[Tensor]]:
        random = np.random.default_rng([self._seed, len(self._module.curve)])
        yield from self._samples.batches(self._size, random)


def seed_of(name: str, run: Run) -> int:
    return (run.seed + zlib.crc32(name.encode())) % 2**31


def fit(
    name: str,
    build: Callable[[], nn.Module],
    schedule: Schedule,
    samples: tuple[Samples, Samples],
    run: Run,
) -> TrainedNetwork:
    """Train a network, or resume from its checkpoint. `samples` are training, then validation."""
    seed = seed_of(name, run)
    torch.set_num_threads(run.threads)
    torch.manual_seed(seed)
    if run.most_epochs:
        schedule = replace(schedule, epochs=min(schedule.epochs, run.most_epochs))
    module = _Classifier(build(), schedule, name, seed)
    checkpoint = run.folder / f"{name}.ckpt"
    if checkpoint.exists():
        module.on_load_checkpoint(torch.load(checkpoint, "cpu", weights_only=True))
    if not module.is_done:
        trainer = lightning.Trainer(
            max_epochs=schedule.epochs,
            accelerator="cuda" if torch.cuda.is_available() else "cpu",
            devices=1,
            callbacks=[
                ModelCheckpoint(
                    run.folder, name, save_on_train_epoch_end=True, enable_version_counter=False
                )
            ],
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
        with warnings.catch_warnings(action="ignore"):  # advice for those who write the loop
            training, validation = (
                _Shuffled(part, schedule.batch, seed, module) for part in samples
            )
            trainer.fit(
                module,
                training,
                validation,
                ckpt_path=checkpoint if module.curve else None,
                weights_only=True,
            )
    module.network.load_state_dict(module.best)
    return TrainedNetwork(module.network.cpu().eval(), module.curve)


class Vote(nn.Module):
    """The mean of the members' probabilities, or for a majority of three their median."""

    def __init__(self, members: list[nn.Module], majority: bool = False) -> None:
        super().__init__()
        self.members, self._majority = nn.ModuleList(members), majority

    def forward(self, *inputs: Tensor) -> Tensor:
        each = torch.stack([class_logits(member(*inputs)).softmax(1) for member in self.members])
        if self._majority:  # the median of three, in operations that ONNX has
            return each.sum(0) - each.amax(0) - each.amin(0)
        return each.mean(0)


def to_onnx(
    network: nn.Module, example: dict[str, NDArray[np.float32]], output: str = "probabilities"
) -> bytes:
    """Export a network as an ONNX graph that takes batches of any size."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(torch.from_numpy(values) for values in example.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=[output],
            dynamic_axes={name: {0: "rows"} for name in [*example, output]},
            dynamo=False,
        )
    return graph.getvalue()
