"""The persistent sites of a region, each with its figures of the past year."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from firesift.core.persistence import LISTED_SITE
from firesift.features.site_ids import cells_of, extended, recorded_ids
from firesift.features.sites import SITE_COLUMNS, describe_sites, with_kinds
from firesift.fires.user_labels import UserFiles


@dataclass(frozen=True)
class DescribedSites:
    sites: pd.DataFrame
    # The record of sites, with any that it lacked.
    record: pd.DataFrame


def described_sites(
    record: pd.DataFrame,
    year: pd.DataFrame,
    scored: pd.DataFrame,
    user_files: UserFiles,
    now: datetime,
) -> DescribedSites:
    """`year` has the past year's detections, and `scored` the recent ones with their `site_id`."""
    members = scored.dropna(subset="site_id")
    is_at_site = LISTED_SITE.holds(year) | np.isin(cells_of(year), cells_of(members))
    rows = pd.concat([year[is_at_site], members[SITE_COLUMNS]], ignore_index=True).drop_duplicates()

    # The members keep the ids that they have, and the other rows then join them.
    unrecorded = members[recorded_ids(record, members).isna()]
    points = unrecorded[["longitude", "latitude"]].assign(id=unrecorded["site_id"])
    points = points[~pd.Index(cells_of(points)).duplicated()]
    record = with_kinds(extended(pd.concat([record, points], ignore_index=True), rows), members)

    sites = describe_sites(
        rows.assign(site_id=recorded_ids(record, rows)), record, pd.Timestamp(now)
    )
    names = user_files.sites_at(sites)["name"].astype("str").fillna(sites["name"])
    return DescribedSites(sites.assign(name=names), record)
