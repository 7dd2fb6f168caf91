"""How trees that a user trains do on a first keyless night."""

import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd
from timing import real_data

from firesift.core import schema
from firesift.core.coverage import ALL_DAYS, END_OF_TIME, DayRange
from firesift.features import labels
from firesift.features.inputs import model_inputs
from firesift.flows.context.sources import context_inputs
from firesift.flows.detections.ingest import ParsedFiles, read_files
from firesift.flows.modelling.assembly import labelled
from firesift.models.card import Recipe
from firesift.models.figures import baselines, figures, predicted_classes
from firesift.models.serving import Model
from firesift.models.training import train_model
from firesift.storage.detections import DetectionStore
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

COUNTRIES = ("Chile", "SouthKorea", "UK")


def fit(files: ParsedFiles) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        DetectionStore(workspace).add(schema.without_copies(files.rows), files.coverage)
        data = labelled(Selection(workspace, None, ALL_DAYS, END_OF_TIME))
        return train_model(data.to_learn(Recipe()), Recipe())


def report(name: str, model: Model, rows: pd.DataFrame, inputs: pd.DataFrame) -> None:
    predicted, by_baseline = (
        predicted_classes(model, inputs),
        baselines(inputs)["this cell was hot before"],
    )
    ours = figures(labels.classes(rows), predicted)
    plain = figures(labels.classes(rows), by_baseline)
    missed = (predicted != schema.FIRE) & (rows["type"] == schema.FIRE).to_numpy(bool)
    at_plants = (inputs["site_days_old"] >= 5)[missed].sum()
    print(
        f"{name:22} {ours.rows:6} rows, fire recall {ours.fire_recall:.4f} (baseline "
        f"{plain.fire_recall:.4f}), other recall {ours.other_recall:.4f} ({plain.other_recall:.4f})"
        f"; {at_plants} of the {missed.sum()} missed fires were hot on 5+ days over a month before",
        flush=True,
    )


def undisputed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["type"].notna() & ~labels.disputed(rows)]


def first_keyless_night(paths: list[Path]) -> None:
    """Learn from 2021 and before. Score each week of 2022 without the 12 months before it."""
    files = read_files([path for path in paths if any(c in path.name for c in COUNTRIES)])
    day, start = schema.days(files.rows), schema.day_number(date(2022, 1, 1))
    model = fit(replace(files, rows=files.rows[day < start]))
    scored, inputs = undisputed(files.rows), []
    for first in range(start, start + 365, 7):
        week = scored[(schema.days(scored) >= first) & (schema.days(scored) < first + 7)]
        known = (
            DayRange(date.min, schema.day_of(first - 366)),
            DayRange(schema.day_of(first), date.max),
        )
        coverage = [replace(c, days=c.days & span) for c in files.coverage for span in known]
        past = files.rows[(day < first - 365) | ((day >= first) & (day < first + 7))]
        inputs.append(model_inputs(week, past, coverage, context_inputs()))
    joined = pd.concat(inputs)
    report("Twelve months withheld", model, scored.loc[joined.index], joined)


if __name__ == "__main__":
    first_keyless_night(sorted(real_data().glob("firms/labelled/*")))
