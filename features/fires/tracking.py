"""Add scored detections to the members of known fires, and give each fire an id that lasts."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firesift.core import schema
from firesift.core.cells import Ints
from firesift.core.fires import MEMBER_TYPES
from firesift.core.ids import among, positions
from firesift.core.sensors import OVERPASS_MINUTES, sensor_values
from firesift.core.tables import as_table
from firesift.core.twins import same_detections, twins
from firesift.features.fires.links import linked, within_reach
from firesift.features.linking import connected

Mask = NDArray[np.bool_]
_ONE_OVERPASS = pd.Timedelta(minutes=OVERPASS_MINUTES)
_LINKED_BY = ["scan", "track", "frp"]
_DESCRIBED_BY = ["p_fire", "review", "land_cover", "dismissed"]


@dataclass(frozen=True)
class Tracked:
    # Every member of the fires that are new or have changed.
    members: pd.DataFrame
    # The ids of the known fires that have changed, merged or gone.
    replaced: pd.Series
    # Each of those ids that lives on, with the id of the fire that it now means.
    successors: pd.Series


def track(
    known: pd.DataFrame,
    scored: pd.DataFrame,
    is_covered: Mask | None,
    dismissed: Collection[str],
    given: pd.DataFrame,
) -> Tracked:
    """`known` holds the members of whole fires. Those that `scored` should hold are `is_covered`.

    Without `is_covered`, `scored` is any choice of detections, and no member is missing from it.
    `dismissed` are the ids of fires that a person has withdrawn, which keep their detections.
    `given` has the detections that once gave a fire its `event_id`, the oldest first.
    """
    source = positions(scored["id"], known["id"])
    is_gone = np.ones(len(known), bool)
    is_gone[source[source >= 0]] = False
    is_same = source >= 0
    # A row's id changes when FIRMS reprocesses it.
    may_be_reprocessed = is_gone & _during(known, scored)
    if is_covered is None:
        is_covered = np.zeros(len(known), bool)
    else:  # the next pixel of the scan, just across a region's border, lies as near as a twin
        may_be_reprocessed &= is_covered
    gone = np.flatnonzero(may_be_reprocessed)
    if len(gone):
        twin = twins(scored[~is_same], known.iloc[gone])
        source[~is_same] = np.where(twin >= 0, gone[twin], -1)
    is_kept = is_gone & ~is_covered
    is_kept[source[source >= 0]] = False
    rows, is_member = _as_members(scored, known, source, dismissed)
    source, is_same = source[is_member], is_same[is_member]

    # A fire that loses a member may fall apart, and so is linked anew.
    has_left = ~is_kept
    before, after = known.iloc[source[is_same]], rows[is_same]
    has_moved = _differ(before, after, _LINKED_BY)
    has_left[source[is_same][~has_moved]] = False
    is_altered = _differ(before, after, _LINKED_BY + _DESCRIBED_BY)

    members = pd.concat([rows, known[is_kept]], ignore_index=True)
    is_loose = among(members["event_id"], known["event_id"][has_left])
    is_loose |= members["event_id"].isna().to_numpy()
    group = _groups(members, is_loose, _linked_near(members, is_loose))
    is_touched = is_loose.copy()
    is_touched[np.flatnonzero(is_same)[is_altered]] = True
    changed = np.isin(group, group[is_touched])
    replaced = pd.concat([known["event_id"][has_left], members["event_id"][changed]])
    unused = given[~among(given["event_id"], known["event_id"])]
    taken = pd.concat([known["event_id"], unused["event_id"]])
    named, successors = _named(members[changed], group[changed], taken)
    tracked = Tracked(named, replaced.dropna().drop_duplicates(), successors)
    return _with_earlier_ids(tracked, unused) if len(unused) else tracked


def is_burning(scored: pd.DataFrame) -> Mask:
    """Heat that is usual for its site is part of no fire, whatever its class."""
    is_fire = scored["class"] == schema.CLASSES[schema.FIRE]
    is_burning = np.asarray(is_fire & ~scored["usual"].astype(bool))
    return np.asarray(is_burning & sensor_values(scored, "draws_perimeters"))


def _with_earlier_ids(tracked: Tracked, given: pd.DataFrame) -> Tracked:
    """A new fire takes the oldest id that its detections once gave. Any others count as merged."""
    members = tracked.members
    found = same_detections(given, members)
    old_ids, new_ids = (
        given["event_id"].array[found >= 0],
        members["event_id"].array[found[found >= 0]],
    )
    claims = pd.DataFrame({"old": old_ids, "new": new_ids})
    claims = claims[~among(claims["new"], tracked.successors)]
    if claims.empty:
        return tracked
    oldest = claims.drop_duplicates("new").set_index("new")["old"]
    ids = members["event_id"].map(oldest).astype("str").fillna(members["event_id"])
    successors = pd.concat([tracked.successors, claims["new"].map(oldest).set_axis(claims["old"])])
    return Tracked(members.assign(event_id=ids), tracked.replaced, successors)


def _as_members(
    scored: pd.DataFrame, known: pd.DataFrame, source: Ints, dismissed: Collection[str]
) -> tuple[pd.DataFrame, Mask]:
    """The scored rows that are part of a fire, and which they are."""
    earlier = known[["event_id", "dismissed"]].reset_index(drop=True).reindex(source)
    is_fire = (scored["class"] == schema.CLASSES[schema.FIRE]).to_numpy()
    was_dismissed = earlier["dismissed"].to_numpy(bool, na_value=False)
    is_dismissed = ~is_fire & (was_dismissed | earlier["event_id"].isin(list(dismissed)).to_numpy())
    is_member = is_burning(scored) | is_dismissed
    rows = scored[scored.columns.intersection(list(MEMBER_TYPES))]
    rows = rows.assign(dismissed=is_dismissed, event_id=earlier["event_id"].array)
    return as_table(rows[is_member], MEMBER_TYPES), is_member


def _linked_near(members: pd.DataFrame, is_loose: Mask) -> Ints:
    """As `linked`, but only the surroundings of the loose members are searched."""
    if is_loose.all():
        return linked(members)
    near = np.flatnonzero(is_loose | within_reach(members, members[is_loose]))
    links = np.arange(len(members))
    links[near] = near[linked(members.iloc[near])]
    return links


def _groups(members: pd.DataFrame, is_loose: Mask, links: Ints) -> Ints:
    """A number for each fire. Members that are not loose stay with the rest of their fire."""
    settled = np.flatnonzero(~is_loose)
    codes = pd.factorize(members["event_id"].iloc[settled])[0]
    first_of_fire = settled[np.unique(codes, return_index=True)[1]][codes]
    return connected(
        len(members),
        np.concatenate([np.arange(len(members)), settled]),
        np.concatenate([links, first_of_fire]),
    )


def _named(members: pd.DataFrame, group: Ints, taken: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """When fires merge, the oldest id lives on, or of equally old ones that of the largest.

    When a fire splits, its largest part keeps the id.
    """
    members = members.assign(group=group)
    with_ids = members.loc[members["event_id"].notna(), ["event_id", "group", "acquired_at"]]
    claims = with_ids.groupby(["event_id", "group"])["acquired_at"].agg(["size", "min"])
    claims = claims.reset_index().sort_values(["size", "min"], ascending=[False, True])
    claims = claims.drop_duplicates("event_id")
    # The pixels of one overpass differ in time by a few minutes.
    claims["is_younger"] = (
        claims["min"] - claims.groupby("group")["min"].transform("min") > _ONE_OVERPASS
    )
    claims = claims.sort_values(["is_younger", "size", "event_id"], ascending=[True, False, True])
    ids = claims.drop_duplicates("group").set_index("group")["event_id"]

    minute = schema.minutes(members)
    first_minute = np.full(group.max(initial=0) + 1, np.iinfo(np.int64).max)
    np.minimum.at(first_minute, group, minute)
    is_first = (minute == first_minute[group]) & ~np.isin(group, ids.index)
    unnamed = members.loc[is_first, ["group", "acquired_at", "id"]]
    firsts = unnamed.sort_values("id").drop_duplicates("group").set_index("group")
    ids = pd.concat([ids, _new_ids(firsts, set(taken.unique().tolist()))])
    successors = claims["group"].map(ids).set_axis(claims["event_id"]).astype("str")
    members["event_id"] = ids.reindex(group).array
    return members.drop(columns="group").reset_index(drop=True), successors


def _new_ids(firsts: pd.DataFrame, taken: set[str]) -> pd.Series:
    """Ids such as `20260731-3fa2c91b`: the day and a hash of each fire's first detection."""
    codes, days = pd.factorize(schema.days(firsts))
    prefixes = [f"{schema.day_of(day):%Y%m%d}-" for day in days]
    ids = []
    for code, seed in zip(codes.tolist(), firsts["id"].tolist(), strict=True):
        name = prefixes[code] + hashlib.sha256(seed.encode()).hexdigest()[:8]
        while name in taken:
            name = prefixes[code] + hashlib.sha256(f"{seed} {name}".encode()).hexdigest()[:8]
        taken.add(name)
        ids.append(name)
    return pd.Series(ids, firsts.index, "str")


def _during(known: pd.DataFrame, scored: pd.DataFrame) -> Mask:
    if scored.empty:
        return np.zeros(len(known), bool)
    margin = pd.Timedelta(hours=1)
    times = scored["acquired_at"]
    return known["acquired_at"].between(times.min() - margin, times.max() + margin).to_numpy()


def _differ(one: pd.DataFrame, other: pd.DataFrame, columns: list[str]) -> Mask:
    differ = np.zeros(len(one), bool)
    for name in columns:
        ours, theirs = one[name].reset_index(drop=True), other[name].reset_index(drop=True)
        differ |= ((ours != theirs) & (ours.notna() | theirs.notna())).to_numpy()
    return differ
