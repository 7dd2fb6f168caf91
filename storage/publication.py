"""A region's folder of layers, and what its nightly runs remember."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from firesift.core.coverage import DayRange
from firesift.core.errors import InputError, WorkspaceError
from firesift.core.region import Region
from firesift.storage.damage import read_or_set_aside
from firesift.storage.files import InUseError, write_bytes, write_json
from firesift.storage.notes import add_notice
from firesift.storage.parquet import write_parquet
from firesift.storage.region_files import read_area, read_record, read_table
from firesift.storage.stamps import Stamps, file_stamp, files_stamp
from firesift.storage.workspace import Workspace


class RegionState:
    """Small records, such as `published`, `run` and `grades`, and tables such as `sites`.

    A damaged file is set aside, and then counts as not yet written.
    """

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.name, self._folder = name, workspace.root / "regions" / name
        self._workspace = workspace
        self.layers = workspace.root / "layers" / name

    @classmethod
    def all(cls, workspace: Workspace) -> list["RegionState"]:
        paths = sorted(workspace.root.glob("regions/*/area.wkb"))
        return [
            cls(workspace, path.parent.name)
            for path in paths
            if read_or_set_aside(workspace, path, read_area)
        ]

    def region(self) -> Region:
        return Region(self.name, read_area(self._folder / "area.wkb"))

    def claim(self, region: Region) -> None:
        """Record the region's outline, which may be redrawn but not swapped for another place."""
        claimed = read_or_set_aside(self._workspace, self._folder / "area.wkb", read_area)
        if claimed is not None:
            one, other = region.area.envelope, claimed.envelope
            if (one & other).area < (one | other).area / 2:
                raise InputError(
                    f"This workspace has the layers of another area called {self.name}. Rename the "
                    f"region's file, or remove {self._folder}."
                )
        if claimed != region.area:
            with suppress(WorkspaceError):  # a full disk must not stop a first night's alerts
                write_bytes(self._folder / "area.wkb", region.area.wkb)

    def read(self, record: str) -> dict[str, Any]:
        return (
            read_or_set_aside(self._workspace, self._folder / f"{record}.json", read_record) or {}
        )

    def write(self, record: str, value: dict[str, Any]) -> None:
        write_json(self._folder / f"{record}.json", value)

    def table(self, name: str) -> pd.DataFrame | None:
        path = self._folder / f"{name}.parquet"
        return read_or_set_aside(self._workspace, path, read_table)

    def keep_table(self, name: str, rows: pd.DataFrame) -> None:
        write_parquet(self._folder / f"{name}.parquet", rows)

    def table_stamp(self, name: str) -> str:
        return file_stamp(self._folder / f"{name}.parquet")

    def stamps(self) -> Stamps:
        """What the region's stages last worked from."""
        return Stamps(self._workspace, self._folder / "stamps.json")

    def last_run_at(self) -> datetime | None:
        run = self.read("run")
        return datetime.fromisoformat(run["at"]) if run else None

    def published_at(self) -> datetime | None:
        published = self.read("published")
        return datetime.fromisoformat(published["as_of"]) if published else None


class Publication:
    """Where one run publishes. A replay of an earlier night leaves all that is live alone."""

    def __init__(
        self, workspace: Workspace, region: Region, as_of: datetime, may_be_replay: bool
    ) -> None:
        self.state, self._as_of = RegionState(workspace, region.name), as_of
        self._workspace = workspace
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
        # Days since the first run whose layer is still to be written.
        self.gaps = set(map(date.fromisoformat, last.get("gaps", [])))
        # The files that this run could not replace.
        self.left_old: set[Path] = set()
        self.folder = folder
        self.page, self.geopackage = folder / "map.html", folder / "firesift.gpkg"
        self.report = folder / "report.html"

    def layer(self, name: object) -> Path:
        return self.folder / f"{name}.geojson"

    def stamp(self, layer_names: Iterable[str]) -> str:
        """Of the pages and these layers, so that one which is deleted or damaged is noticed."""
        return files_stamp([self.page, self.geopackage, self.report, *map(self.layer, layer_names)])

    @contextmanager
    def unless_in_use(self) -> Iterator[None]:
        """A file that can't be replaced ends only this block, and the operator is told."""
        try:
            yield
        except InUseError as error:
            self.left_old.add(error.path)
            add_notice(self._workspace, f"{error} The next run tries again.")

    def record_run(self, region_text: str | None, error: str | None) -> None:
        if not self.is_replay:
            self.state.write(
                "run", {"at": self._as_of.isoformat(), "region": region_text, "error": error}
            )

    def finish(self, watched: set[date]) -> None:
        """`watched` are the days whose layers this run was to write."""
        since_last_run = DayRange((self.previous or self._as_of).date(), self._as_of.date())
        self.gaps = self.gaps.union(since_last_run) - watched
        self.gaps |= {day for day in watched if self.layer(day) in self.left_old}
        if not self.is_replay:
            record = {"as_of": self._as_of.isoformat(), "gaps": sorted(map(str, self.gaps))}
            self.state.write("published", record)
