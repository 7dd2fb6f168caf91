"""Compare danger models on a user's table, register the best, and write the report."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from firesift.connectors.files.daily_tables import DailyTable
from firesift.core.danger import CODES, NOON_WEATHER, USUAL_INPUTS
from firesift.core.errors import InputError
from firesift.models.danger.comparison import FOLDS, Compared, compare
from firesift.models.danger.methods import METHODS, Fitter
from firesift.models.danger.model import CLASSES, DangerCard
from firesift.models.danger.perceptron import Perceptron
from firesift.models.report import parts
from firesift.models.report.page import Page
from firesift.models.serving import model_files
from firesift.models.training import new_id
from firesift.storage.registry import Registry
from firesift.storage.reports import write_report
from firesift.storage.workspace import Workspace

# What each target comes from. Every code but the drought code is computed from the humidity.
_LEAKS = {"fire": {"fire", "area"}, "humidity": {"rh", *CODES} - {"dc"}}
_HUMIDITY_LIMITS = (40, 70)
_FEWEST_OF_A_CLASS = 15
MAX_ROWS = 50_000


@dataclass(frozen=True)
class Request:
    method: str = "all"
    target: str = "fire"
    inputs: Sequence[str] = ()
    repeats: int = 2
    seed: int = 0


def _targets(table: DailyTable, target: str) -> pd.Series:
    values = table.values
    if target == "humidity":
        table.needs(["rh"])
        return pd.Series(np.digitize(values["rh"], _HUMIDITY_LIMITS), values.index)
    if not (known := values.columns.intersection(["fire", "area"])).size:
        raise InputError(
            f"{table.text.name} has no column that tells of fires: fire, class or area."
        )
    return (values["fire" if "fire" in known else "area"] == 0).astype(int)


def train_danger(
    workspace: Workspace, table: DailyTable, request: Request, out: Path | None = None
) -> tuple[DangerCard, Path]:
    if request.method not in ("all", *METHODS):
        raise InputError(f"--model is all, or one of: {', '.join(METHODS)}")
    classes, leaks, values = CLASSES[request.target], _LEAKS[request.target], table.values
    usual = [n for n in USUAL_INPUTS if n in values and n not in leaks]
    names = list(dict.fromkeys(request.inputs)) or usual
    table.needs(names or NOON_WEATHER)
    inputs, targets = values[names].to_numpy(), _targets(table, request.target).to_numpy(np.int64)
    # Rows with the same codes are fires of one day, and nearly twins.
    same = [name for name in CODES if name in values and values[name].notna().all()] or names
    groups = values.groupby(same).ngroup().to_numpy().astype(np.int64)
    counts = [len(set(groups[targets == code])) for code in range(len(classes))]
    if min(counts) < _FEWEST_OF_A_CLASS or len(inputs) > MAX_ROWS:
        found = ", ".join(f"{count} {name}" for name, count in zip(classes, counts, strict=True))
        raise InputError(
            f"{table.text.name} has these distinct days: {found}. "
            f"It takes {_FEWEST_OF_A_CLASS} of each, and at most {MAX_ROWS:,} rows."
        )

    methods = METHODS if request.method == "all" else (request.method,)
    fitter = partial(Fitter, names=names, seed=request.seed, paper_columns=not request.inputs)
    compared = compare(inputs, targets, groups, methods, fitter, request.repeats, request.seed)
    accuracy = {row["method"]: float(str(row["accuracy"])) for row in compared.figures}
    best = max(methods, key=accuracy.__getitem__)
    fitted = fitter(inputs, targets).fit(best)
    read, network = [names[column] for column in fitted.columns], fitted.members[0]
    card = DangerCard(
        id=new_id("danger"),
        method=best,
        target=request.target,
        seed=request.seed,
        inputs=read,
        ranges={name: (values[name].min(), values[name].max()) for name in read},
        rows=len(inputs),
        figures=compared.figures,
        expression=network.expression(read, classes) if isinstance(network, Perceptron) else None,
    )
    Registry(workspace, "danger").add(card.id, model_files(card, fitted.graphs(inputs)))
    page = _report(card, table, compared, request, sorted(leaks.intersection(names)))
    return card, write_report(workspace, card.id, page.html(), page.data, out)


def _report(
    card: DangerCard, table: DailyTable, compared: Compared, request: Request, leaks: list[str]
) -> Page:
    page = Page(
        f"{card.id}: {card.target}", [f"{Path(table.text.name).name} has {table.account()}."]
    )
    page.data = {"model": card.model_dump(), "lines": table.account(), "leaks": leaks}
    page.notes += [
        f"The inputs {', '.join(leaks)} give the target away, so these figures flatter."
    ] * bool(leaks)
    note = (
        f"{FOLDS} folds, {request.repeats} times over, with all tuning inside each fold. "
        f"Ranges are 95% intervals. {card.method} is registered, and the best of many looks a "
        "little better than it is."
    )
    page.table("figures", "Comparison", note, compared.figures)
    answers, classes = {card.method: compared.answers[card.method]}, CLASSES[card.target]
    page.table(
        "classes",
        "By class",
        f"Of {card.method}, on rows held out.",
        parts.class_figures(answers[card.method], classes),
    )
    parts.confusions(page, answers, classes)
    if card.target == "fire":
        parts.probabilities(
            page,
            answers
            | {n: a for n, a in compared.answers.items() if n in ("perceptron", "firesensenet")},
        )
    if table.text.bad_rows:
        page.table("skipped", "Skipped rows", "", [asdict(row) for row in table.text.bad_rows])
    return page
