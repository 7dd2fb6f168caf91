"""The report on a model of detections."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shap
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.columns import column_of
from firesift.core.lineage import Lineage
from firesift.models.card import Card
from firesift.models.examples import Examples
from firesift.models.figures import (
    answers_of,
    figures,
    intervals,
    places,
    predicted_classes,
    starter_notes,
)
from firesift.models.report import parts, verdict
from firesift.models.report.mistakes import SHOWN, add_mistakes
from firesift.models.report.page import Page
from firesift.models.serving import Model

_SHAP_ROWS = 100  # as in the paper
_SHAP_BACKGROUND_ROWS = 5
_SHAP_INPUTS_SHOWN = 15
_BASELINES = {
    "everything is a fire": "calling everything a fire",
    "this cell was hot before": "calling heat a fire unless its spot was hot over a month before",
}
_FIGURES = (
    "Disputed rows are those labelled fire on a cell that was hot all year. Ranges are 95% "
    "intervals, from resampling places."
)
_REFITS = (
    "These are other models, fitted for this report in the same way. Forward tests on the last "
    "days, and is the one to trust. Random is the paper's split, which puts a fire or a plant on "
    "both sides. Places tests on blocks of the map that were not learnt from."
)
UNSEEN = "unseen"

# Gives the `place`, `province` and `country` of each row's coordinates, in the rows' order.
Locate = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Trial:
    """Test rows, and a model that never saw them."""

    model: Model
    test: Examples

    @cached_property
    def answer(self) -> pd.DataFrame:
        return self.model.answer(self.test.inputs, rows=self.test.rows)

    @cached_property
    def truth(self) -> NDArray[np.int64]:
        return self.model.card.recipe.outputs_of(self.test.classes)

    @cached_property
    def predicted(self) -> NDArray[np.integer]:
        return self.answer["class"].cat.codes.to_numpy()

    @property
    def rows_by_labels(self) -> dict[str, NDArray[np.bool_]]:
        """Masks of the test rows, for the two sets of labels that figures are given on."""
        return {"undisputed": ~self.test.disputed, "all labels": np.ones(len(self.test), bool)}

    def predictions(self, labels: str = "undisputed") -> parts.Predictions:
        chosen = self.rows_by_labels[labels]
        p_fire = self.answer["p_fire"].to_numpy()
        return parts.Predictions(self.truth[chosen], self.predicted[chosen], p_fire[chosen])


def new_report(card: Card, changes: list[str], made_from: Lineage) -> Page:
    """`changes` say how the inputs of the rows, which were `made_from`, differ from the card's."""
    data = {"model": card.model_dump(mode="json"), "tested_on": made_from.model_dump(mode="json")}
    page = Page(card.id, list(changes), data | {"changed_inputs": changes, "figures": []})
    if card.simulated or made_from.settings["simulated"] == "True":
        page.summary.append("The data is simulated: no figure here is an accuracy.")
    page.notes.append("Figures are against NASA's labels, which are often wrong at plants.")
    if card.absent:
        page.notes.append(f"It was trained without {', '.join(card.absent)}.")
    return page


def add_test(page: Page, trial: Trial, no_history: pd.DataFrame, locate: Locate) -> None:
    """Report on the page's own model. `no_history` has the inputs as on a first night."""
    card = trial.model.card
    page.table("figures", "Figures", _FIGURES, _figure_rows(UNSEEN, trial))
    by_class = _class_rows(UNSEEN, trial, card.recipe.outputs)
    page.table("classes", "By class", "The parts below this one use undisputed rows.", by_class)
    tested = _tested_rows(trial, locate)
    page.summary += _summary(trial, page.data["figures"], tested)
    page.summary += starter_notes(trial.model, trial.test)
    shown = tested.drop(columns=["province", "country"])
    add_mistakes(page, shown, trial.predictions(), one_for_each="site")
    page.keep("mistakes", _mistakes(trial))

    predictions = {UNSEEN: trial.predictions()}
    parts.add_confusion_matrices(page, predictions, card.recipe.outputs)
    parts.add_roc_and_calibration(page, predictions)
    parts.add_learning_curves(page, card.curves)
    note = "The figures with one source withheld from the model, as when it is down."
    page.table("ablation", "What each source adds", note, _ablation(trial, no_history))
    _add_shap_values(page, trial)


def add_refits(page: Page, trials: Mapping[str, Trial]) -> None:
    rows = [row for split, trial in trials.items() for row in _figure_rows(split, trial)]
    for row in rows:
        row["answers"] = str(row["answers"]).replace("model", "refit")
    page.table("refits", "The recipe, fitted again", _REFITS, rows)


def _tested_rows(trial: Trial, locate: Locate) -> pd.DataFrame:
    """Where and when each undisputed test row is, with its label and the model's answer."""
    undisputed = ~trial.test.disputed
    rows, answer = trial.test.rows[undisputed], trial.answer[undisputed]
    names = locate(rows)
    return pd.DataFrame(
        {
            "place": names["place"].to_numpy(),
            "province": names["province"].to_numpy(),
            "country": names["country"].to_numpy(),
            "date": rows["acquired_at"].to_numpy("datetime64[D]").astype(str),
            "label": np.array(schema.CLASSES)[trial.test.classes[undisputed]],
            "answer": answer["class"].to_numpy(),
            "reason": answer["reason"].to_numpy(),
            "id": rows["id"].to_numpy(),
            "site": places(rows),
        }
    )


def _summary(trial: Trial, rows: list[dict[str, Any]], tested: pd.DataFrame) -> list[str]:
    """The verdict, from the `rows` of the table of figures."""
    by_answers = {row["answers"]: row for row in rows if row["labels"] == "undisputed"}
    own = by_answers["model"]
    strongest = max(_BASELINES, key=lambda name: by_answers[name]["accuracy"])
    mistakes = verdict.kinds_of_mistake(trial.predictions(), "fire detections", "other detections")
    where = (
        f"It was tested on {len(tested):,} undisputed detections that it had not learnt from, "
        f"{_where(tested)}, between {tested['date'].min()} and {tested['date'].max()}."
    )
    on_card = trial.model.card.figures.get("model", {}).get("undisputed")
    if on_card and on_card.rows != len(tested):
        where += f" The figures on its card are of another {on_card.rows:,}, and so they differ."
    return [
        verdict.against_baseline(
            own["accuracy"],
            own["accuracy_range"],
            _BASELINES[strongest],
            by_answers[strongest]["accuracy"],
        ),
        mistakes,
        where,
    ]


def _where(tested: pd.DataFrame) -> str:
    """The countries, and the provinces that have the most rows."""
    countries, provinces = (
        tested[name].value_counts().index.tolist() for name in ("country", "province")
    )
    if not countries:
        return "at sea"
    if not provinces:
        return f"in {verdict.listed(countries)}"
    return f"in {verdict.listed(countries)} (most in {verdict.listed(provinces[:3])})"


def _figure_rows(split: str, trial: Trial) -> Iterator[dict[str, object]]:
    """A row of figures for the model and for each baseline, on each set of labels."""
    test = trial.test
    predicted_by = answers_of(trial.model, test)
    for labels, chosen in trial.rows_by_labels.items():
        truth, site = trial.truth[chosen], places(test.rows)[chosen]
        for name, predicted in predicted_by.items():
            row: dict[str, object] = {"split": split, "labels": labels, "answers": name}
            ranges = intervals(truth, predicted[chosen], site)
            for figure, value in figures(truth, predicted[chosen]):
                row[figure] = value
                if figure in ranges:
                    row[f"{figure}_range"] = ranges[figure]
            yield row


def _class_rows(split: str, trial: Trial, classes: Sequence[str]) -> Iterator[dict[str, object]]:
    for labels in trial.rows_by_labels:
        for row in parts.class_figures(trial.predictions(labels), classes):
            if row["rows"]:
                yield {"split": split, "labels": labels} | row


def _ablation(trial: Trial, no_history: pd.DataFrame) -> Iterator[dict[str, object]]:
    """The figures with each source of inputs withheld in turn."""
    undisputed, inputs = ~trial.test.disputed, trial.test.inputs
    views = {"nothing": inputs, "history": no_history}
    for source, names in trial.test.context_inputs.items():
        tile = {"ndvi_tile": None} if source == "ndvi" else {}
        if set(names) & set(trial.model.card.inputs) or (tile and trial.model.images):
            views[source] = inputs.assign(**dict.fromkeys(names, np.nan), **tile)
    for source, view in views.items():
        predicted = predicted_classes(trial.model, view[undisputed], trial.test.rows[undisputed])
        yield {"withheld": source} | dict(figures(trial.truth[undisputed], predicted))


def _add_shap_values(page: Page, trial: Trial) -> None:
    names = trial.model.card.inputs
    random = np.random.default_rng(0)
    table = trial.test.inputs[names].to_numpy(np.float64)
    rows = random.permutation(table)[:_SHAP_ROWS]
    background = random.permutation(table)[:_SHAP_BACKGROUND_ROWS]

    def p_fire(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return trial.model.p_fire(pd.DataFrame(values, columns=names).assign(ndvi_tile=None))

    labels = [column_of("inputs", name).label for name in names]
    explainer = shap.PermutationExplainer(p_fire, background, feature_names=labels, seed=0)
    explanation = explainer(rows, max_evals=2 * len(names) + 1, silent=True)
    mean_effects = np.abs(explanation.values).mean(axis=0)
    page.data["shap"] = dict(zip(names, mean_effects.tolist(), strict=True))
    note = (
        f"SHAP values of {len(rows)} test rows, without tiles. A dot is a detection, and "
        "one on the right was pushed towards fire by that input. Grey is a missing value."
    )
    with page.plot("Which inputs matter", note, height=5.6, width=11) as (panel,):
        shap.plots.beeswarm(
            explanation,
            max_display=_SHAP_INPUTS_SHOWN,
            group_remaining_features=False,
            ax=panel,
            plot_size=None,
            color_bar_label="The input's value",
            show=False,
        )
        panel.set_xlabel("SHAP value (effect on the probability of fire)")
        panel.set_ylabel("Input, the strongest first")
        panel.tick_params(axis="y", labelsize=10)


def _mistakes(trial: Trial) -> pd.DataFrame:
    """The undisputed rows on which the model is most wrong about fire, one for each site."""
    test = trial.test
    rows = test.rows[["id"]].assign(
        label=np.array(schema.CLASSES)[test.classes], site=places(test.rows)
    )
    rows = rows.join(trial.answer[["class", "p_fire", "reason"]])
    rows = rows.assign(error=(rows["p_fire"] - test.is_fire).abs())
    predicted_fire = rows["class"] == schema.CLASSES[schema.FIRE]
    wrong = rows[(predicted_fire != test.is_fire) & ~test.disputed]
    worst = wrong.sort_values("error", ascending=False).drop_duplicates("site")
    return worst.drop(columns=["site", "error"])[:SHOWN]
