"""The folder `gis/`, and the published layers that the season is filled from."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
from pydantic import AwareDatetime, BaseModel

from firesift.core.season import TABLES, SeasonTable
from firesift.storage.damage import read_or_set_aside, set_aside
from firesift.storage.files import DamagedError, damaged, is_local, read_shaped, write_bytes
from firesift.storage.season_schema import ARROW_TYPES, empty_season
from firesift.storage.styles import Style
from firesift.storage.workspace import Workspace

# An object can only be replaced whole, which is too much for every hour.
_UPLOAD_EVERY = timedelta(hours=23)
_BEFORE_ID = b'{"type":"Feature","id":"'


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

    def prepare(self, styles: Mapping[str, Style]) -> None:
        """Make sure that there is a file to update."""
        if not self.geopackage.exists():
            self._start(self._published.read_bytes() if self._published.exists() else None, styles)

    def has_upload(self) -> bool:
        return not is_local(self._folder) and self._published.exists()

    def restore_upload(self, styles: Mapping[str, Style]) -> None:
        self._start(self._published.read_bytes(), styles)

    def replace_damaged(self, error: DamagedError, styles: Mapping[str, Style]) -> None:
        if self._published.exists():
            set_aside(self._workspace, self._published, error)
        self._start(None, styles)

    def _start(self, content: bytes | None, styles: Mapping[str, Style]) -> None:
        for ending in ("-journal", "-wal", "-shm"):  # SQLite would apply them to the new file
            Path(f"{self.geopackage}{ending}").unlink(missing_ok=True)
        write_bytes(self.geopackage, content or empty_season(styles))
        for table in TABLES:
            path = self._folder / "styles" / table.name
            write_bytes(path.with_suffix(".sld"), styles[table.name].sld(table).encode())
            write_bytes(path.with_suffix(".qml"), styles[table.name].qml(table).encode())

    def upload_if_due(self) -> None:
        if is_local(self._folder):
            return
        with suppress(FileNotFoundError):
            if datetime.now(UTC) - written_at(self._published) < _UPLOAD_EVERY:
                return
        write_bytes(self._published, self.geopackage.read_bytes())

    def postgis_state(self) -> PostgisState:
        read = partial(read_shaped, shape=PostgisState)
        state = read_or_set_aside(self._workspace, self._folder / "postgis.json", read)
        return state or PostgisState()

    def keep_postgis_state(self, state: PostgisState) -> None:
        write_bytes(self._folder / "postgis.json", state.model_dump_json().encode())

    def dated_layers(self) -> dict[date, list[Path]]:
        """Every region's layers of detections, by day."""
        layers: dict[date, list[Path]] = {}
        for path in self._workspace.root.glob("layers/*/????-??-??.geojson"):
            with suppress(ValueError):
                layers.setdefault(date.fromisoformat(path.stem), []).append(path)
        return layers

    def site_layers(self) -> list[Path]:
        return list(self._workspace.root.glob("layers/*/sites.geojson"))


def written_at(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def feature_lines(path: Path) -> dict[str, bytes]:
    """The features of a GeoJSON layer of ours by id, unparsed. It has one on each line."""
    content = path.read_bytes()
    start, end = content.find(b"\n"), content.rfind(b"\n]")
    if start == end != -1:
        return {}
    lines = content[start + 1 : end].split(b",\n")
    if end == -1 or not all(line.startswith(_BEFORE_ID) for line in lines):
        raise damaged(path, "it is not as firesift wrote it")
    at = len(_BEFORE_ID)
    return {line[at : line.find(b'"', at)].decode(errors="replace"): line for line in lines}


def parse_points(lines: list[bytes], table: SeasonTable, source: Path) -> pd.DataFrame:
    """A row for each of `feature_lines`, with nulls for the table's columns that they lack."""
    types = {name: ARROW_TYPES[kind] for name, kind in table.own_columns.items()}
    geometry = pa.struct({"coordinates": pa.list_(pa.float64())})
    shape = pa.schema({"properties": pa.struct(types), "geometry": geometry})
    try:
        features = pyarrow.json.read_json(
            pa.BufferReader(b"\n".join(lines)),
            pyarrow.json.ReadOptions(use_threads=False),
            pyarrow.json.ParseOptions(shape, unexpected_field_behavior="ignore"),
        )
        rows = pa.Table.from_struct_array(features["properties"]).to_pandas(use_threads=False)
        coordinates = pc.struct_field(features["geometry"], "coordinates")
        for number, name in enumerate(("longitude", "latitude")):
            rows[name] = pc.list_element(coordinates, number).to_numpy()
    except pa.ArrowException as error:
        raise damaged(source, error) from None
    if len(rows) != len(lines) or rows[["id", "longitude", "latitude"]].isna().any(axis=None):
        raise damaged(source, "it is not as firesift wrote it")
    return pd.DataFrame(rows)
