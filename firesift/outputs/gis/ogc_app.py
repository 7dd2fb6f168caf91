"""pygeoapi's WSGI application, with extents that keep up with the season."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from flask import request
from pygeoapi.api import itemtypes
from pygeoapi.flask_app import APP, CONFIG

from firesift.core.errors import WorkspaceError
from firesift.outputs.gis.ogc import PROVIDER, extents
from firesift.storage.stamps import file_stamp

__all__ = ["APP"]

# pygeoapi refuses a time outside the extent, where the standard asks for an empty page.
itemtypes.validate_datetime = lambda extents, text: text


@lru_cache(maxsize=32)
def _extents(geopackage: Path, table_name: str, stamp: str) -> dict[str, object]:
    return extents(geopackage, table_name)


def _renew_extents() -> None:
    if "/items" in request.path:
        return
    for resource in CONFIG["resources"].values():
        for provider in resource.get("providers", []):
            if provider["name"] == PROVIDER:
                path = Path(provider["data"])
                with suppress(WorkspaceError):  # while a run has the file, the last ones will do
                    resource["extents"] = _extents(path, provider["table"], file_stamp(path))


APP.before_request(_renew_extents)
