"""The areas and assets in users' files. A file that can't be used gives way to its last copy."""

import hashlib
from functools import lru_cache
from pathlib import Path

import pandas as pd
import shapely

from firesift.core.errors import InputError
from firesift.storage import last_good
from firesift.storage.notes import add_notice
from firesift.storage.workspace import Workspace

# As stored, with shapes as WKB.
_COLUMNS = ["file", "name", "kind", "geometry"]


def user_areas(workspace: Workspace) -> pd.DataFrame:
    """One row a name: `name`, and `geometry` in WGS 84."""
    return _joined(_features(workspace, "areas"))[["name", "geometry"]]


def user_assets(workspace: Workspace) -> pd.DataFrame:
    """One row a name: `name`, `kind`, and `geometry` in WGS 84."""
    return _joined(_features(workspace, "assets"))


def places_fingerprint(workspace: Workspace) -> str:
    """A text that changes when the areas or assets in use do."""
    content = hashlib.sha256()
    for setting in ("areas", "assets"):
        for _, name, kind, shape in _features(workspace, setting).itertuples(index=False):
            content.update(f"{setting} {name!r} {kind!r}".encode() + shape)
    return content.hexdigest()[:20]


def _joined(features: pd.DataFrame) -> pd.DataFrame:
    shapes = shapely.from_wkb(features["geometry"].to_numpy(object))
    features = features.assign(geometry=shapes).astype({"name": "str", "kind": "str"})
    joined = features.drop_duplicates("name")
    shape_of = dict(zip(joined["name"], joined["geometry"], strict=True))
    for name, parts in features[features["name"].duplicated(keep=False)].groupby("name"):
        shape_of[name] = shapely.union_all(parts["geometry"].to_numpy(object))
    joined = joined[["name", "kind"]].reset_index(drop=True)
    return joined.assign(geometry=pd.Series(list(shape_of.values()), dtype=object))


def _features(workspace: Workspace, setting: str) -> pd.DataFrame:
    paths: tuple[Path, ...] = getattr(workspace.settings, setting)
    tables, faults = [], []
    for path in paths:
        try:
            tables.append(
                _read(
                    setting,
                    path,
                    workspace.settings.name_columns,
                    workspace.settings.encoding,
                    _version(path),
                )
            )
        except (InputError, OSError) as error:
            if not workspace.exists():  # there is no copy, and no operator to tell
                raise
            faults.append(error)
    if faults:
        kept = last_good.kept_table(workspace, setting, _COLUMNS)
        instead = "the run did without"
        if kept is not None:
            kept = kept[~kept["file"].isin([table["file"].iloc[0] for table in tables])]
            if len(kept):
                tables.append(kept)
                instead = "its last good copy is in use"
        for fault in faults:
            add_notice(workspace, f"A file of {setting} can't be used, so {instead}: {fault}")
    if not tables:
        return pd.DataFrame(columns=_COLUMNS)
    features = pd.concat(tables, ignore_index=True)
    if workspace.exists() and not workspace.read_only:
        last_good.keep_table(workspace, setting, features)
    return features


def _version(path: Path) -> str:
    """Changes when the file does, or one beside it such as a shapefile's table."""
    parts = sorted(part for part in path.parent.glob("*") if part.stem == path.stem)
    return repr([(part.name, part.stat().st_size, part.stat().st_mtime_ns) for part in parts])


@lru_cache(maxsize=32)
def _read(
    setting: str, path: Path, name_columns: tuple[str, ...], encoding: str, version: str
) -> pd.DataFrame:
    """A run asks many times, and reads each `version` of a file once."""
    # The readers are slow to load.
    from firesift.connectors.files.user_places import read_areas, read_assets

    if setting == "areas":
        features = read_areas(path, name_columns, encoding).assign(kind="area")
    else:
        features = read_assets(path, name_columns, encoding)
    shapes = shapely.to_wkb(features["geometry"].to_numpy(object))
    return features.assign(file=str(path.resolve()), geometry=shapes)[_COLUMNS]
