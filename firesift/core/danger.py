"""The names that the fire danger jobs share."""

# At local noon: °C, percent and km/h, and the millimetres of the 24 hours before.
NOON_WEATHER = ("temp", "rh", "wind", "rain")
MOISTURE_CODES = ("ffmc", "dmc", "dc")
CODES = (*MOISTURE_CODES, "isi", "bui", "fwi")
FORECAST_DAYS = 7
DANGER_CLASSES = ("very_low", "low", "moderate", "high", "very_high", "extreme")
USUAL_INPUTS = ("x", "y", "month", "weekday", *CODES, *NOON_WEATHER)
TARGET_COLUMNS = {"fire": ("fire", "area"), "humidity": ("rh",)}
