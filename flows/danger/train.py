"""Compare danger models on a user's table, register the best, and write the report."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.connectors.files.daily_tables import DailyTable
from firesift.core.danger import CODES, NOON_WEATHER, USUAL_INPUTS
from firesift.core.errors import InputError
from firesift.core.extras import has_extra, how_to_install, require_extra
from firesift.models.danger.comparison import compare
from firesift.models.danger.methods import METHODS, NETWORK_METHODS, Fitter
from firesift.models.danger.model import CLASSES, DangerCard
from firesift.models.serving import model_files
from firesift.models.training import new_id
from firesift.outputs.reports.danger import danger_report
from firesift.storage.registry import Registry
from firesift.storage.reports import write_report
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
# Columns that give each target away. Every code but the drought code is computed from humidity.
_LEAKS = {"fire": {"fire", "area"}, "humidity": {"rh", *CODES} - {"dc"}}
_HUMIDITY_LIMITS = (40, 70)
_FEWEST_OF_A_CLASS = 15
MAX_ROWS = 50_000


@dataclass(frozen=True)
class DangerRequest:
    """What to train. Without `inputs`, the table's usual ones are used."""

    method: str = "all"
    target: str = "fire"
    inputs: Sequence[str] = ()
    repeats: int = 2
    seed: int = 0


def _targets(table: DailyTable, target: str) -> pd.Series:
    """Each row's class, as its position in the target's `CLASSES`."""
    values = table.values
    if target == "humidity":
        table.needs(["rh"])
        return pd.Series(np.digitize(values["rh"], _HUMIDITY_LIMITS), values.index)
    if "fire" not in values and "area" not in values:
        raise InputError(
            f"{table.text.name} has no column that tells of fires: fire, class or area."
        )
    column = "fire" if "fire" in values else "area"
    return (values[column] == 0).astype(int)


def _methods_to_compare(asked: str) -> Sequence[str]:
    if asked not in ("all", *METHODS):
        raise InputError(f"--model is all, or one of: {', '.join(METHODS)}")
    if asked in NETWORK_METHODS:
        require_extra("networks", f"Training {asked}")
    if asked != "all":
        return (asked,)
    if has_extra("networks"):
        return METHODS
    _log.warning(
        "Left out %s. They need %s", ", ".join(NETWORK_METHODS), how_to_install("networks")
    )
    return [method for method in METHODS if method not in NETWORK_METHODS]


def train_danger(
    workspace: Workspace, table: DailyTable, request: DangerRequest, out: Path | None = None
) -> tuple[DangerCard, Path]:
    """Register the most accurate method. Return its card and the path of its report."""
    methods = _methods_to_compare(request.method)
    classes, leaks, values = CLASSES[request.target], _LEAKS[request.target], table.values
    usual = [name for name in USUAL_INPUTS if name in values and name not in leaks]
    names = list(dict.fromkeys(request.inputs)) or usual
    table.needs(names or NOON_WEATHER)
    inputs = values[names].to_numpy()
    targets = _targets(table, request.target).to_numpy(np.int64)
    # Rows with the same codes are fires of one day, and nearly twins.
    codes = [name for name in CODES if name in values and values[name].notna().all()]
    groups = values.groupby(codes or names).ngroup().to_numpy().astype(np.int64)
    counts = [len(set(groups[targets == code])) for code in range(len(classes))]
    if min(counts) < _FEWEST_OF_A_CLASS or len(inputs) > MAX_ROWS:
        found = ", ".join(f"{count} {name}" for name, count in zip(classes, counts, strict=True))
        raise InputError(
            f"{table.text.name} has these distinct days: {found}. "
            f"It takes {_FEWEST_OF_A_CLASS} of each, and at most {MAX_ROWS:,} rows."
        )

    fitter = partial(Fitter, names=names, seed=request.seed, paper_columns=not request.inputs)
    comparison = compare(inputs, targets, groups, methods, fitter, request.repeats, request.seed)
    accuracy = {row["method"]: float(str(row["accuracy"])) for row in comparison.figures}
    best = max(methods, key=lambda method: accuracy[method])
    fitted = fitter(inputs, targets).fit(best)
    used_inputs = [names[column] for column in fitted.columns]
    card = DangerCard(
        id=new_id("danger"),
        method=best,
        target=request.target,
        seed=request.seed,
        inputs=used_inputs,
        ranges={name: (values[name].min(), values[name].max()) for name in used_inputs},
        rows=len(inputs),
        figures=comparison.figures,
        expression=fitted.expression(used_inputs, classes),
    )
    Registry(workspace, "danger").add(card.id, model_files(card, fitted.graphs(inputs)))
    leaking = sorted(leaks.intersection(names))
    page = danger_report(card, table, comparison, request.repeats, leaking)
    return card, write_report(workspace, card.id, page.html(), page.data, out)
