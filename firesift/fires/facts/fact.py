"""What a fact about fires declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from firesift.core.columns import Column
from firesift.fires.record import FireRecord
from firesift.storage.workspace import Workspace


@dataclass(frozen=True)
class FactColumn(Column):
    # As pandas names it.
    dtype: str = "str"


@dataclass(frozen=True)
class Fact:
    columns: Mapping[str, FactColumn]
    # The columns for some of the record's fires, on their index, as of a time. It reads the fact's
    # own store and never the network, since alerts wait for it.
    look_up: Callable[[FireRecord, pd.DataFrame, datetime], pd.DataFrame]
    # Text that changes whenever that store does.
    stamp: Callable[[Workspace, datetime], str]
    # If not, it holds only for the hour of the run, and is left out of the season.
    is_lasting: bool = True
