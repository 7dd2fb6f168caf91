"""Nights as a command runs them: in a flow if there is a Prefect server, and else plainly."""

from collections.abc import Sequence
from datetime import datetime

from firesift.connectors.services.prefect_server import configured_address, prepare_for_command
from firesift.flows.night.driver import run_nights
from firesift.flows.night.report import NightReport
from firesift.flows.tasks import Tasks
from firesift.storage.workspace import Workspace


def run_nights_now(
    workspace: Workspace, regions: Sequence[str], as_of: datetime | None
) -> list[NightReport | Exception]:
    prepare_for_command()
    if not configured_address():
        return run_nights(workspace, regions, as_of, Tasks())
    from firesift.flows.orchestration.night_flow import run_nights_in_flow  # slow to load

    return run_nights_in_flow(workspace, regions, as_of)
