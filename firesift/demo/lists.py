"""A stand-in for the publishers of flare surveys and volcanoes: made-up places, real formats."""

import io
import json
import re
import zipfile
from collections.abc import Mapping, Sequence
from xml.sax.saxutils import escape

from firesift.connectors.services.lists import FLARES
from firesift.demo import summer
from firesift.demo.server import NOT_FOUND, Request, Response, StandIn

_OFFICE = "http://schemas.openxmlformats.org"
_RELATION = f"{_OFFICE}/officeDocument/2006/relationships"
_VOLCANO_TYPE = "GVP-VOTW:Smithsonian_VOTW_Holocene_Volcanoes"


def workbook(sheets: Mapping[str, Sequence[Sequence[object]]]) -> bytes:
    """The least that makes an Excel file of these rows, by the name of their sheet."""

    def cell(value: object) -> str:
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    def relations(entries: str) -> str:
        namespace = f"{_OFFICE}/package/2006/relationships"
        return f'<Relationships xmlns="{namespace}">{entries}</Relationships>'

    main = f'xmlns="{_OFFICE}/spreadsheetml/2006/main"'
    parts, listed, links = {}, "", ""
    for number, (name, rows) in enumerate(sheets.items(), start=1):
        target = f"worksheets/sheet{number}.xml"
        cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        parts[f"xl/{target}"] = f"<worksheet {main}><sheetData>{cells}</sheetData></worksheet>"
        listed += f'<sheet name="{name}" sheetId="{number}" r:id="r{number}"/>'
        links += f'<Relationship Id="r{number}" Type="{_RELATION}/worksheet" Target="{target}"/>'
    parts["xl/workbook.xml"] = (
        f'<workbook {main} xmlns:r="{_RELATION}"><sheets>{listed}</sheets></workbook>'
    )
    parts["xl/_rels/workbook.xml.rels"] = relations(links)
    parts["_rels/.rels"] = relations(
        f'<Relationship Id="r" Type="{_RELATION}/officeDocument" Target="xl/workbook.xml"/>'
    )
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return packed.getvalue()


class ListsStandIn(StandIn):
    """Serves `flares` in every survey, and `volcanoes` by name. Places are longitude, latitude."""

    def __init__(self) -> None:
        super().__init__()
        self.flares = [(plant.longitude, plant.latitude) for plant in summer.PLANTS[1:3]]
        self.volcanoes = {"Simulated Island": (24.8, 37.1), "Simulated Seamount": (24.2, 37.2)}

    def settings(self) -> dict[str, str]:
        return {"flares_url": f"{self.url}/flares", "volcanoes_url": f"{self.url}/ows"}

    def respond(self, request: Request) -> Response:
        if request.path == "/ows":
            if request.query.get("typeName") != _VOLCANO_TYPE:
                return Response(b"<ows:ExceptionReport/>", 400)
            return Response(self._geojson())
        name = request.path.removeprefix("/flares/")
        if name not in FLARES.file_names:
            return NOT_FOUND
        years = [int(year) for year in re.findall(r"[_-](20\d\d)(?!\d)", name)]
        return Response(self._survey(range(years[0], years[-1] + 1)))

    def _survey(self, years: range) -> bytes:
        header = ["Country", "Latitude", "Longitude", "Avg. temp., K"]
        figures: list[float] = []
        for year in years:
            header += [f"BCM {year}", f"Detection frequency {year}"]
            figures += [0.02, 60]
        sites = [["Greece", north, east, 1750, *figures] for east, north in self.flares]
        totals: list[list[object]] = [["Country", "Flare count"], ["Greece", len(sites)]]
        return workbook({"flare upstream": [header, *sites], "countries upstream": totals})

    def _geojson(self) -> bytes:
        features = [
            {
                "type": "Feature",
                # The service leaves some without a geometry.
                "geometry": None if number % 2 else {"type": "Point", "coordinates": [east, north]},
                "properties": {"Volcano_Name": name, "Latitude": north, "Longitude": east},
            }
            for number, (name, (east, north)) in enumerate(self.volcanoes.items())
        ]
        return json.dumps({"type": "FeatureCollection", "features": features}).encode()
