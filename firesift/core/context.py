"""The context columns that the paper's models read, and the shape of an NDVI tile."""

# °C, mm and km/h, under Open-Meteo's names.
WEATHER = (
    *("temperature_2m_max", "temperature_2m_min", "temperature_2m_mean"),
    *("precipitation_sum", "wind_speed_10m_max"),
)
# Metres, degrees from level, and degrees clockwise from north.
TERRAIN = ("elevation", "slope", "aspect")
TILE_PIXELS = 200
TILE_PIXEL_METRES = 10
# Centres snap to this lattice, so neighbours share a tile. It moves them less than a VIIRS pixel.
TILE_SNAP_METRES = 500
