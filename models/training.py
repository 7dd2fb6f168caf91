"""Fit a model on one part of the rows, calibrate it on a second, and measure it on a third."""

import logging
import secrets
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from firesift.core import schema
from firesift.core.errors import InputError, TooFewLabelsError
from firesift.models.card import Calibration, Card, Recipe, extents, log_odds
from firesift.models.examples import Examples
from firesift.models.figures import measure, places
from firesift.models.input_choice import chosen_inputs
from firesift.models.places import Mask, Places
from firesift.models.serving import Images, Model
from firesift.models.splits import FIT, TEST, VALIDATE
from firesift.models.trees import fit_trees

_log = logging.getLogger(__name__)
_FEWEST_TO_FIT = 50
_FEWEST_TO_CALIBRATE = 20
_FEWEST_PLACES_OF_A_SUBJECT = 30


def new_id(kind: str) -> str:
    return f"{kind}-{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(2)}"


def train_model(
    examples: Examples,
    recipe: Recipe,
    folder: Path = Path(),
    threads: int = 1,
    images: Images | None = None,
) -> Model:
    """Train a model. Networks keep their checkpoints in `folder`, and fusion needs `images`."""
    part = examples.part
    # The paper learns from NASA's labels as they are.
    usable = np.ones(len(examples), bool) if recipe.preset == "paper" else ~examples.disputed
    early = examples[usable & (part == FIT)]
    later = examples[usable & (part == VALIDATE)]
    if recipe.kind == "fusion":
        _require_tiles(early)
    _require_both_kinds(early, later)
    known = examples[usable & (part < TEST)]
    wanted = chosen_inputs(recipe, examples.context_inputs)
    order = wanted if recipe.preset == "paper" else examples.inputs.columns.intersection(wanted)
    inputs = [name for name in order if early.inputs[name].notna().any()]
    if not inputs:
        raise InputError("No row to learn from has any of the chosen inputs.")
    empty = set(wanted) - set(inputs)
    card = Card(
        id=new_id(recipe.kind),
        recipe=recipe,
        trained_at=datetime.now(UTC),
        inputs=inputs,
        absent=[source for source, names in examples.context_inputs.items() if empty & set(names)],
        knows=_subjects_learnt(known),
        knows_sites=_are_enough(known, Places.of(known.inputs).hot_before & ~known.is_fire),
        learnt_from=extents(known.rows),
        rows_by_class={n: int((known.classes == c).sum()) for c, n in enumerate(schema.CLASSES)},
        fingerprint=examples.fingerprint(),
    )

    def fitted(rows: Examples, stage: str) -> Model:
        _log.info("Fitting %s on %d rows", recipe.kind, len(rows))
        if recipe.kind == "trees":
            return Model(card, fit_trees(rows, inputs, recipe.seed, threads), threads)
        from firesift.models.networks.detections import fit_network  # PyTorch is slow to load

        return fit_network(card, rows, later, folder / stage, threads, images)

    model = fitted(early, "early")
    model = model.with_card(calibration=calibrate(model, later))
    # The quick kinds are fitted again with the later rows, which are the most like tomorrow's.
    if recipe.preset != "paper" and recipe.kind != "fusion":
        # Networks vary from fit to fit, so the first ones keep their vote.
        kept = {"network-early": model.graphs["network"]} if recipe.kind == "ensemble" else {}
        model = replace(model, graphs={**fitted(known, "all").graphs, **kept})
    return model.with_card(figures=measure(model, examples[part == TEST]))


def _subjects_learnt(examples: Examples) -> list[str]:
    """The subjects of which there were enough sources, at enough places, to learn from."""
    learnt = []
    for subject, chosen in Places.of(examples.inputs).subjects().items():
        if subject == "volcanoes":
            sources = chosen & (examples.classes == schema.VOLCANO)
        else:
            sources = chosen & ~examples.is_fire
        if _are_enough(examples, sources):
            learnt.append(subject)
    return learnt


def _are_enough(examples: Examples, sources: Mask) -> bool:
    return len(np.unique(places(examples.rows[sources]))) >= _FEWEST_PLACES_OF_A_SUBJECT


def _require_tiles(early: Examples) -> None:
    tiles = early.inputs["ndvi_tile"].count()
    if tiles < _FEWEST_TO_FIT:
        raise TooFewLabelsError(
            f"Fusion needs NDVI tiles, and only {tiles} of the detections to learn from have one. "
            "Run this on the workspace first: firesift backfill --only ndvi"
        )


def _require_both_kinds(early: Examples, later: Examples) -> None:
    fires, others = early.is_fire.sum(), (~early.is_fire).sum()
    if min(fires, others) < _FEWEST_TO_FIT or len(later) < 2:
        raise TooFewLabelsError(
            f"Too few labels to train: the part to learn from holds {fires} vegetation fires and "
            f"{others} other detections, and it takes {_FEWEST_TO_FIT} of each, with some later "
            "days to validate on. Add more years, or a wider region."
        )


def calibrate(model: Model, held_out: Examples) -> Calibration:
    if min(held_out.is_fire.sum(), (~held_out.is_fire).sum()) < _FEWEST_TO_CALIBRATE:
        return Calibration()
    inputs, classes = held_out.views()
    odds = log_odds(model.p_fire(inputs))[:, np.newaxis]
    line = LogisticRegression().fit(odds, classes == schema.FIRE)
    if line.coef_[0, 0] <= 0:  # it would turn the model's ranking upside down
        return Calibration()
    return Calibration(slope=line.coef_[0, 0], intercept=line.intercept_[0])
