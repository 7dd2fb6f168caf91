"""OGC API - Features: pygeoapi's configuration for the season, and its server."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from firesift.core.credits import SEASON_CREDIT
from firesift.core.errors import InputError, WorkspaceError
from firesift.core.season import SeasonTable
from firesift.outputs.gis.tables import season_table, season_tables
from firesift.storage.files import write_bytes
from firesift.storage.season import opened
from firesift.storage.season_files import SeasonFiles
from firesift.storage.season_search import bounds_of, time_span_of
from firesift.storage.workspace import Workspace

PROVIDER = "firesift.outputs.gis.ogc_provider.SeasonProvider"
_TERMS = "https://www.earthdata.nasa.gov/engage/open-data-services-software-policies"
_KEYWORDS = ("wildfire", "FIRMS", "VIIRS")


def public_url(host: str, port: int, url: str | None) -> str:
    """The address that the server's own links start with."""
    if url and not url.startswith(("http://", "https://")):
        raise InputError(f"--url {url}: give an address that starts with https:// or http://")
    if not url and host in ("0.0.0.0", "::", ""):
        raise InputError(f"With --host {host}, give --url too: the address that clients use.")
    name = f"[{host}]" if ":" in host else host
    return (url or f"http://{name}:{port}").rstrip("/")


def write_configuration(workspace: Workspace, folder: Path, host: str, port: int, url: str) -> None:
    """Write `pygeoapi.yml` and `openapi.yml`. Neither holds a secret."""
    if not find_spec("pygeoapi"):
        raise InputError("The OGC API needs the extra: pip install 'firesift[gis]'")
    from pygeoapi.openapi import get_oas

    geopackage = SeasonFiles(workspace).geopackage.resolve()
    if not geopackage.exists():
        raise WorkspaceError(f"There is no {geopackage} yet. Run `firesift nightly` first.")
    configuration = {
        "server": {
            "bind": {"host": host, "port": port},
            "url": url,
            "admin": False,
            "mimetype": "application/json; charset=UTF-8",
            "encoding": "utf-8",
            "languages": ["en-US"],
            "pretty_print": False,
            "limits": {"default_items": 1000, "max_items": 10_000},
            "map": {
                "url": "https://tile.openstreetmap.org/{z}/{x}/{y}.png",
                "attribution": "&copy; OpenStreetMap contributors",
            },
        },
        "logging": {"level": "ERROR"},
        "metadata": {
            "identification": {
                "title": "firesift",
                "description": (
                    f"The season's fires, perimeters, detections and sites. {SEASON_CREDIT}"
                ),
                "keywords": list(_KEYWORDS),
                "keywords_type": "theme",
                "terms_of_service": _TERMS,
                "url": url,
            },
            "license": {"name": "The terms of each source", "url": _TERMS},
            "provider": {"name": "firesift", "url": url},
            "contact": {"name": "The operator of this server"},
        },
        "resources": {table.name: _collection(table, geopackage) for table in season_tables()},
    }
    for name, document in (("pygeoapi", configuration), ("openapi", get_oas(configuration))):
        write_bytes(folder / f"{name}.yml", yaml.safe_dump(document, sort_keys=False).encode())


def _collection(table: SeasonTable, geopackage: Path) -> dict[str, Any]:
    return {
        "type": "collection",
        "title": table.name.capitalize(),
        "description": f"{table.description} {SEASON_CREDIT}",
        "keywords": list(_KEYWORDS),
        "links": [],
        # With no time, since pygeoapi alone would refuse earlier rows that a backfill adds.
        "extents": {"spatial": extents(geopackage, table.name)["spatial"]},
        "providers": [
            {
                "type": "feature",
                "name": PROVIDER,
                "data": str(geopackage),
                "table": table.name,
                "id_field": "id",
                "time_field": table.start,
                "editable": False,
            }
        ],
    }


def extents(geopackage: Path, table_name: str) -> dict[str, Any]:
    """Where and when the table's rows lie, in the form of pygeoapi's configuration."""
    table = season_table(table_name)
    with opened(geopackage) as database:
        bounds, (begin, end) = bounds_of(database, table), time_span_of(database, table)
    return {
        "spatial": {
            "bbox": list(bounds or (-180, -90, 180, 90)),
            "crs": "http://www.opengis.net/def/crs/OGC/1.3/CRS84",
        },
        "temporal": {"begin": begin, "end": end},
    }


def serve(workspace: Workspace, host: str, port: int, url: str, origin: str | None) -> None:
    """Until it is stopped. `pygeoapi serve` is not used, since it turns on Flask's debugger."""
    import uvicorn

    with tempfile.TemporaryDirectory() as folder:
        write_configuration(workspace, Path(folder), host, port, url)
        os.environ["PYGEOAPI_CONFIG"] = str(Path(folder, "pygeoapi.yml"))
        os.environ["PYGEOAPI_OPENAPI"] = str(Path(folder, "openapi.yml"))
        uvicorn.run(
            "firesift.outputs.gis.ogc_app:APP",
            host=host,
            port=port,
            interface="wsgi",
            headers=[("Access-Control-Allow-Origin", origin)] if origin else [],
        )
