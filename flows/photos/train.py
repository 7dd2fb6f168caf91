"""Train a photo model, measure it as it is served, and register it."""

import hashlib
import logging
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firesift.connectors.photos import hub
from firesift.flows.offline import backbone_location
from firesift.flows.photos.examples import (
    Labelled,
    Shares,
    list_labelled,
    read_labelled,
    split_photos,
)
from firesift.flows.photos.starter import Announce
from firesift.models.networks.loop import Run
from firesift.models.photos import papers
from firesift.models.photos.backbone import Backbone, Embeddings, fit_head, load_backbone
from firesift.models.photos.model import PhotoCard, PhotoModel, PhotoRecipe, embed, graph_name
from firesift.models.photos.report import colour_baseline, measures, photo_report, predictions_of
from firesift.models.serving import model_files, session
from firesift.models.splits import FIT, TEST, UNUSED, VALIDATE, Parts
from firesift.models.training import new_id
from firesift.storage.registry import Registry
from firesift.storage.reports import write_report
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_SHARES = {
    "backbone": Shares(test=0.2, validate=0),
    "cnn13": Shares(test=0.15, validate=0.05),
    # Its paper chooses the epoch on the test photos. Validation photos avoid that leak.
    "separable": Shares(test=0.2, validate=0.1),
}


@dataclass(frozen=True)
class _Trained:
    graphs: dict[str, bytes]
    # Each model's probabilities of fire for the test photos, by the model's name.
    p_fire: dict[str, list[float]]
    networks: dict[str, papers.FittedNetwork] = field(default_factory=dict)


def train_photos(
    workspace: Workspace,
    folder: Path,
    test: Path | None,
    recipe: PhotoRecipe,
    out: Path | None,
    announce: Announce = _log.info,
) -> tuple[PhotoCard, Path]:
    """Train, test and register a model. Return its card and the path of its report."""
    listed, threads = list_labelled(folder, test), workspace.settings.training_threads
    _log.info("Loading %s", recipe.backbone or recipe.kind)
    backbone = None
    if recipe.backbone:
        location = backbone_location(workspace.settings, recipe.backbone)
        if not Path(location).is_dir() and not hub.cached_folder(location, "main", ["config.json"]):
            announce(f"Fetching the backbone {location} from Hugging Face, to keep for later runs.")
        backbone = load_backbone(location, threads)
    side = max(backbone.graphs) if backbone else papers.SIDES[recipe.kind]
    card = PhotoCard(
        id=new_id(recipe.kind),
        recipe=recipe,
        side=side,
        glance_side=min(backbone.graphs) if backbone else None,
    )
    photos = read_labelled(listed, side)
    parts = split_photos(photos, _SHARES[recipe.kind], recipe.seed)
    if backbone:
        trained = _train_head(backbone, card, photos, parts, workspace.settings.photo_threads)
    else:
        trained = _train_networks(workspace, card, photos, parts)

    used = parts != UNUSED
    baseline = colour_baseline(photos.histograms[used], photos.classes[used], parts[used] != TEST)
    predictions = {
        name: predictions_of(photos.classes[parts == TEST], p_fire)
        for name, p_fire in (trained.p_fire | {"colour histogram": baseline}).items()
    }
    figures = []
    for name, predicted in predictions.items():
        row = {"model": name} | measures(predicted)
        if network := trained.networks.get(name):
            row["parameters"] = network.parameters
            row["epochs"] = len(network.curve)
            row["seconds"] = round(network.seconds)
        figures.append(row)
    counts = {"to_learn": FIT, "to_validate": VALIDATE, "to_test": TEST, "twins_left_out": UNUSED}
    card = card.model_copy(
        update={
            "photos": {name: int((parts == part).sum()) for name, part in counts.items()},
            "figures": figures,
        }
    )
    Registry(workspace, "photos").add(card.id, model_files(card, trained.graphs))
    curves = {name: network.curve for name, network in trained.networks.items()}
    tested = [photos.paths[position] for position in np.flatnonzero(parts == TEST)]
    page = photo_report(card, predictions, curves, tested)
    return card, write_report(workspace, card.id, page.html(), page.data, out)


def _train_head(
    backbone: Backbone, card: PhotoCard, photos: Labelled, parts: Parts, threads: int
) -> _Trained:
    """Fit a head on the training photos and test it, then fit the head that serves.

    That one also learns from the test photos, unless they came in a test folder of their own.
    """
    positions = np.flatnonzero((parts != UNUSED) & ~photos.in_test_folder)
    embeddings = embed_photos(backbone, photos, positions, threads)
    is_fire = photos.classes[positions] == 0
    is_training = parts[positions] == FIT

    backbones = {graph_name(side): graph for side, graph in backbone.graphs.items()}
    tested_head = fit_head(embeddings[is_training], is_fire[is_training], backbone.phrases)
    serving_head = fit_head(embeddings, is_fire, backbone.phrases)
    tested = PhotoModel(card, backbones | {"network": tested_head}, threads)
    p_fire = {"backbone": _score_test_photos(tested, photos, parts)}
    return _Trained(backbones | {"network": serving_head}, p_fire)


def embed_photos(
    backbone: Backbone, photos: Labelled, positions: NDArray[np.intp], threads: int
) -> Embeddings:
    """Embed the photos at these positions, at each of the backbone's sizes in turn.

    One head reads all the sizes, so it learns from them all.
    """
    sessions = [(side, session(graph, threads)) for side, graph in backbone.graphs.items()]
    rows = []
    for done, position in enumerate(positions):
        _log.info("Embedding photos", extra={"done": done, "total": len(positions)})
        side, network = sessions[done % len(sessions)]
        rows.append(embed(network, photos.pixels[position], side))
    return np.concatenate(rows)


def _score_test_photos(model: PhotoModel, photos: Labelled, parts: Parts) -> list[float]:
    return [model.p_fire(photos.pixels[position]) for position in np.flatnonzero(parts == TEST)]


def _train_networks(
    workspace: Workspace, card: PhotoCard, photos: Labelled, parts: Parts
) -> _Trained:
    """Train a paper's network. `separable` is compared with a twin of ordinary convolutions."""
    recipe, threads = card.recipe, workspace.settings.training_threads
    training, validation = (
        papers.with_mirror_images(photos.pixels, photos.classes, np.flatnonzero(parts == part))
        for part in (FIT, VALIDATE)
    )
    names: list[str] = [recipe.kind]
    if recipe.kind == "separable":
        names.append("ordinary")
    # A stopped training resumes only on the same photos, split and recipe.
    data = photos.histograms.tobytes() + photos.classes.tobytes() + parts.tobytes()
    fingerprint = f"{hashlib.sha256(data).hexdigest()} {recipe.model_dump_json()}"
    with workspace.checkpoints(fingerprint) as folder:
        run = Run(folder, recipe.seed, threads, recipe.epochs)
        networks = {
            name: papers.fit_paper_network(name, (training, validation), run) for name in names
        }
    p_fire = {}
    for name, network in networks.items():
        model = PhotoModel(card, {"network": network.graph}, threads)
        p_fire[name] = _score_test_photos(model, photos, parts)
    return _Trained({"network": networks[recipe.kind].graph}, p_fire, networks)
