"""The report on a comparison of danger models."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from firesift.connectors.files.daily_tables import DailyTable
from firesift.core.columns import column_of
from firesift.models.danger.comparison import FOLDS, Comparison
from firesift.models.danger.model import CLASSES, DangerCard
from firesift.models.report import parts, verdict
from firesift.models.report.mistakes import add_mistakes
from firesift.models.report.page import Page

_BASELINES = {
    "baseline: the commonest class": "always answering the commonest class",
    "baseline: one threshold": "one threshold on one input",
}


def danger_report(
    card: DangerCard, table: DailyTable, comparison: Comparison, repeats: int, leaks: list[str]
) -> Page:
    best, classes = comparison.predictions[card.method], CLASSES[card.target]
    file, days = Path(table.text.name).name, _places_and_dates(table)
    page = Page(f"{card.id}: {card.target}", [f"{file} has {table.account()}."])
    page.data = {"model": card.model_dump(), "lines": table.account(), "leaks": leaks}
    if leaks:
        names = verdict.listed([column_of("danger_inputs", name).name for name in leaks])
        page.summary.append(f"These figures flatter, since inputs give the target away: {names}.")
    page.summary.append(_against_baseline(card.method, comparison))
    if card.target == "fire":
        page.summary.append(verdict.kinds_of_mistake(best, "rows with a fire", "rows without"))
    page.summary.append(_where_and_when(file, days))
    note = (
        f"{FOLDS} folds, {repeats} times over, with all tuning inside each fold. "
        f"Ranges are 95% intervals. {card.method} is registered, and the best of many looks a "
        "little better than it is."
    )
    page.table("figures", "Comparison", note, comparison.figures)
    note = f"For {card.method}, on rows held out."
    page.table("classes", "By class", note, parts.class_figures(best, classes))
    if card.target == "fire":
        add_mistakes(page, days, best)
    parts.add_confusion_matrices(page, {card.method: best}, classes)
    if card.target == "fire":
        lines = {card.method: best}
        for method in ("perceptron", "firesensenet"):  # the papers' own models
            if method in comparison.predictions:
                lines[method] = comparison.predictions[method]
        parts.add_roc_and_calibration(page, lines)
    inputs = [
        {"input": column_of("danger_inputs", name).label, "column": name}
        | {"lowest": f"{low:g}", "highest": f"{high:g}"}
        for name, (low, high) in card.ranges.items()
    ]
    page.table("inputs", "Inputs", "What the model reads, and the values it learnt from.", inputs)
    if table.text.bad_rows:
        skipped = [asdict(row) | {"file": file} for row in table.text.bad_rows]
        page.table("skipped", "Skipped rows", "", skipped)
    return page


def _against_baseline(method: str, comparison: Comparison) -> str:
    figures: dict[object, Any] = {row["method"]: row for row in comparison.figures}
    strongest = max(_BASELINES, key=lambda name: figures[name]["accuracy"])
    return verdict.against_baseline(
        figures[method]["accuracy"],
        figures[method]["accuracy_range"],
        _BASELINES[strongest],
        figures[strongest]["accuracy"],
    )


def _places_and_dates(table: DailyTable) -> pd.DataFrame:
    """Each row's line, with as much of its place and date as the table gives."""
    values = table.values
    days = pd.DataFrame({"line": values.index}, values.index)
    if table.stations is not None:
        days["place"] = table.stations
    elif table.series.nunique() > 1:
        days["part_of_the_file"] = pd.factorize(table.series)[0] + 1
    for name in ("x", "y"):
        if name in values:
            days[name] = values[name].map("{:g}".format, na_action="ignore")
    if {"year", "month", "day"} <= set(values):
        dates = pd.to_datetime(values[["year", "month", "day"]], errors="coerce")
        days["date"] = dates.dt.strftime("%Y-%m-%d")
    elif "month" in values:
        days["month"] = values["month"].map("{:g}".format, na_action="ignore")
    return days


def _where_and_when(file: str, days: pd.DataFrame) -> str:
    where = "which has no column of place names"
    if "place" in days:
        where = f"from {verdict.listed(days['place'].value_counts().index.tolist())}"
    when = "with no full dates"
    if "date" in days and days["date"].notna().any():
        dates = days["date"].dropna()
        when = f"between {dates.min()} and {dates.max()}"
    return (
        f"It was tested on held-out rows of {file}, {where}, {when}. "
        "It has not been tested on other places or years."
    )
