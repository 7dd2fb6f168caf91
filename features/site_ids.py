"""Lasting ids for persistent sites, from a record of the cells that each site has ever held.

A cell never changes its site, so no id drifts as a site grows, shrinks, lapses or meets another.
Every `score` runs this, so it does without SciPy, which is slow to load.
"""

import numpy as np
import pandas as pd

from firesift.core import schema
from firesift.core.cells import KM_PER_DEGREE, Grid, Ints, PixelGrid
from firesift.features.linking import connected

LINK_KM = 1.2
_PLACE = ["longitude", "latitude"]


def cells_of(rows: pd.DataFrame) -> Ints:
    return PixelGrid().cells(*schema.coordinates(rows))


def recorded_ids(record: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """The id of each row's own cell, or null."""
    ids = record["id"].set_axis(cells_of(record))
    return ids[~ids.index.duplicated()].reindex(cells_of(rows)).set_axis(rows.index)


def extended(record: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The record with the rows' cells too.

    A new cell joins the nearest site within `LINK_KM`. Chains of the rest become new sites.
    """
    rows = rows[~np.isin(cells_of(rows), cells_of(record))]
    if rows.empty:
        return record
    by_cell = rows[_PLACE].groupby(cells_of(rows))
    busiest_first = np.argsort(-by_cell.size().to_numpy(), kind="stable")
    new = by_cell.first().iloc[busiest_first]
    points = pd.concat([record[_PLACE], new], ignore_index=True)
    links = _links(points[len(record) :], points)

    # For each point, the point whose id it takes.
    owner = np.arange(len(points))
    is_settled = owner < len(record)
    cell, neighbour = links["one"].to_numpy(), links["other"].to_numpy()
    while (reaches := ~is_settled[cell] & is_settled[neighbour]).any():
        joining, nearest = np.unique(cell[reaches], return_index=True)
        owner[joining] = owner[neighbour[reaches][nearest]]
        is_settled[joining] = True
    is_loose = ~is_settled[cell]
    owner = np.where(is_settled, owner, connected(len(points), cell[is_loose], neighbour[is_loose]))

    named = [f"site{y:+.3f}{x:+.3f}" for x, y in zip(*schema.coordinates(new), strict=True)]
    ids = pd.concat([record["id"], pd.Series(named, dtype="str")]).iloc[owner[len(record) :]]
    return pd.concat([record, new.assign(id=ids.array)], ignore_index=True)


def _links(ones: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The index labels, `one` and `other`, of the pairs within `LINK_KM`, the closest first."""
    grid = Grid(2 * LINK_KM)
    around = grid.neighbourhoods(*schema.coordinates(ones))
    searched = pd.DataFrame({"one": ones.index.repeat(around.shape[1]), "cell": around.ravel()})
    held = pd.DataFrame({"other": others.index, "cell": grid.cells(*schema.coordinates(others))})
    pairs = searched.merge(held, on="cell")
    east, north = schema.coordinates(ones.loc[pairs["one"]])
    other_east, other_north = schema.coordinates(others.loc[pairs["other"]])
    across = ((east - other_east + 180) % 360 - 180) * np.cos(np.radians((north + other_north) / 2))
    pairs["km"] = np.hypot(across, north - other_north) * KM_PER_DEGREE
    return pairs[pairs["km"] <= LINK_KM].sort_values("km", kind="stable")


def seeded(record: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """The record with these sites, apart from those that it has under any id."""
    is_known = sites.index.isin(_links(sites, record)["one"])
    return pd.concat([record, sites[~is_known]], ignore_index=True)
