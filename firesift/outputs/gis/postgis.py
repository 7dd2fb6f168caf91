"""Keep PostGIS equal to the season's GeoPackage, and say whether it is."""

from collections.abc import Iterator
from datetime import datetime

from firesift.connectors.services.postgis import transaction
from firesift.core.errors import InputError, ServiceError
from firesift.core.health import Check
from firesift.outputs.gis.tables import season_tables
from firesift.storage.season import SeasonChanges, opened
from firesift.storage.season_files import PostgisState, SeasonFiles
from firesift.storage.workspace import Workspace


def update_postgis(workspace: Workspace, now: datetime) -> str | None:
    """Gives the cause if it fails. The caller holds the lock `season`."""
    files = SeasonFiles(workspace)
    try:
        _copy_changes(workspace, files)
    except (ServiceError, InputError) as error:
        state = PostgisState(current_at=files.postgis_state().current_at, error=str(error))
    else:
        state = PostgisState(current_at=now)
    files.keep_postgis_state(state)
    return state.error


def _copy_changes(workspace: Workspace, files: SeasonFiles) -> None:
    """The database knows which revision it holds, so an outage or a restore needs no queue."""
    with transaction(workspace.settings) as postgis:
        held = postgis.prepare(workspace.address, season_tables())
        with opened(files.geopackage) as database:
            changes = SeasonChanges(database)
            if held == changes.newest:
                return
            if held and not changes.follows(held):
                held = None
            for table in season_tables():
                if held:
                    postgis.delete(table, changes.deleted(table, held.number))
                else:
                    postgis.clear(table)
                for rows in changes.written(table, held.number if held else 0):
                    postgis.upsert(table, rows)
        postgis.commit(workspace.address, changes.newest)


def postgis_checks(workspace: Workspace) -> Iterator[Check]:
    def probe() -> str:
        with transaction(workspace.settings) as postgis:
            return postgis.probe(workspace.address, season_tables())

    if workspace.settings.postgis:
        fix = (
            "Check the setting postgis. The database needs the extension postgis, and the user "
            "the right to create tables."
        )
        yield Check("PostGIS", probe, fix)
