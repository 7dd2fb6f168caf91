"""Two LSTMs and two 1-D CNNs, each with and without day or night, that vote."""

from functools import partial

from torch import nn

from firesift.core import schema
from firesift.models.card import Epoch, Recipe
from firesift.models.networks import paper_ensemble
from firesift.models.networks.loop import Run, Samples, Schedule, TrainedNetwork, Vote, fit
from firesift.models.networks.scaling import Channels, Columns, Ramps, Table

SCHEDULE = Schedule("adamw", rate=2e-3, batch=512, epochs=8, weight_decay=0.05, cosine=True)
MEMBERS = ("lstm-daynight", "lstm", "cnn-daynight", "cnn")
MAJORITY = ("lstm-daynight", "lstm", "cnn")
_WIDTH = 128
_CHANNELS = 16


def default_member(kind: str, table: Table, columns: list[int]) -> nn.Module:
    ramps = Ramps(table[:, columns])
    # Built for a CNN too: its draws decide which first weights a seed gives the other layers.
    body = [paper_ensemble.OneStepLstm(_WIDTH, _WIDTH), nn.BatchNorm1d(_WIDTH)]
    if kind == "cnn":
        # Columns have no order, so the dense layer before it learns one for the convolution.
        body = [
            Channels(_CHANNELS, _WIDTH // _CHANNELS),
            nn.Conv1d(_CHANNELS, 2 * _CHANNELS, 3, padding=1),
            nn.BatchNorm1d(2 * _CHANNELS),
            nn.SiLU(),
            nn.Conv1d(2 * _CHANNELS, _CHANNELS, 3, padding=1),
            nn.SiLU(),
            nn.Flatten(),
        ]
    return nn.Sequential(
        Columns(columns),
        ramps,
        nn.Linear(ramps.width, _WIDTH),
        nn.BatchNorm1d(_WIDTH),
        nn.SiLU(),
        nn.Dropout(0.15),
        *body,
        nn.Dropout(0.1),
        nn.Linear(_WIDTH, len(schema.CLASSES)),
    )


def fit_member(
    name: str,
    recipe: Recipe,
    names: list[str],
    table: Table,
    samples: tuple[Samples, Samples],
    run: Run,
) -> TrainedNetwork:
    """The scalers are fitted on `table`, whose columns have the `names`."""
    reads_night = "daynight" in name
    columns = [column for column, each in enumerate(names) if reads_night or each != "night"]
    if recipe.preset == "paper":
        return paper_ensemble.search(name, table, columns, samples, run)
    build = partial(default_member, name.partition("-")[0], table, columns)
    return fit(name, build, SCHEDULE, samples, run)


def fit_ensemble(
    recipe: Recipe, names: list[str], table: Table, samples: tuple[Samples, Samples], run: Run
) -> tuple[Vote, dict[str, list[Epoch]]]:
    """Train each member, and return their vote and curves."""
    members, curves = [], {}
    for name in MAJORITY if recipe.voting == "majority" else MEMBERS:
        member, curves[name] = fit_member(name, recipe, names, table, samples, run)
        members.append(member)
    return Vote(members, recipe.voting == "majority"), curves
