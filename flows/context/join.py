"""Stored context, joined to detections."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from firesift.flows.context.sources import SOURCES
from firesift.storage.workspace import Workspace


def context_columns() -> dict[str, Any]:
    """The type of each column that a source adds to detections."""
    return {name: dtype for source in SOURCES for name, dtype in source.columns.items()}


def with_context(
    workspace: Workspace, rows: pd.DataFrame, wanted: Collection[str] | None = None
) -> pd.DataFrame:
    """The rows, with the columns of each source that the workspace has anything from."""
    parts = [rows]
    for source in SOURCES:
        is_wanted = wanted is None or any(name in wanted for name in source.columns)
        if is_wanted and source.table(workspace).exists():
            parts.append(source.look_up(workspace, rows)[list(source.columns)])
    return pd.concat(parts, axis=1)
