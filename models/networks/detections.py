"""Train the ensemble or the fusion network on labelled detections."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firesift.models.card import Card
from firesift.models.examples import Examples
from firesift.models.networks.ensemble import fit_ensemble
from firesift.models.networks.fusion import fit_fusion
from firesift.models.networks.loop import Run, Samples, to_onnx
from firesift.models.serving import Images, Model


def samples_of(card: Card, examples: Examples, images: Images | None) -> Samples:
    inputs, classes = examples.views()
    table = np.ascontiguousarray(inputs[card.inputs], np.float32)
    tiles = inputs["ndvi_tile"].to_numpy(object)

    def load(chosen: NDArray[np.intp]) -> tuple[NDArray[np.float32], ...]:
        if images:
            return table[chosen], images(tiles[chosen].tolist())
        return (table[chosen],)

    return Samples(load, card.recipe.outputs_of(classes))


def fit_network(
    card: Card,
    training: Examples,
    validation: Examples,
    folder: Path,
    threads: int,
    images: Images | None,
) -> Model:
    recipe = card.recipe
    samples = samples_of(card, training, images), samples_of(card, validation, images)
    table = training.inputs[card.inputs].to_numpy(np.float32)
    fit = fit_fusion if recipe.kind == "fusion" else fit_ensemble
    run = Run(folder, recipe.seed, threads, recipe.epochs)
    network, curves = fit(recipe, card.inputs, table, samples, run)
    example_inputs = samples[0].load(np.arange(2))  # only fusion has an image
    graph = to_onnx(network, dict(zip(("table", "image"), example_inputs, strict=False)))
    return Model(card.model_copy(update={"curves": curves}), {"network": graph}, threads, images)
