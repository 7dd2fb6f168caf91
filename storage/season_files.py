"""The folder `gis/`."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from firesift.storage.damage import read_or_set_aside, set_aside
from firesift.storage.files import DamagedError, is_local, read_shaped, write_bytes
from firesift.storage.season_schema import Styles, complete_layout, empty_season
from firesift.storage.workspace import Workspace

# An object can only be replaced whole, which is too much for every hour.
_UPLOAD_EVERY = timedelta(hours=23)


class PostgisState(BaseModel):
    # The last run after which the database was up to date.
    current_at: AwareDatetime | None = None
    error: str | None = None


class SeasonFiles:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.root / "gis"
        self._published = self._folder / "season.gpkg"
        # SQLite needs a disk, so an S3 workspace has a working copy on this machine.
        self.local_folder = (
            self._folder if is_local(self._folder) else workspace.local_folder("gis")
        )
        self.geopackage = self.local_folder / "season.gpkg"

    def prepare(self, styles: Styles) -> None:
        """Make sure that there is a file to update."""
        if not self.geopackage.exists():
            self._start(self._published.read_bytes() if self._published.exists() else None, styles)

    def has_upload(self) -> bool:
        return not is_local(self._folder) and self._published.exists()

    def restore_upload(self, styles: Styles) -> None:
        self._start(self._published.read_bytes(), styles)

    def replace_damaged(self, error: DamagedError, styles: Styles) -> None:
        if self._published.exists():
            set_aside(self._workspace, self._published, error)
        self._start(None, styles)

    def _start(self, content: bytes | None, styles: Styles) -> None:
        for ending in ("-journal", "-wal", "-shm"):  # SQLite would apply them to the new file
            Path(f"{self.geopackage}{ending}").unlink(missing_ok=True)
        write_bytes(self.geopackage, content or empty_season([table for table, _ in styles]))

    def bring_up_to_date(self, database: sqlite3.Connection, styles: Styles) -> None:
        """The open file's layout, and the files of its styles."""
        if complete_layout(database, styles):
            for table, style in styles:
                path = self._folder / "styles" / table.name
                write_bytes(path.with_suffix(".sld"), style.sld(table).encode())
                write_bytes(path.with_suffix(".qml"), style.qml().encode())

    def upload_if_due(self) -> None:
        if is_local(self._folder):
            return
        with suppress(FileNotFoundError):
            uploaded_at = datetime.fromtimestamp(self._published.stat().st_mtime, UTC)
            if datetime.now(UTC) - uploaded_at < _UPLOAD_EVERY:
                return
        write_bytes(self._published, self.geopackage.read_bytes())

    def postgis_state(self) -> PostgisState:
        read = partial(read_shaped, shape=PostgisState)
        state = read_or_set_aside(self._workspace, self._folder / "postgis.json", read)
        return state or PostgisState()

    def keep_postgis_state(self, state: PostgisState) -> None:
        write_bytes(self._folder / "postgis.json", state.model_dump_json().encode())
