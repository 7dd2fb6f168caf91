"""Describe the fires that tracking has touched, as one change to the record."""

import pandas as pd

from firesift.core.fires import MEMBER_TYPES
from firesift.features.fires.figures import describe_fires
from firesift.features.fires.merged import merged_ids, with_merged
from firesift.features.fires.overpasses import FirePixels, describe_overpasses
from firesift.features.fires.tracking import Tracked
from firesift.features.site_ids import recorded_ids
from firesift.fires.sites import site_record
from firesift.storage.fires import RecordChange
from firesift.storage.workspace import Workspace


def change_of(
    workspace: Workspace, tracked: Tracked, replaced: pd.DataFrame, overpasses: pd.DataFrame
) -> RecordChange:
    """`replaced` and `overpasses` are what the record holds of the fires that have changed."""
    if tracked.members.empty:
        return RecordChange(replaced, replaced[:0], overpasses[:0], tracked.members)
    pixels = FirePixels(tracked.members)
    overpasses = describe_overpasses(pixels, overpasses)
    fires = describe_fires(pixels, overpasses)
    sites = recorded_ids(site_record(workspace), pixels.rows)
    fires["site_id"] = sites.groupby(pixels.fire).first().astype("str")

    earlier = merged_ids(replaced)
    earlier["id"] = tracked.successors.reindex(earlier["id"]).array
    successors = pd.DataFrame({"old": tracked.successors.index, "id": tracked.successors.array})
    fires = with_merged(fires, pd.concat([successors, earlier], ignore_index=True))
    members = pixels.rows[list(MEMBER_TYPES)]
    return RecordChange(replaced, fires, overpasses, members)
