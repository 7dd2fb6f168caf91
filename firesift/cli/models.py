"""Commands that train models and choose among them."""

from enum import StrEnum
from typing import Annotated

import typer

from firesift.cli import output
from firesift.cli.options import JsonOption, WorkspaceOption

models = typer.Typer()


class Kind(StrEnum):
    TREES = "trees"


def train(
    model: Annotated[Kind, typer.Option(help="The kind of model.")] = Kind.TREES,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Fixes every random choice.")] = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train, evaluate and register a model on the stored labels."""
    from firesift.flows.train import train
    from firesift.storage.workspace import Workspace

    with output.progress():
        trained = train(Workspace(workspace), seed)
    if as_json:
        return output.say_json(trained)
    output.say(f"Trained {trained.card.id}. On the last days, which it did not learn from:\n")
    output.say_table(
        ("", "labels", "rows", "accuracy", "fire recall", "other recall"),
        [
            (name, labels, *figures.model_dump().values())
            for name, by_labels in trained.card.forward.items()
            for labels, figures in by_labels.items()
        ],
    )
    output.say(
        f"\nIt {'now serves' if trained.took_over else 'does not take over'}: {trained.why}."
    )
    if not trained.took_over:
        output.say(f"To serve it anyway: firesift models promote {trained.card.id}")


@models.callback(invoke_without_command=True)
def list_models(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """List the models, or choose the one that serves."""
    context.obj = workspace
    if context.invoked_subcommand:
        return None
    from firesift.flows.choice import list_models
    from firesift.storage.workspace import Workspace

    cards = list_models(Workspace(workspace))
    if as_json:
        return output.say_json([card.model_dump() | {"serving": serves} for card, serves in cards])
    output.say_table(
        ("model", "serving", "test rows", "accuracy", "fire recall", "other recall"),
        [
            (card.id, "yes" * serves, *card.forward["model"]["undisputed"].model_dump().values())
            for card, serves in cards
        ],
    )
    return None


@models.command()
def promote(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="An id, a kind, starter, or previous to roll back.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Make a model serve, whatever its figures."""
    from firesift.flows.choice import promote
    from firesift.storage.workspace import Workspace

    output.say(f"{promote(Workspace(workspace or context.obj), model).id} now serves.")
