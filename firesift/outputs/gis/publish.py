"""The season's GeoPackage, and then its copy in PostGIS."""

import logging
from contextlib import ExitStack
from datetime import datetime

from firesift.core.errors import BusyError, FiresiftError
from firesift.outputs.gis.postgis import update_postgis
from firesift.outputs.gis.season import update_season
from firesift.storage.workspace import Workspace

_log = logging.getLogger(__name__)
_OTHER_REGION_WAIT_SECONDS = 120


def publish_season(workspace: Workspace, now: datetime, keep_statuses: bool = False) -> list[str]:
    """Gives warnings. Whatever is left undone, the next run does."""
    settings, warnings = workspace.settings, []
    if not (settings.season or settings.postgis):
        return []
    with ExitStack() as held:
        try:
            held.enter_context(workspace.lock("season", seconds=_OTHER_REGION_WAIT_SECONDS))
        except BusyError:
            _log.info("Another run is still writing the season, and is left to it.")
            return []
        try:
            update_season(workspace, now, keep_statuses)
            if settings.postgis and (cause := update_postgis(workspace, now)):
                warnings.append(f"{cause} A later run catches the database up.")
        except (FiresiftError, OSError) as error:
            warnings.append(f"The season is left for the next run: {error}")
    return warnings
