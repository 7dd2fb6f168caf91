"""Keep the id of every fire and site that people may know."""

import pandas as pd

from firesift.core.tables import as_table
from firesift.features.fires.links import linked
from firesift.features.fires.merged import merged_ids
from firesift.features.site_ids import seeded
from firesift.features.sites import SITE_TYPES
from firesift.flows.migration.sources import read_layer
from firesift.storage.fire_ids import FireIds
from firesift.storage.fires import FireStore
from firesift.storage.publication import RegionState
from firesift.storage.sites import RECORD_TYPES, SiteStore
from firesift.storage.workspace import Workspace


def keep_recorded_ids(workspace: Workspace) -> pd.Series:
    """Gives the ids on record, with those of merged fires."""
    store, ids = FireStore(workspace), [pd.Series(dtype="str")]
    store.catch_up()
    store.save()
    for day in store.days():
        members = store.table("members", [day]).sort_values(["acquired_at", "id"])
        firsts = _with_aliases(
            members.drop_duplicates("event_id"), merged_ids(store.table("fires", [day]))
        )
        FireIds(workspace).add(firsts)
        ids.append(firsts["event_id"])
        store.release()
    return pd.concat(ids, ignore_index=True)


def keep_published_ids(
    workspace: Workspace, members: pd.DataFrame, published: pd.DataFrame, regional: pd.DataFrame
) -> None:
    """`members` are of fires that no record holds. If one falls apart, its largest part counts."""
    if members.empty:
        return
    part_size = members.groupby([members["event_id"], linked(members)])["id"].transform("size")
    in_order = members.assign(size=-part_size).sort_values(["size", "acquired_at", "id"])
    firsts = in_order.drop_duplicates("event_id")
    # Two regions may each have had an id for one fire.
    event_of = members.drop_duplicates("id").set_index("id")["event_id"]
    current = regional["id"].map(event_of).astype("str")
    aliases = [pd.DataFrame({"old": regional[n], "id": current}) for n in ("event", "born_as")]
    aliases.append(merged_ids(published))
    FireIds(workspace).add(
        _with_aliases(firsts, pd.concat(aliases).dropna().drop_duplicates("old"))
    )


def _with_aliases(firsts: pd.DataFrame, aliases: pd.DataFrame) -> pd.DataFrame:
    """Each fire's first detection, and the same again for each `old` id of the fire `id`."""
    others = aliases.rename(columns={"id": "event_id"}).merge(firsts, on="event_id")
    both = pd.concat([firsts, others.assign(event_id=others["old"])], ignore_index=True)
    return both.drop_duplicates("event_id")


def keep_sites(workspace: Workspace) -> None:
    """0.1.0 had its sites only in the layers."""
    store = SiteStore(workspace)
    record, is_missing = as_table([], RECORD_TYPES), store.read() is None
    for state in RegionState.all(workspace):
        sites = state.table("sites-layer")
        if sites is None:
            sites = read_layer(state.layers / "sites.geojson", SITE_TYPES)
        sites = as_table(sites, SITE_TYPES).dropna(subset=["id", "longitude", "latitude"])
        if state.table("sites") is None:
            state.keep_table("sites", sites)
        record = seeded(record, as_table(sites.assign(name=None), RECORD_TYPES))
    if is_missing and len(record):
        store.write(record)
