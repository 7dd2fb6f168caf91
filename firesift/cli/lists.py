"""Fetch the published lists for a command, and tell the user."""

from typing import TYPE_CHECKING

from firesift.cli import output

if TYPE_CHECKING:
    from firesift.storage.workspace import Workspace


def prepare_lists(workspace: "Workspace", for_training: bool = False) -> None:
    from firesift.flows.lists import prepare

    prepare.prepare_lists(
        workspace, lambda text: output.warn(text, "Note"), output.warn, for_training
    )
