"""Whether a scored photo shows each fire."""

from datetime import datetime, timedelta

import pandas as pd

from firesift.core.fires import ACTIVE_HOURS, BEFORE_AN_EVENT
from firesift.features.sightings import with_confirmations
from firesift.fires.facts.fact import Fact, FactColumn
from firesift.fires.record import FireRecord
from firesift.storage.photos import PhotoStore
from firesift.storage.workspace import Workspace

_COLUMNS = {
    "confirmed": FactColumn("Confirmed", "Whether a photo shows the fire", dtype="bool"),
    "confirmed_by": FactColumn("Confirming photo", "The id of the first photo that shows the fire"),
}


def _look_up(record: FireRecord, fires: pd.DataFrame, now: datetime) -> pd.DataFrame:
    start = fires["first_seen"].min() - BEFORE_AN_EVENT
    end = min(fires["last_seen"].max() + timedelta(hours=ACTIVE_HOURS), record.until)
    return with_confirmations(fires, PhotoStore(record.workspace).read(start, end))


def _stamp(workspace: Workspace, now: datetime) -> str:
    return PhotoStore(workspace).stamp()


PHOTOS = Fact(_COLUMNS, _look_up, _stamp)
