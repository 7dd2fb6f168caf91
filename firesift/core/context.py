"""The context columns that the paper's models read, and the shape of an NDVI tile."""

# Of the detection's whole local day, in °C, mm and km/h, under Open-Meteo's names. That includes
# hours that a night doesn't have yet, so only the paper's presets learn from these.
WEATHER = (
    *("temperature_2m_max", "temperature_2m_min", "temperature_2m_mean"),
    *("precipitation_sum", "wind_speed_10m_max"),
)
# Of the days before the detection's own: each with its daily value, its days, and how they combine.
WEATHER_BEFORE = {
    "temperature_max_1d": ("temperature_2m_max", 1, "max"),
    "temperature_mean_7d": ("temperature_2m_mean", 7, "mean"),
    "temperature_mean_28d": ("temperature_2m_mean", 28, "mean"),
    "precipitation_1d": ("precipitation_sum", 1, "sum"),
    "precipitation_7d": ("precipitation_sum", 7, "sum"),
    "precipitation_28d": ("precipitation_sum", 28, "sum"),
    "wind_max_1d": ("wind_speed_10m_max", 1, "max"),
}
WEATHER_DAYS_BEFORE = max(days for _, days, _ in WEATHER_BEFORE.values())
# Metres, degrees from level, and degrees clockwise from north.
TERRAIN = ("elevation", "slope", "aspect")
TILE_PIXELS = 200
TILE_PIXEL_METRES = 10
# Centres snap to this lattice, so neighbours share a tile. It moves them less than a VIIRS pixel.
TILE_SNAP_METRES = 500
