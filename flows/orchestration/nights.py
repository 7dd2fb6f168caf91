"""Nights as the command runs them. Prefect starts only when every region has had its alerts."""

import logging
from collections.abc import Sequence
from datetime import datetime

from firesift.core.errors import FiresiftError
from firesift.flows.alerting.failures import cause_of
from firesift.flows.night import Night, alert_and_publish, follow_up
from firesift.flows.orchestration.journal import Journal, logs_sent_to
from firesift.flows.orchestration.server import prefect_session
from firesift.flows.orchestration.tasks import Tasks
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)


class _RegionRun:
    """One region's failure must not cost the others, so an error is kept as its result."""

    def __init__(self, workspace: Workspace, region: str, as_of: datetime | None) -> None:
        self.workspace = workspace
        self.region = region
        self.journal = Journal()
        self.is_finished = False
        self.result: Night | Exception
        try:
            with logs_sent_to(self.journal.records.append):
                self.result = alert_and_publish(workspace, region, as_of, self.journal)
        except Exception as error:
            self.result = error

    def finish(self, tasks: Tasks) -> Night:
        self.is_finished = True
        if isinstance(self.result, Exception):
            raise self.result
        try:
            self.result = follow_up(self.workspace, self.region, self.result, tasks)
        except Exception as error:
            self.result = error
            raise
        return self.result


def run_nights(
    workspace: Workspace, regions: Sequence[str], as_of: datetime | None
) -> list[Night | Exception]:
    runs = [_RegionRun(workspace, region, as_of) for region in regions]
    if workspace.exists():  # a typing mistake makes no workspace
        try:
            with prefect_session(workspace):
                from firesift.flows.orchestration.prefect_flows import finish_night

                for run in runs:
                    finish_night(workspace, run.region, as_of, run.journal, run.finish)
        except Exception as error:
            _log.warning("This run is not kept in Prefect. %s", cause_of(error))
    for run in runs:
        if not run.is_finished and isinstance(run.result, Night):
            try:
                run.finish(Tasks())
            except FiresiftError:
                continue
    return [run.result for run in runs]
