"""A region's folder of layers, and what its nightly runs remember."""

from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import shapely

from firesift.core.errors import InputError
from firesift.core.region import Region
from firesift.storage.files import read_json, replacing, write_bytes, write_json
from firesift.storage.parquet import read_parquet
from firesift.storage.workspace import Workspace


class RegionState:
    """Small records, such as `published`, `run` and `grades`, and tables such as `events`."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.name, self._folder = name, workspace.root / "regions" / name
        self.layers = workspace.root / "layers" / name

    @classmethod
    def all(cls, workspace: Workspace) -> list["RegionState"]:
        return [
            cls(workspace, p.parent.name) for p in sorted(workspace.root.glob("regions/*/area.wkb"))
        ]

    def region(self) -> Region:
        return Region(self.name, shapely.from_wkb((self._folder / "area.wkb").read_bytes()))

    def claim(self, region: Region) -> None:
        """Record the region's outline, which may be redrawn but not swapped for another place."""
        if (self._folder / "area.wkb").exists():
            one, other = region.area.envelope, self.region().area.envelope
            if (one & other).area < (one | other).area / 2:
                raise InputError(
                    f"This workspace has the layers of another area called {self.name}. Rename the "
                    f"region's file, or remove {self._folder}."
                )
        write_bytes(self._folder / "area.wkb", region.area.wkb)

    def read(self, record: str) -> dict[str, Any]:
        return dict(read_json(self._folder / f"{record}.json", {}))

    def write(self, record: str, value: dict[str, Any]) -> None:
        write_json(self._folder / f"{record}.json", value)

    def table(self, name: str) -> pd.DataFrame | None:
        path = self._folder / f"{name}.parquet"
        return read_parquet(path) if path.exists() else None

    def keep_table(self, name: str, rows: pd.DataFrame) -> None:
        with replacing(self._folder / f"{name}.parquet") as file:
            rows.to_parquet(file, index=False)


class Layers:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.page, self.geopackage = folder / "map.html", folder / "firesift.gpkg"

    def layer(self, name: object) -> Path:
        return self.folder / f"{name}.geojson"


class Publication(Layers):
    """Where one run publishes. A replay of an earlier night leaves all that is live alone."""

    def __init__(
        self, workspace: Workspace, region: Region, as_of: datetime, may_be_replay: bool
    ) -> None:
        self.state, self._as_of = RegionState(workspace, region.name), as_of
        self.state.claim(region)
        folder = self.state.layers
        last = self.state.read("published")
        self.is_replay = (
            may_be_replay and bool(last) and datetime.fromisoformat(last["as_of"]) > as_of
        )
        if self.is_replay:
            folder = folder / "replays" / f"{as_of.astimezone(UTC):%Y%m%dT%H%M%SZ}"
            last = {}
        # The last run's time. It is in the future only if a clock was wrong.
        self.previous = min(datetime.fromisoformat(last["as_of"]), as_of) if last else None
        # Days since the first run that have no layer, because they had no data.
        self.gaps = set(map(date.fromisoformat, last.get("gaps", [])))
        super().__init__(folder)

    def record_run(self, region_text: str | None, error: str | None) -> None:
        if not self.is_replay:
            self.state.write(
                "run", {"at": self._as_of.isoformat(), "region": region_text, "error": error}
            )

    def finish(self) -> None:
        if not self.is_replay:
            record = {"as_of": self._as_of.isoformat(), "gaps": sorted(map(str, self.gaps))}
            self.state.write("published", record)
