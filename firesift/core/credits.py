"""Whom a layer must credit, going by what its rows hold."""

import pandas as pd

FIRMS = "Fire detections: NASA FIRMS (LANCE, ESDIS)"
WEATHER = "Weather: Open-Meteo.com (CC BY 4.0)"
LISTS = (
    "Gas flares: Earth Observation Group, Colorado School of Mines. "
    "Volcanoes: Global Volcanism Program, Smithsonian Institution"
)
SENTINEL = "Contains modified Copernicus Sentinel data"
_WORLDCOVER = "Land cover: © ESA WorldCover project 2021, or NASA's MODIS MCD12C1"
_BY_INPUT = {
    "lists": LISTS,
    "weather": WEATHER,
    "terrain": "Terrain: NASADEM or Copernicus WorldDEM-30",
    "ndvi": SENTINEL,
}
_BY_COLUMN = {
    "town": "Towns: GeoNames (CC BY 4.0). Borders: © OpenStreetMap contributors",
    "land_cover": _WORLDCOVER,
    "forest_km2": _WORLDCOVER,
    "scenes_after": SENTINEL,
    "danger_class": WEATHER,
    "scanned_by": "Geostationary scans: NOAA GOES, or EUMETSAT and LSA SAF (CC BY 4.0)",
}
# The season keeps growing, and so may come to hold any of them.
SEASON_CREDIT = "Classified by firesift. " + " ".join(
    f"{source}." for source in dict.fromkeys([FIRMS, *_BY_COLUMN.values(), *_BY_INPUT.values()])
)
_WITHOUT_DETECTIONS = ("photos", "danger")


def credit(layer: str, rows: pd.DataFrame) -> str:
    """The sources of a layer's rows, as sentences. A user's own photos have none."""
    sources = [] if layer in _WITHOUT_DETECTIONS else [FIRMS]
    for column, source in _BY_COLUMN.items():
        if column in rows and rows[column].notna().any():
            sources.append(source)
    if "burnt_source" in rows and (rows["burnt_source"] == "sentinel-2").any():
        sources.append(SENTINEL)
    if "inputs" in rows:
        used = ",".join(rows["inputs"].dropna().unique()).split(",")
        sources += [source for name, source in _BY_INPUT.items() if name in used]
    if layer == "sites" and rows["kind"].isin(["flare", "volcano"]).any():
        sources.append(LISTS)
    return " ".join(f"{source}." for source in dict.fromkeys(sources))
