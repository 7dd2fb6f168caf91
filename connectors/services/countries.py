"""Country outlines from Natural Earth, and the names that FIRMS gives the same countries."""

import difflib
import io
from collections.abc import Iterable
from dataclasses import dataclass

import shapely
from shapely.geometry.base import BaseGeometry

from firesift.connectors.services.http import Http, Reply
from firesift.core.errors import InputError
from firesift.core.region import Region, folder_name
from firesift.core.settings import Settings

# A country takes in its coastal waters, for platforms and for shores that its outline cuts off.
_COASTAL_DEGREES = 0.25
# The outlines are a kilometre or two off, so a region runs this far into its neighbours.
_BORDER_DEGREES = 0.02
_NAME_FIELDS = ("admin", "name", "name_long", "name_en", "formal_en", "name_ciawf", "name_sort")
_CODE_FIELDS = ("adm0_a3", "iso_a3", "iso_a2")
# Natural Earth lacks some two-letter codes, and the European Union has two of its own.
_MORE_CODES = {"FRA": "fr", "NOR": "no", "KOS": "xk", "TWN": "tw", "GBR": "uk", "GRC": "el"}
# FIRMS keeps old names, and has files of their own for some overseas parts.
_FIRMS_NAMES = {
    "ALD": ["Aland_Islands"],
    "BRN": ["Brunei_Darussalam"],
    "CIV": ["Cote_d_Ivoire"],
    "COG": ["Republic_of_Congo"],
    "CPV": ["Cape_Verde"],
    "CYN": ["Cyprus"],
    "CZE": ["Czech_Republic"],
    "FRA": ["French_Guiana", "Guadeloupe", "Martinique", "Mayotte", "Reunion"],
    "GMB": ["The_Gambia"],
    "HMD": ["Heard_I_and_McDonald_Islands"],
    "KOR": ["Republic_of_Korea"],
    "LAO": ["Lao_PDR"],
    "MKD": ["Macedonia_Former_Yugoslav_Republic_of"],
    "NOR": ["Svalbard_and_Jan_Mayen"],
    "PRK": ["Dem_Rep_Korea"],
    "RUS": ["Russian_Federation"],
    "SOL": ["Somalia"],
    "SWZ": ["Swaziland"],
    "TUR": ["Turkey"],
    "USA": ["United_States"],
}


@dataclass(frozen=True)
class Country:
    name: str
    code: str
    spellings: frozenset[str]
    outline: BaseGeometry

    def archive_names(self, listed: Iterable[str]) -> list[str]:
        """Those of the names in the FIRMS index that stand for this country or a part of it."""
        known = self.spellings | {folder_name(name) for name in _FIRMS_NAMES.get(self.code, [])}
        return sorted(name for name in listed if folder_name(name) in known)


def fetch_outlines(settings: Settings) -> bytes:
    def checked(reply: Reply) -> bytes:
        try:
            read_outlines(reply.body())
        except (RuntimeError, KeyError):
            raise reply.error() from None
        return reply.content

    return Http(settings).fetch("Natural Earth outlines", settings.natural_earth_url, checked)


def probe_outlines(settings: Settings) -> None:
    """Check that the outlines can be downloaded, by fetching only the start of their zip."""
    reply = Http(settings).send("Natural Earth outlines", settings.natural_earth_url, kilobytes=1)
    if not reply.body().startswith(b"PK"):
        raise reply.error()


def read_outlines(zipped: bytes) -> list[Country]:
    import pyogrio  # GDAL is slow to load, and a box needs no outline

    table = pyogrio.read_dataframe(io.BytesIO(zipped)).rename(columns=str.lower)
    fields = table.columns.intersection([*_NAME_FIELDS, *_CODE_FIELDS])
    return [
        Country(
            row["admin"],
            row["adm0_a3"],
            frozenset(folder_name(name) for name in row[fields].dropna()),
            shapely.make_valid(row["geometry"]),
        )
        for _, row in table.iterrows()
    ]


def country_region(name: str, countries: list[Country]) -> Region:
    wanted = folder_name(name)
    country = next(
        (c for c in countries if wanted in (*c.spellings, _MORE_CODES.get(c.code))), None
    )
    if country is None:
        names = {spelling: c.name for c in countries for spelling in c.spellings}
        close = difflib.get_close_matches(wanted, names, n=1)
        hint = f" Did you mean {names[close[0]]}?" if close else ""
        raise InputError(f"The region {name!r} is no country, box or file.{hint}")
    outline = shapely.simplify(country.outline, _BORDER_DEGREES / 4)
    coastal = shapely.buffer(outline, _COASTAL_DEGREES, quad_segs=2)
    abroad = shapely.union_all(
        [shapely.intersection(c.outline, coastal) for c in countries if c is not country]
    )
    area = coastal.difference(abroad).union(shapely.buffer(outline, _BORDER_DEGREES, quad_segs=2))
    parts = shapely.get_parts(area.intersection(shapely.box(-180, -90, 180, 90)))
    attached = parts[shapely.intersects(parts, outline) & (shapely.area(parts) > 0)]
    return Region(folder_name(country.name), shapely.MultiPolygon(list(attached)), outline)


def countries_in(region: Region, countries: list[Country]) -> list[Country]:
    """Countries with land in the region, beyond the strip by which a neighbour overlaps them."""
    shapely.prepare(region.area)
    touching = [c for c in countries if shapely.intersects(region.area, c.outline)]
    inner = shapely.buffer(region.area, -2 * _BORDER_DEGREES)
    return [c for c in touching if shapely.intersects(inner, c.outline)] or touching
