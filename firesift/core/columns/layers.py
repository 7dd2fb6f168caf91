"""The properties of each layer."""

from firesift.core.columns.column import Column
from firesift.core.columns.dataset import DETECTION, POSITION

_MODEL = Column("Model", "The id of the model that answered")

DETECTIONS = {
    **DETECTION,
    "class": Column("Class", "vegetation_fire, volcano, static_land, offshore or other"),
    "p_fire": Column("Probability of fire", "Of a vegetation fire, from 0 to 1"),
    "review": Column("To review", "Whether a person should look at it"),
    "reason": Column("Reason", "A few words on why it has its class"),
    "model": _MODEL,
    "inputs": Column("Inputs", "The kinds of data that were available to the model"),
    "land_cover": Column("Land cover", "What covers the ground, such as forest or crops"),
    "event_id": Column("Fire id", "The fire that it belongs to, if any"),
    "site_id": Column("Site id", "The persistent site that it belongs to, if any"),
    **POSITION,
}
EVENTS = {
    "id": Column("Fire id", "Permanent. When fires merge, the older id stays"),
    "first_seen": Column("First seen", "The time of its first detection", "UTC"),
    "last_seen": Column("Last seen", "The time of its newest detection", "UTC"),
    "active": Column("Active", "Whether it was seen in the last 36 hours, and not dismissed"),
    "status": Column(
        "Status",
        "burning, no_longer_seen, not_watched, still_hot, beyond_region, not_confirmed or "
        "dismissed",
    ),
    "detections": Column("Detections", "The number of its pixels"),
    "area_km2": Column("Area", "Within the perimeter, which is not a burnt area", "km²"),
    "growth_km2": Column("Growth", "The area added in the last 24 hours", "km²"),
    "peak_frp": Column("Peak power", "Fire radiative power in its strongest overpass", "MW"),
    "frp": Column("Latest power", "Fire radiative power in its newest overpass", "MW"),
    "direction": Column("Direction", "The way its heat is moving, clockwise from north", "°"),
    "speed_km_a_day": Column("Speed", "How fast the centre of its heat is moving", "km a day"),
    "p_fire": Column("Probability of fire", "The mean of its detections, from 0 to 1"),
    "review": Column("To review", "Whether most of its detections are to be reviewed"),
    "agricultural": Column("Likely a field burn", "Small, brief and mostly on crops"),
    "land_cover": Column("Land cover", "The commonest one or two covers of its pixels"),
    "site_id": Column("Site id", "A persistent site that one of its pixels lies on, if any"),
    "merged": Column("Merged fires", "The ids that became part of it, separated by commas"),
    **POSITION,
}
PERIMETERS = {
    "id": Column("Perimeter id", "One for each fire and overpass"),
    "event_id": Column("Fire id", "The fire whose perimeter it is"),
    "acquired_at": Column("Time seen", "The time of the overpass", "UTC"),
    "satellite": DETECTION["satellite"],
    "detections": Column("Detections", "The fire's pixels in this overpass"),
    "frp": Column("Power", "The fire's radiative power in this overpass", "MW"),
    "area_km2": Column("Area so far", "Within the perimeter, which is not a burnt area", "km²"),
    "longitude": Column("Longitude", "Of the centre of this overpass's pixels", "°"),
    "latitude": Column("Latitude", "Of the centre of this overpass's pixels", "°"),
}
BURNT_AREAS = {
    **{name: EVENTS[name] for name in ("id", "first_seen", "last_seen")},
    "burnt_km2": Column("Burnt", "The scar, with its like share of a little hidden ground", "km²"),
    "burnt_low_km2": Column("Burnt, at least", "Less faint burns, or its uncertain edge", "km²"),
    "burnt_high_km2": Column("Burnt, at most", "With unburnt islands and hidden ground", "km²"),
    "low_severity_km2": Column("Low severity", "Where the ratio fell by 0.1 to 0.27", "km²"),
    "moderate_severity_km2": Column("Moderate severity", "Where it fell by 0.27 to 0.66", "km²"),
    "high_severity_km2": Column("High severity", "Where it fell by 0.66 or more", "km²"),
    **{
        f"{cover}_km2": Column(f"Land cover: {cover}", "By WorldCover, or null without it", "km²")
        for cover in ("forest", "shrubs", "grass", "crops", "other")
    },
    "hidden_share": Column("Hidden", "The share in and beside the fire that no scene showed"),
    "scenes_before": Column("Scenes before", "Their UTC days, separated by commas"),
    "scenes_after": Column("Scenes after", "Their UTC days, separated by commas"),
    "severity_file": Column("Severity file", "Its GeoTIFF, from the workspace's folder"),
    **POSITION,
}
SITES = {
    "id": Column("Site id", "Stays as the site grows, shrinks or goes quiet"),
    "kind": Column("Kind", "flare, industry, volcano or offshore"),
    "name": Column("Name", "Yours if you gave one, or else a volcano's"),
    "first_seen": Column("First seen", "Its first detection of the past year", "UTC"),
    "last_seen": Column("Last seen", "Its newest detection", "UTC"),
    "hot_days": Column("Hot days", "In the past year, anywhere on the site and by any satellite"),
    "usual_frp": Column("Usual power", "The median of its detections", "MW"),
    "history": Column("Hot days by month", "In each of the last twelve months, the oldest first"),
    **POSITION,
}
PHOTOS = {
    "id": Column("Photo id", "A hash of a photo, or of a video's name and first frame"),
    "path": Column("File", "The photo or the video"),
    "class": Column("Class", "fire or nofire"),
    "p_fire": Column("Score for fire", "From 0 to 1. It is not calibrated"),
    "seconds": Column("Time into the video", "Of a frame. A still has none", "s"),
    "acquired_at": Column("Time taken", "By the camera's clock or the flight log", "UTC"),
    "model": _MODEL,
    "longitude": Column("Longitude", "Of the camera, which may be far from the fire", "°"),
    "latitude": Column("Latitude", "Of the camera, which may be far from the fire", "°"),
}
FIRE_WEATHER = {
    "temp": Column("Noon temperature", "Of the air", "°C"),
    "rh": Column("Noon humidity", "Relative humidity", "%"),
    "wind": Column("Noon wind", "Wind speed", "km/h"),
    "rain": Column("Rain", "In the 24 hours up to noon", "mm"),
    "ffmc": Column("Fine Fuel Moisture Code", "The dryness of litter"),
    "dmc": Column("Duff Moisture Code", "The dryness of the loose organic layer"),
    "dc": Column("Drought Code", "The dryness of the deep organic layer"),
    "isi": Column("Initial Spread Index", "How fast a fire would spread"),
    "bui": Column("Buildup Index", "How much fuel is dry enough to burn"),
    "fwi": Column("Fire Weather Index", "How intense a fire would be"),
}
DANGER = {
    "id": Column("Cell id", "The day and the cell's position"),
    "date": Column("Day", "The local day that the danger is for"),
    **FIRE_WEATHER,
    "danger_class": Column("Fire danger", "The class of the index, from very_low to extreme"),
    "p_fire": Column("Probability of fire", "By your newest danger model, if one fits the grid"),
    **POSITION,
}
