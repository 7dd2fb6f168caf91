"""Train a photo model, measure it as it is served, and register it."""

import hashlib
import logging
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from firesift.flows.photos.examples import Labelled, list_labelled, read_labelled, split_photos
from firesift.models.networks.loop import Run
from firesift.models.photos import papers
from firesift.models.photos.backbone import Backbone, fit_head, load_backbone
from firesift.models.photos.model import PhotoCard, PhotoModel, PhotoRecipe, embed
from firesift.models.photos.report import answers_of, by_colour, measures, photo_report
from firesift.models.serving import model_files, session
from firesift.models.splits import FIT, TEST, UNUSED, VALIDATE, Parts
from firesift.models.training import new_id
from firesift.storage.registry import Registry
from firesift.storage.reports import write_report
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# To test on and to validate on. The second paper chooses its epoch on its test photos.
_SHARES = {"backbone": (0.2, 0), "cnn13": (0.15, 0.05), "separable": (0.2, 0.1)}


@dataclass(frozen=True)
class _Trained:
    graphs: dict[str, bytes]
    # Of the test photos, by who answered.
    p_fire: dict[str, list[float]]
    networks: dict[str, papers.Fitted] = field(default_factory=dict)


def train_photos(
    workspace: Workspace, folder: Path, test: Path | None, recipe: PhotoRecipe, out: Path | None
) -> tuple[PhotoCard, Path]:
    """Gives the model's card, and where its report is."""
    listed, threads = list_labelled(folder, test), workspace.settings.threads
    _log.info("Loading %s", recipe.backbone or recipe.kind)
    backbone = load_backbone(recipe.backbone, threads) if recipe.backbone else None
    side = max(backbone.graphs) if backbone else papers.SIDES[recipe.kind]
    card = PhotoCard(
        id=new_id(recipe.kind),
        recipe=recipe,
        side=side,
        glance_side=min(backbone.graphs) if backbone else None,
    )
    photos = read_labelled(listed, side)
    parts = split_photos(photos, *_SHARES[recipe.kind], recipe.seed)
    if backbone:
        trained = _train_head(backbone, card, photos, parts, workspace.settings.photo_threads)
    else:
        trained = _train_networks(workspace, card, photos, parts)

    used = parts != UNUSED
    plain = by_colour(photos.histograms[used], photos.classes[used], parts[used] != TEST)
    answers = {
        name: answers_of(photos.classes[parts == TEST], p_fire)
        for name, p_fire in (trained.p_fire | {"colour histogram": plain}).items()
    }
    costs = {
        name: {
            "parameters": net.parameters,
            "epochs": len(net.curve),
            "seconds": round(net.seconds),
        }
        for name, net in trained.networks.items()
    }
    counts = {"to_learn": FIT, "to_validate": VALIDATE, "to_test": TEST, "twins_left_out": UNUSED}
    card = card.model_copy(
        update={
            "photos": {name: int((parts == part).sum()) for name, part in counts.items()},
            "figures": [{"model": n} | measures(a) | costs.get(n, {}) for n, a in answers.items()],
        }
    )
    Registry(workspace, "photos").add(card.id, model_files(card, trained.graphs))
    page = photo_report(card, answers, {n: net.curve for n, net in trained.networks.items()})
    return card, write_report(workspace, card.id, page.html(), page.data, out)


def _train_head(
    backbone: Backbone, card: PhotoCard, photos: Labelled, parts: Parts, threads: int
) -> _Trained:
    """The head that serves is fitted again, with the test photos unless they were given apart."""
    served, rows = [(side, session(graph, threads)) for side, graph in backbone.graphs.items()], []
    learnt = np.flatnonzero((parts != UNUSED) & ~photos.in_test_folder)
    for done, at in enumerate(learnt):
        _log.info("Embedding photos", extra={"done": done, "total": len(learnt)})
        # One head reads both sizes, so it learns from them in turn.
        side, network = served[done % len(served)]
        rows.append(embed(network, photos.pixels[at], side))
    embeddings, is_fire = np.concatenate(rows), photos.classes[learnt] == 0
    measured, final = (
        {
            **{f"backbone-{side}": graph for side, graph in backbone.graphs.items()},
            "network": fit_head(embeddings[chosen], is_fire[chosen], backbone.phrases),
        }
        for chosen in (parts[learnt] == FIT, slice(None))
    )
    return _Trained(
        final, {"backbone": _tested(PhotoModel(card, measured, threads), photos, parts)}
    )


def _tested(model: PhotoModel, photos: Labelled, parts: Parts) -> list[float]:
    return [model.p_fire(photos.pixels[at]) for at in np.flatnonzero(parts == TEST)]


def _train_networks(
    workspace: Workspace, card: PhotoCard, photos: Labelled, parts: Parts
) -> _Trained:
    recipe, threads = card.recipe, workspace.settings.threads
    learn, check = (
        papers.with_mirror_images(photos.pixels, photos.classes, np.flatnonzero(parts == part))
        for part in (FIT, VALIDATE)
    )
    seen = hashlib.sha256(photos.histograms.tobytes() + photos.classes.tobytes() + parts.tobytes())
    with workspace.checkpoints(f"{seen.hexdigest()} {recipe.model_dump_json()}") as folder:
        run = Run(folder, recipe.seed, threads, recipe.epochs)
        names = [recipe.kind, *["ordinary"] * (recipe.kind == "separable")]
        networks = {name: papers.fit_paper_network(name, (learn, check), run) for name in names}
    models = {n: PhotoModel(card, {"network": net.graph}, threads) for n, net in networks.items()}
    p_fire = {name: _tested(model, photos, parts) for name, model in models.items()}
    return _Trained(dict(models[recipe.kind].graphs), p_fire, networks)
