"""The dataset's columns that come from the serving model and from training."""

from collections.abc import Iterable, Iterator

import pandas as pd

from firesift.core.coverage import DayRange
from firesift.core.errors import TooFewLabelsError
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring.on_demand import score_stored
from firesift.flows.train import stored_examples
from firesift.models.card import Recipe
from firesift.models.splits import FIT, TEST, VALIDATE, forward_split
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace

_ANSWERS = {"class": "str", "p_fire": "float64", "event_id": "str"}
_TRAINING = {"split": "str", "disputed": "boolean"}
_PARTS = {FIT: "train", VALIDATE: "validation", TEST: "test"}


def with_answer_columns(
    selection: Selection, chunks: Iterable[pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    workspace = selection.workspace
    model, training = load_model(workspace), _training_columns(workspace)
    for rows in chunks:
        days = DayRange(rows["acquired_at"].min().date(), rows["acquired_at"].max().date())
        scored = score_stored(workspace, days, model, selection.region).detections()
        answers = scored.set_index("id")[list(_ANSWERS)].join(training).reindex(rows["id"])
        answers = answers.astype(_ANSWERS | _TRAINING).assign(learnt=model.card.learnt(rows))
        yield pd.concat([rows, answers.set_axis(rows.index)], axis=1)


def _training_columns(workspace: Workspace) -> pd.DataFrame:
    """By id, for the rows that a default training would use. They depend on the whole store."""
    try:
        examples = stored_examples(workspace, Recipe())
    except TooFewLabelsError:
        return pd.DataFrame(columns=list(_TRAINING), index=pd.Index([], dtype="str"))
    split = pd.Series(forward_split(examples.rows)).map(_PARTS)
    columns = pd.DataFrame({"split": split, "disputed": examples.disputed})
    return columns.set_axis(pd.Index(examples.rows["id"]))
