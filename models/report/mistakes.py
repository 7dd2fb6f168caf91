"""Missed fires and false alarms, each in a table of its own."""

import pandas as pd

from firesift.models.report.page import Page
from firesift.models.report.parts import Predictions

SHOWN = 20


def add_mistakes(
    page: Page, rows: pd.DataFrame, predictions: Predictions, one_for_each: str | None = None
) -> None:
    """List the surest mistakes. `rows` says where each prediction is, in the same order.

    Rows that share a value in the column `one_for_each` are listed once, with their count.
    """
    rows = rows.assign(p_fire=predictions.p_fire)
    is_fire, called_fire = predictions.truth == 0, predictions.predicted == 0
    missed = rows[is_fire & ~called_fire].sort_values("p_fire", kind="stable")
    alarms = rows[~is_fire & called_fire].sort_values("p_fire", ascending=False, kind="stable")
    for key, heading, meaning, wrong in (
        ("missed_fires", "Missed fires", "Labelled as fire, and called something else", missed),
        ("false_alarms", "False alarms", "Called a fire, and labelled as none", alarms),
    ):
        note = f"{meaning}: {len(wrong):,} in all."
        worst = wrong
        if one_for_each:
            groups = wrong[one_for_each]
            worst = wrong.assign(wrong_there=groups.map(groups.value_counts()))
            worst = worst.drop_duplicates(one_for_each).drop(columns=one_for_each)
        if "id" in worst:  # it is long, and would push the figures out of sight
            worst = worst.drop(columns="id").assign(id=worst["id"])
        if len(worst):
            note += f" The model was surest of the first. At most {SHOWN} are shown"
            note += ", one for each place of about 5 km." if one_for_each else "."
        page.table(key, heading, note, worst[:SHOWN])
