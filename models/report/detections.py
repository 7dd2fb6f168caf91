"""The report on a model of detections."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shap
from numpy.typing import NDArray

from firesift.core import schema
from firesift.models.examples import Examples
from firesift.models.figures import baselines, classes_said, figures, intervals, sites
from firesift.models.report import parts
from firesift.models.report.page import Page
from firesift.models.serving import Model

_SHAP_ROWS = 100  # as in the paper
_SHAP_BACKGROUND_ROWS = 5
_SHAP_INPUTS_SHOWN = 15
_MISTAKES_SHOWN = 20
_SPLITS = (
    "Forward tests on the last days, and is the one to trust. Random is the paper's split, which "
    "puts a site on both sides. Places tests on blocks of the map that were not learnt from. "
    "Disputed rows are those labelled fire on a cell that was hot all year. Ranges are 95% "
    "intervals, from resampling sites."
)


@dataclass(frozen=True)
class Trial:
    """A model and the trees, both fitted without `test`."""

    model: Model
    trees: Model | None
    test: Examples

    @cached_property
    def answer(self) -> pd.DataFrame:
        return self.model.answer(self.test.inputs)

    @cached_property
    def truth(self) -> NDArray[np.int64]:
        return self.model.card.recipe.outputs_of(self.test.classes)

    def answers(self, disputed_too: bool = False) -> parts.Answers:
        chosen = ~self.test.disputed | disputed_too
        said, p_fire = self.answer["class"].cat.codes.to_numpy(), self.answer["p_fire"].to_numpy()
        return parts.Answers(self.truth[chosen], said[chosen], p_fire[chosen])


def detection_report(model: Model, trials: Mapping[str, Trial], no_history: pd.DataFrame) -> Page:
    """`no_history` has the forward test rows' inputs, as they would be on a first night."""
    card, forward = model.card, trials["forward"]
    page = Page(card.id, data={"model": card.model_dump(mode="json")})
    page.notes.append("Figures are against NASA's labels, which are often wrong at plants.")
    page.notes += ["The data is simulated: no figure here is an accuracy."] * card.simulated
    page.notes += [f"It was trained without {', '.join(card.absent)}."] * bool(card.absent)
    page.table(
        "figures", "Figures", _SPLITS, [r for name, t in trials.items() for r in _rows(name, t)]
    )
    answers = {name: trial.answers() for name, trial in trials.items()}
    by_class = [
        {"split": name, "labels": labels} | row
        for name, t in trials.items()
        for labels, each in (("undisputed", t.answers()), ("all labels", t.answers(True)))
        for row in parts.class_figures(each, card.recipe.outputs)
        if row["rows"]
    ]
    page.table("classes", "By class", "The parts below this one use undisputed rows.", by_class)
    parts.confusions(page, answers, card.recipe.outputs)
    parts.probabilities(page, answers)
    parts.learning_curves(page, card.curves)
    note = "The forward figures with one source withheld from the model, as when it is down."
    page.table("ablation", "What each source adds", note, _ablation(forward, no_history))
    _shap(page, forward)
    note = "The surest wrong answers of the forward test, one for each site."
    page.table("mistakes", "Worst mistakes", note, _mistakes(forward))
    return page


def _rows(split: str, trial: Trial) -> Iterator[dict[str, object]]:
    test, outputs_of = trial.test, trial.model.card.recipe.outputs_of
    others = baselines(test.inputs)
    if trial.trees:
        others["the trees"] = classes_said(trial.trees, test.inputs)
    answers = {"model": trial.answer["class"].cat.codes.to_numpy()}
    answers |= {name: outputs_of(said) for name, said in others.items()}
    for labels, chosen in (("undisputed", ~test.disputed), ("all labels", slice(None))):
        for name, said in answers.items():
            row: dict[str, object] = {"split": split, "labels": labels, "answers": name}
            ranges = intervals(trial.truth[chosen], said[chosen], sites(test.rows)[chosen])
            for figure, value in figures(trial.truth[chosen], said[chosen]):
                row |= {figure: value} | (
                    {f"{figure}_range": ranges[figure]} if figure in ranges else {}
                )
            yield row


def _ablation(trial: Trial, no_history: pd.DataFrame) -> Iterator[dict[str, object]]:
    trusted, inputs = ~trial.test.disputed, trial.test.inputs
    views = {"nothing": inputs, "history": no_history}
    for source, names in trial.test.context_inputs.items():
        tile = {"ndvi_tile": None} if source == "ndvi" else {}
        views[source] = inputs.assign(**dict.fromkeys(names, np.nan), **tile)
    for source, view in views.items():
        if source not in trial.model.card.absent:
            said = classes_said(trial.model, view[trusted])
            yield {"withheld": source} | dict(figures(trial.truth[trusted], said))


def _shap(page: Page, trial: Trial) -> None:
    names, random = trial.model.card.inputs, np.random.default_rng(0)
    table = trial.test.inputs[names].to_numpy(np.float64)
    rows, background = (random.permutation(table)[:n] for n in (_SHAP_ROWS, _SHAP_BACKGROUND_ROWS))

    def p_fire(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return trial.model.p_fire(pd.DataFrame(values, columns=names).assign(ndvi_tile=None))

    explainer = shap.PermutationExplainer(p_fire, background, seed=0)
    effects = explainer(rows, max_evals=2 * len(names) + 1, silent=True).values
    sizes = np.abs(effects).mean(0)
    page.data["shap"] = dict(zip(names, sizes.tolist(), strict=True))
    shown = np.argsort(sizes)[-_SHAP_INPUTS_SHOWN:]
    note = (
        f"Of {len(rows)} forward test rows, without tiles. Red is a high value, and blue a low one."
    )
    with page.plot("SHAP values", note, height=4.8) as (panel,):
        for line, column in enumerate(shown):
            level = pd.Series(rows[:, column]).rank(pct=True).fillna(0.5)
            jitter = random.uniform(-0.25, 0.25, len(rows))
            panel.scatter(
                effects[:, column], line + jitter, 9, level, cmap="coolwarm", vmin=0, vmax=1
            )
        panel.set_yticks(range(len(shown)), [names[column] for column in shown])
        panel.set(xlabel="effect on the probability of fire")


def _mistakes(trial: Trial) -> pd.DataFrame:
    test = trial.test
    rows = test.rows[["id"]].assign(
        label=np.array(schema.CLASSES)[test.classes], site=sites(test.rows)
    )
    rows = rows.join(trial.answer[["class", "p_fire", "reason"]])
    rows = rows.assign(error=(rows["p_fire"] - test.is_fire).abs())
    wrong = rows[((rows["class"] == schema.CLASSES[schema.FIRE]) != test.is_fire) & ~test.disputed]
    worst = wrong.sort_values("error", ascending=False).drop_duplicates("site")
    return worst.drop(columns=["site", "error"])[:_MISTAKES_SHOWN]
