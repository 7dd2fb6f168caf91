"""Learn from labelled detections, register the model, and let it take over if it earns that."""

from dataclasses import dataclass
from pathlib import Path

from firesift.dataset.labelled import Labelled
from firesift.flows.modelling.assembly import labelled
from firesift.flows.modelling.registry import images_for, load_model, promote
from firesift.flows.tasks import Tasks
from firesift.models.card import Card, Recipe
from firesift.models.comparison import should_take_over
from firesift.models.examples import Examples
from firesift.models.input_choice import chosen_inputs
from firesift.models.serving import Model
from firesift.models.training import train_model
from firesift.storage.registry import Registry
from firesift.storage.selection import Selection
from firesift.storage.workspace import Workspace


@dataclass(frozen=True)
class Trained:
    card: Card
    took_over: bool
    why: str


def fit(workspace: Workspace, data: Labelled, examples: Examples, recipe: Recipe) -> Model:
    """Train a model. A stopped training of the same rows and recipe resumes at its last epoch."""
    job = f"{examples.fingerprint()} {recipe.model_dump_json()} {examples.part.tobytes().hex()}"
    with workspace.checkpoints(job) as folder:
        images, threads = images_for(data.tiles, recipe), workspace.settings.training_threads
        model = train_model(examples, recipe, folder, threads, images)
    lineage = data.lineage(examples)
    return model.with_card(lineage=lineage, simulated=lineage.settings["simulated"] == "True")


def train(
    selection: Selection, recipe: Recipe, tasks: Tasks, dataset: Path | None = None
) -> Trained:
    recipe.require_libraries()
    data = tasks.run("read labels", labelled, selection, dataset)
    chosen_inputs(recipe, data.sources)  # a mistyped name is told before the long part
    examples = tasks.run("assemble", data.to_learn, recipe)
    model = tasks.run(f"fit {recipe.kind}", fit, selection.workspace, data, examples, recipe)
    return tasks.run("register", _register, selection.workspace, model, examples)


def _register(workspace: Workspace, model: Model, examples: Examples) -> Trained:
    Registry(workspace).add(model.card.id, model.files())
    if model.card.simulated and not workspace.simulated:
        return Trained(model.card, False, "it learnt from simulated data")
    took_over, why = should_take_over(model, load_model(workspace), examples)
    if took_over:
        promote(workspace, model.card.id)
    return Trained(model.card, took_over, why)
