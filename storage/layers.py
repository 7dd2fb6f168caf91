"""GeoJSON layers (RFC 7946), and the folder in which a region's are published."""

from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from firesift.core.errors import InputError
from firesift.core.region import Region
from firesift.storage.files import read_json, replacing, write_json
from firesift.storage.workspace import Workspace

PROPERTIES = (
    *("id", "acquired_at", "class", "p_fire", "review", "reason", "model", "inputs"),
    *("satellite", "instrument", "frp", "confidence", "daynight"),
)
_ROWS_PER_WRITE = 50_000


def check_layer_path(path: Path) -> None:
    if path.suffix.lower() not in (".geojson", ".json") or path.is_dir():
        raise InputError(f"--out {path}: give a file name that ends in .geojson")


def write_layer(path: Path, scored: pd.DataFrame) -> None:
    """Write one point a line. GDAL takes about ten times as long over the same file."""
    with replacing(path) as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        for start in range(0, len(scored), _ROWS_PER_WRITE):
            features = _features(scored.iloc[start : start + _ROWS_PER_WRITE])
            file.write((b",\n" if start else b"\n") + ",\n".join(features).encode())
        file.write(b"\n]}\n")


def _features(scored: pd.DataFrame) -> list[str]:
    codes, times = pd.factorize(scored["acquired_at"])
    when = pd.Categorical.from_codes(codes, pd.DatetimeIndex(times).strftime("%Y-%m-%dT%H:%M:%SZ"))
    properties = scored[list(PROPERTIES)].assign(acquired_at=when)
    parts = (
        '{"type":"Feature","id":"',
        pa.array(scored["id"]).cast(pa.string()),
        '","geometry":{"type":"Point","coordinates":[',
        pa.array(scored["longitude"].round(7)).cast(pa.string()),
        ",",
        pa.array(scored["latitude"].round(7)).cast(pa.string()),
        ']},"properties":',
        pa.array(properties.to_json(orient="records", lines=True).splitlines()),
        "}",
    )
    return list(pc.binary_join_element_wise(*parts, "").to_pylist())


class Publication:
    """Where one run publishes. A replay of an earlier night leaves the live layers alone."""

    def __init__(self, workspace: Workspace, region: Region, as_of: datetime) -> None:
        self.folder = workspace.root / "layers" / region.name
        self._as_of, self._bounds = as_of, region.area.bounds
        state = read_json(self.folder / "published.json", {})
        one, other = shapely.box(*self._bounds), shapely.box(*state.get("bounds", self._bounds))
        if (one & other).area < (one | other).area / 2:
            raise InputError(
                f"{self.folder} holds the layers of another area with this name. Rename the "
                "region's file, or move that folder away."
            )
        if state and datetime.fromisoformat(state["as_of"]) > as_of:
            self.folder = self.folder / "replays" / f"{as_of.astimezone(UTC):%Y%m%dT%H%M%SZ}"
            state = {}
        self.previous = datetime.fromisoformat(state["as_of"]) if state else None
        # Days since the first run that have no layer, because they had no data.
        self.gaps = set(map(date.fromisoformat, state.get("gaps", [])))
        self.latest = self.folder / "latest.geojson"

    def dated(self, day: date) -> Path:
        return self.folder / f"{day}.geojson"

    def finish(self) -> None:
        state = {
            "as_of": self._as_of.isoformat(),
            "bounds": self._bounds,
            "gaps": sorted(map(str, self.gaps)),
        }
        write_json(self.folder / "published.json", state)
