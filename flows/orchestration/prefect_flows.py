"""The flows of commands. Their parameters name a workspace and hold no secret."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prefect import flow

from firesift.flows.backfill import Backfilled, choose, chosen_parts, run_backfill, unit_of
from firesift.flows.detections.regions import select
from firesift.flows.opening import open_workspace
from firesift.flows.orchestration import display
from firesift.flows.orchestration.prefect_tasks import PrefectTasks
from firesift.flows.tasks import IncompleteError
from firesift.models.card import Recipe

if TYPE_CHECKING:
    from firesift.flows.train import Trained


@flow(name="firesift-backfill", flow_run_name="backfill", persist_result=False)
def backfill(
    workspace: str | None = None,
    region: str | None = None,
    first: date | None = None,
    last: date | None = None,
    only: list[str] | None = None,
    wait: bool = False,
) -> Backfilled:
    """Pull past detections and their context.

    Args:
        workspace: A folder or an s3:// address. By default, the worker's FIRESIFT_WORKSPACE.
        region: A country, a box or a vector file. Without it, stored detections get context.
        first: The first UTC day.
        last: The last UTC day.
        only: firms, or context sources such as weather. By default, all.
        wait: Sleep when a quota ends, and go on.
    """
    display.name_run("backfill", [display.region_label(region or "stored")])
    opened = open_workspace(workspace)
    parts = chosen_parts(only)
    with display.logs_shown():
        selection = choose(opened, region, first, last, parts)
        done = run_backfill(selection, parts, wait, PrefectTasks(opened.settings))
    counts: dict[str, int] = {}
    for name, count in done.new.items():
        by_status = done.by_status.get(name) or {"added": count}
        counts |= {f"{name}, {unit_of(name)} {status}": n for status, n in by_status.items()}
    counts["failed partitions"] = len(done.failures)
    display.show_counts("Backfill", counts, [*done.failures, *done.notes])
    if done.failures:
        raise IncompleteError(display.failure_summary(done.failures), done)
    return done


@flow(name="firesift-train", flow_run_name="train", persist_result=False)
def training(
    workspace: str | None = None,
    recipe: Recipe = Recipe(),  # noqa: B008
    region: str | None = None,
    first: date | None = None,
    last: date | None = None,
    dataset: Path | None = None,
) -> Any:
    """Train, test and register a model on the stored labels.

    Args:
        workspace: A folder or an s3:// address. By default, the worker's FIRESIFT_WORKSPACE.
        recipe: The kind of model, and how to train it.
        region: A country, a box or a vector file. By default, everywhere.
        first: The first UTC day.
        last: The last UTC day.
        dataset: An export to learn from, in place of the workspace's rows.
    """
    from firesift.flows.train import train  # a night shouldn't load the training libraries

    display.name_run("train", [recipe.kind])
    opened = open_workspace(workspace)
    with display.logs_shown():
        selection = select(opened, region, first, last)
        trained = train(selection, recipe, PrefectTasks(opened.settings), dataset)
    show_training(trained)
    return trained


def show_training(trained: "Trained") -> None:
    card = trained.card
    counts: dict[str, object] = {"model": card.id}
    counts |= {f"{name} rows learnt": count for name, count in card.rows_by_class.items()}
    for name, by_labels in card.figures.items():
        for figure, value in by_labels["undisputed"].model_dump().items():
            counts[f"test {figure.replace('_', ' ')}, {name}"] = value and round(value, 4)
    counts["takes over"] = f"{'yes' if trained.took_over else 'no'}: {trained.why}"
    display.show_counts("Training", counts)
