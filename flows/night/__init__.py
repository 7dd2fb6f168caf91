"""One night's work, in two parts.

The first does only what an alert needs, and publishes. The follow-up does all that can be slow.
"""

from datetime import datetime

from firesift.flows.night.first_part import alert_and_publish
from firesift.flows.night.report import NightReport
from firesift.flows.night.second_part import follow_up
from firesift.flows.tasks import Tasks
from firesift.storage.workspace import Workspace

__all__ = ["NightReport", "alert_and_publish", "follow_up", "run_night"]


def run_night(
    workspace: Workspace, region: str, as_of: datetime | None, tasks: Tasks
) -> NightReport:
    return follow_up(workspace, region, alert_and_publish(workspace, region, as_of, tasks), tasks)
