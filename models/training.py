"""Fit a model on the early days, calibrate it on later ones, and measure it on the last."""

import logging
import secrets
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from sklearn.linear_model import LogisticRegression

from firesift.core import schema
from firesift.core.errors import WorkspaceError
from firesift.models.card import Calibration, Card, extents, log_odds
from firesift.models.examples import CALIBRATE, FIT, TEST, Examples, forward_split
from firesift.models.figures import measure
from firesift.models.serving import Model
from firesift.models.trees import fit_trees

_log = logging.getLogger(__name__)
_FEWEST_TO_FIT = 50
_FEWEST_TO_CALIBRATE = 20


def train_trees(examples: Examples, seed: int, threads: int) -> Model:
    part = forward_split(examples.rows)
    trusted = ~examples.disputed
    early, known = examples[trusted & (part == FIT)], examples[trusted & (part != TEST)]
    _require_both_kinds(early)
    now = datetime.now(UTC)
    card = Card(
        id=f"trees-{now:%Y%m%dT%H%M%S}-{secrets.token_hex(2)}",
        kind="trees",
        trained_at=now,
        seed=seed,
        inputs=list(examples.inputs.columns),
        learnt_from=extents(known.rows),
        rows_by_class={n: int((known.classes == c).sum()) for c, n in enumerate(schema.CLASSES)},
    )
    _log.info("Fitting on the earliest %d rows, to calibrate on the next", len(early))
    draft = Model(card, fit_trees(early, seed, threads), threads)
    calibration = _calibrate(draft, examples[trusted & (part == CALIBRATE)])
    _log.info("Fitting on both, %d rows", len(known))
    card = card.model_copy(update={"calibration": calibration})
    model = Model(card, fit_trees(known, seed, threads), threads)
    forward = measure(model, examples[part == TEST])
    return replace(model, card=card.model_copy(update={"forward": forward}))


def _require_both_kinds(early: Examples) -> None:
    fires, others = early.is_fire.sum(), (~early.is_fire).sum()
    if min(fires, others) < _FEWEST_TO_FIT:
        raise WorkspaceError(
            f"Too few labels to train: the days to learn from hold {fires} vegetation fires and "
            f"{others} other detections, and it takes {_FEWEST_TO_FIT} of each. "
            "Add more years, or a wider region."
        )


def _calibrate(model: Model, held_out: Examples) -> Calibration:
    if min(held_out.is_fire.sum(), (~held_out.is_fire).sum()) < _FEWEST_TO_CALIBRATE:
        return Calibration()
    inputs, classes = held_out.both_views()
    odds = log_odds(model.p_fire(inputs))[:, np.newaxis]
    line = LogisticRegression().fit(odds, classes == schema.FIRE)
    return Calibration(slope=line.coef_[0, 0], intercept=line.intercept_[0])
