"""Stored context, joined to detections."""

from typing import Any

import pandas as pd

from firesift.flows.context.sources import SOURCES
from firesift.storage.workspace import Workspace


def context_columns() -> dict[str, Any]:
    """The type of each column that a source adds to detections."""
    return {name: dtype for source in SOURCES for name, dtype in source.columns.items()}


def with_context(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with the columns of each source that the workspace has anything from."""
    parts = [rows]
    for source in SOURCES:
        if source.table(workspace).exists():
            parts.append(source.look_up(workspace, rows)[list(source.columns)])
    return pd.concat(parts, axis=1)
