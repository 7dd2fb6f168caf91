"""What earlier pulls learnt from FIRMS. It only saves requests, so losing it loses nothing."""

from datetime import date

from pydantic import AwareDatetime, BaseModel, ValidationError

from firesift.core.coverage import DayRange, SatelliteDay
from firesift.core.region import Region
from firesift.storage.coverage import area_name
from firesift.storage.damage import set_aside
from firesift.storage.files import write_bytes
from firesift.storage.workspace import Workspace


class FeedState(BaseModel):
    pulled_at: AwareDatetime
    # When a feed was last read that reached back to every unsettled day from `first_day` on.
    swept_at: AwareDatetime
    first_day: date
    recorded_days: list[date] = []
    newest_row: AwareDatetime | None = None
    empty_since: date | None = None
    # The feed last read, and what tells whether it has changed since.
    span: str = ""
    validators: dict[str, str] = {}


class FirmsState(BaseModel):
    # By product and feed region.
    feeds: dict[str, FeedState] = {}
    # By satellite.
    last_seen: dict[str, date] = {}
    availability: dict[str, DayRange] = {}
    # By source: recent days that it was seen to lack, though it may list them later.
    outages: dict[str, list[date]] = {}
    listed_holes: list[SatelliteDay] = []
    # A fingerprint of the days that the archives did not hold when they were last asked.
    unarchived: str = ""
    # By chore, such as reading the index of archives.
    done_at: dict[str, AwareDatetime] = {}


class FirmsStateFile:
    def __init__(self, workspace: Workspace, region: Region) -> None:
        self._workspace = workspace
        self._path = workspace.root / "downloads" / "firms" / f"{area_name(region.area)}.json"

    def read(self) -> FirmsState:
        try:
            return FirmsState.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return FirmsState()
        except ValidationError:
            set_aside(self._workspace, self._path, "it is no record of pulls")
            return FirmsState()

    def write(self, state: FirmsState) -> None:
        write_bytes(self._path, state.model_dump_json().encode())
