"""The columns of `export` that come from FIRMS and from the sources of context."""

from firesift.core.columns.column import Column

POSITION = {
    "longitude": Column("Longitude", "East of Greenwich, in WGS 84", "°"),
    "latitude": Column("Latitude", "North of the equator, in WGS 84", "°"),
}
DETECTION = {
    "id": Column("Detection id", "Satellite, minute and position. The same in every run"),
    "acquired_at": Column("Time seen", "When the satellite saw the pixel", "UTC"),
    "satellite": Column("Satellite", "SNPP, NOAA20, NOAA21, Terra or Aqua"),
    "instrument": Column("Instrument", "VIIRS or MODIS"),
    "frp": Column("Power", "The pixel's fire radiative power", "MW"),
    "confidence": Column("FIRMS confidence", "low, nominal or high"),
    "daynight": Column("Day or night", "D or N"),
}
PIXEL = {
    "bright_ti4": Column("Mid-infrared temperature", "Brightness temperature near 4 µm", "K"),
    "bright_ti5": Column("Thermal temperature", "Brightness temperature near 11 µm", "K"),
    "scan": Column("Pixel width", "The pixel's size along the scan", "km"),
    "track": Column("Pixel length", "The pixel's size along the satellite's track", "km"),
    "frp": DETECTION["frp"],
}
_WHOLE_DAY = "Of the whole local day, with the hours after the detection"
_BEFORE = "Before the detection's local day"
WEATHER = {
    "temperature_2m_max": Column("Highest air temperature", _WHOLE_DAY, "°C"),
    "temperature_2m_min": Column("Lowest air temperature", _WHOLE_DAY, "°C"),
    "temperature_2m_mean": Column("Mean air temperature", _WHOLE_DAY, "°C"),
    "precipitation_sum": Column("Precipitation", _WHOLE_DAY, "mm"),
    "wind_speed_10m_max": Column("Strongest wind", _WHOLE_DAY, "km/h"),
    "temperature_max_1d": Column("Highest air temperature of the day before", _BEFORE, "°C"),
    "temperature_mean_7d": Column("Mean air temperature of a week", _BEFORE, "°C"),
    "temperature_mean_28d": Column("Mean air temperature of four weeks", _BEFORE, "°C"),
    "precipitation_1d": Column("Precipitation of the day before", _BEFORE, "mm"),
    "precipitation_7d": Column("Precipitation of a week", _BEFORE, "mm"),
    "precipitation_28d": Column("Precipitation of four weeks", _BEFORE, "mm"),
    "wind_max_1d": Column("Strongest wind of the day before", _BEFORE, "km/h"),
}
CONTEXT_INPUTS = {
    **WEATHER,
    "elevation": Column("Elevation", "Height above sea level", "m"),
    "slope": Column("Slope", "The ground's angle from level", "°"),
    "aspect": Column("Aspect", "The way the ground faces, clockwise from north", "°"),
    "ndvi_mean": Column("Mean NDVI", "The greenness of the tile's clear pixels, from -1 to 1"),
}
DATASET = {
    **POSITION,
    **DETECTION,
    **PIXEL,
    "acq_date": Column("Date seen", "As YYYY-MM-DD", "UTC"),
    "acq_time": Column("Time of day", "As HHMM", "UTC"),
    "version": Column("FIRMS version", "The collection and processing, as FIRMS names them"),
    "processing": Column("Processing", "urt, rt, nrt or standard, from provisional to final"),
    "confidence_percent": Column("MODIS confidence", "From 0 to 100. VIIRS gives none", "%"),
    "type": Column(
        "NASA's label", "0 vegetation fire, 1 volcano, 2 static land source, 3 offshore"
    ),
    "label": Column("NASA's label", "The same as `type`, a name that geopandas uses itself"),
    "corrected_label": Column(
        "Corrected label", "What models learn, numbered as `label`. Null where it is disputed"
    ),
    "disputed": Column("Disputed label", "Labelled a fire, in a cell that was hot all year"),
    **CONTEXT_INPUTS,
    "terrain_status": Column("Terrain status", "Whether a height was found, or why not"),
    "terrain_source": Column("Terrain source", "The elevation model that was read"),
    "ndvi_tile": Column("NDVI tile", "The tile's path within the workspace"),
    "ndvi_tile_digest": Column("Digest of the tile", "It changes whenever the file does"),
    "ndvi_status": Column("NDVI status", "Whether there is a tile, or why not"),
    "ndvi_flag": Column("NDVI warning", "Set where the pixels contradict the stated offset"),
    "ndvi_scene": Column("NDVI scene", "The Sentinel-2 scene that the tile comes from"),
    "ndvi_acquired_at": Column("NDVI time", "When that scene was taken", "UTC"),
    "ndvi_cloud_share": Column("Share of cloud", "Over the tile, from 0 to 1"),
    "ndvi_source": Column("NDVI source", "The catalogue that was searched"),
    **{
        f"cover_{cover}": Column(f"Share of {words}", "Of the pixel's footprint, by WorldCover")
        for cover, words in {
            "forest": "forest",
            "shrubs": "shrubs",
            "grass": "grass",
            "crops": "crops",
            "built": "built-up land",
            "other": "other cover",
        }.items()
    },
    "cover_main": Column("Main land cover", "The commonest cover of the footprint's land"),
    "cover_status": Column("Land cover status", "Whether the cover was found, or why not"),
    "class": Column(
        "Class", "The serving model's answer. Only with `--answers`, like the next five"
    ),
    "rule": Column("Rule", "The rule that overruled the model, if any"),
    "p_fire": Column("Probability of fire", "The serving model's, from 0 to 1"),
    "event_id": Column("Fire", "The id of the fire that the detection is part of"),
    "split": Column("Split", "train, validation, test or unused, as `train` splits labelled rows"),
    "learnt": Column("Learnt from", "Within the area and days that the serving model learnt from"),
    "flare_years": Column("Years of the flare", "The first and last survey with one within 1.5 km"),
    "volcano_name": Column("Nearest volcano", "The name of a listed volcano within 30 km"),
}
# What `export --layer events` adds to the events layer. Its other context is named as above.
EVENT_DATASET = {
    "duration_hours": Column("Duration", "From first sight to last", "h"),
    "daily_growth_km2": Column("Daily growth", "The area gained on each UTC day, as a list", "km²"),
    "peak_growth_km2": Column("Fastest growth", "The most that it gained on one day", "km²"),
    "energy_gj": Column(
        "Radiant energy", "Power summed over time between overpasses. Null with only one", "GJ"
    ),
    "temperature_max_during": Column("Highest air temperature", "Of the days it was seen", "°C"),
    "temperature_mean_during": Column("Mean air temperature", "Of the days it was seen", "°C"),
    "precipitation_during": Column("Precipitation", "Of the days it was seen", "mm"),
    "wind_max_during": Column("Strongest wind", "Of the days it was seen", "km/h"),
}
