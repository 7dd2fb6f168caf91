"""The areas and assets in users' files. A file that can't be used gives way to its last copy."""

import hashlib
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import shapely

from firesift.core.cells import KM_PER_DEGREE
from firesift.core.errors import InputError
from firesift.core.settings import Settings
from firesift.features.linking import connected
from firesift.storage import last_good
from firesift.storage.notes import add_notice
from firesift.storage.stamps import file_stamp, stamp_of
from firesift.storage.workspace import Workspace

# As stored, with shapes as WKB.
_COLUMNS = ["file", "name", "kind", "geometry"]
# Features of one name are one thing only this near each other. An area may have islands.
_JOINED_WITHIN_KM = {"areas": 50, "assets": 0.05}


class _Places(NamedTuple):
    versions: list[str]
    table: pd.DataFrame
    fingerprint: str


# A run asks many times.
_held: WeakKeyDictionary[Workspace, dict[str, _Places]] = WeakKeyDictionary()


def user_areas(workspace: Workspace) -> pd.DataFrame:
    """`name`, which no two share, and `geometry` in WGS 84."""
    return _places(workspace, "areas").table[["name", "geometry"]]


def user_assets(workspace: Workspace) -> pd.DataFrame:
    """`name`, which no two share, `kind`, and `geometry` in WGS 84."""
    return _places(workspace, "assets").table


def places_fingerprint(workspace: Workspace) -> str:
    """A text that changes when the areas or assets in use do."""
    return stamp_of(*(_places(workspace, setting).fingerprint for setting in _JOINED_WITHIN_KM))


def _places(workspace: Workspace, setting: str) -> _Places:
    held = _held.setdefault(workspace, {})
    versions = [_version(path) for path in getattr(workspace.settings, setting)]
    if setting not in held or held[setting].versions != versions:
        features = _features(workspace, setting)[["name", "kind", "geometry"]]
        hashes = pd.util.hash_pandas_object(features, index=False, categorize=False).to_numpy()
        table = _joined(features, _JOINED_WITHIN_KM[setting])
        held[setting] = _Places(versions, table, hashlib.sha256(hashes.tobytes()).hexdigest())
    return held[setting]


def _joined(features: pd.DataFrame, km: float) -> pd.DataFrame:
    """Features of one name become one where they meet. The rest are told apart by their places."""
    shapes = shapely.from_wkb(features["geometry"].to_numpy(object))
    features = features.assign(geometry=shapes).astype({"name": "str", "kind": "str"})
    shared = np.flatnonzero(features["name"].duplicated(keep=False))
    if not len(shared):
        return features
    from firesift.connectors.files.user_places import with_places

    names = pd.factorize(features["name"])[0][shared]
    one, other = shapely.STRtree(shapes[shared]).query(
        shapes[shared], "dwithin", km / KM_PER_DEGREE
    )
    meets = names[one] == names[other]
    whole = np.arange(len(features))
    whole[shared] = len(features) + connected(len(shared), one[meets], other[meets])
    is_first = ~pd.Series(whole).duplicated().to_numpy()
    for parts in pd.Series(shared).groupby(whole[shared]).indices.values():
        if len(parts) > 1:
            shapes[shared[parts[0]]] = shapely.union_all(shapes[shared[parts]])
    joined = features.assign(geometry=shapes)[is_first].reset_index(drop=True)
    namesakes = joined[joined["name"].duplicated(keep=False)]
    joined.loc[namesakes.index, "name"] = with_places(
        namesakes["name"], namesakes["geometry"].to_numpy(object)
    )
    return joined


def _features(workspace: Workspace, setting: str) -> pd.DataFrame:
    paths: tuple[Path, ...] = getattr(workspace.settings, setting)
    tables, faults = [], []
    for path in paths:
        try:
            tables.append(_read(setting, path, workspace.settings))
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
    return repr([(part, file_stamp(part)) for part in parts])


def _read(setting: str, path: Path, settings: Settings) -> pd.DataFrame:
    # The readers are slow to load.
    from firesift.connectors.files.user_places import read_areas, read_assets

    if setting == "areas":
        features = read_areas(path, settings.name_columns, settings.encoding).assign(kind="area")
    else:
        features = read_assets(path, settings.name_columns, settings.encoding)
    shapes = shapely.to_wkb(features["geometry"].to_numpy(object))
    return features.assign(file=str(path.resolve()), geometry=shapes)[_COLUMNS]
