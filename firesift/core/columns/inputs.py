"""What models read. Cluster and history inputs repeat for squares of several sizes."""

from collections.abc import Mapping

from firesift.core.columns.column import Column
from firesift.core.columns.dataset import CONTEXT_INPUTS, PIXEL
from firesift.core.columns.layers import FIRE_WEATHER

_PIXEL = {
    **PIXEL,
    "contrast": Column("Temperature contrast", "Mid-infrared minus thermal temperature", "K"),
    "frp_density": Column("Power density", "Power over the pixel's area", "MW/km²"),
    "confidence": Column("FIRMS confidence", "0 low, 1 nominal, 2 high"),
    "night": Column("Seen at night", "1 at night, 0 by day"),
    "modis": Column("Seen by MODIS", "1 for MODIS, 0 for VIIRS"),
}
_GROUND = {
    "open_sea": Column("At sea", "1 if over about 2 km from land"),
    "near_shore": Column("At sea near a shore", "1 if at sea within 15 km of land"),
    **{
        f"mostly_{cover}": Column(f"Mostly {words}", "1 if that is the district's main cover")
        for cover, words in {
            "bare": "bare ground",
            "built": "built-up land",
            "crops": "crops",
            "forest": "forest",
            "shrubs": "shrubs",
        }.items()
    },
}
_CLUSTER = {
    "overpass_pixels": Column("Hot pixels in the overpass", "By the satellite that saw most"),
    "overpass_frp": Column("Power in the overpass", "By the satellite that saw most", "MW"),
    "day_pixels": Column("Hot pixels in the last day", "By the satellite that saw most"),
    "day_frp": Column("Power in the last day", "By the satellite that saw most", "MW"),
}
_BY_ONE = "Before the detection's day, by the satellite that saw most"
_OF_WATCHED = "Of those on which the place was watched"
_HISTORY = {
    "days_7d": Column("Hot days in the past week", _BY_ONE),
    "days_30d": Column("Hot days in the past month", _BY_ONE),
    "days_365d": Column("Hot days in the past year", _BY_ONE),
    "days_old": Column("Hot days over a month ago", "Up to three years back"),
    "months_365d": Column("Hot months in the past year", _BY_ONE),
    "months": Column("Hot months in three years", "Beyond a year back, a quarter counts as one"),
    "age": Column("Time since first hot", "Rounded up, and at most three years", "days"),
    "fresh_pixels": Column("Hot pixels in the last few days", _BY_ONE),
    "static_pixels": Column("Pixels labelled static", "By NASA, at least 150 days before"),
    "rate_7d": Column("Share of days hot in the past week", _OF_WATCHED),
    "rate_30d": Column("Share of days hot in the past month", _OF_WATCHED),
    "rate_365d": Column("Share of days hot in the past year", _OF_WATCHED),
    "rate_old": Column("Share of days hot over a month ago", _OF_WATCHED),
    "rate_months": Column("Share of months hot", _OF_WATCHED),
    "night_share": Column("Share seen at night", "Of earlier pixels"),
    "heat": Column("Usual contrast at night", "The mean of earlier pixels", "K"),
    "heat_spread": Column("Spread of contrast at night", "Its standard deviation", "K"),
    "pixels_a_day": Column("Pixels on a hot day", "The mean of all earlier hot days"),
    "frp_a_pixel": Column("Usual power of a pixel", "The mean of earlier pixels", "MW"),
    "fresh_frp_a_day": Column("Recent power a day", "The mean of the last few days", "MW"),
    "usual_frp_a_day": Column("Usual power a day", "The mean of hot days over a month ago", "MW"),
    "usual_pixels_a_day": Column("Usual pixels a day", "The mean of hot days over a month ago"),
    "static_share": Column("Share labelled static", "Of NASA's labels at least 150 days old"),
    "volcano_share": Column("Share labelled volcano", "Of NASA's labels at least 150 days old"),
}
_CELL_HISTORY = {
    name: _HISTORY[name]
    for name in (
        *("days_30d", "days_365d", "days_old", "months_365d", "months", "rate_30d", "rate_365d"),
        *("rate_old", "rate_months", "static_pixels", "static_share"),
    )
}
_WATCHED = {
    f"watched_{days}d": Column(f"Days watched in {words}", "Days with data, hot or not")
    for days, words in {30: "the past month", 365: "the past year", 1095: "three years"}.items()
}
_COMPARISONS = {
    "spot_of_area_30d": Column(
        "Heat in one spot, past month", "Hot days in the 450 m square over those in the 5 km one"
    ),
    "spot_of_area_365d": Column(
        "Heat in one spot, past year", "Hot days in the 450 m square over those in the 5 km one"
    ),
    "site_of_area_365d": Column(
        "Heat on one site, past year", "Hot days in the 1.5 km square over those in the 5 km one"
    ),
    "site_of_district_pixels": Column(
        "Share of the district's pixels", "The last day's in the 1.5 km square, of the 20 km one"
    ),
    "frp_of_usual": Column("Power against usual", "Over a usual pixel's in the 1.5 km square"),
    "area_frp_of_usual": Column("Day's power against usual", "In the 5 km square"),
    "area_pixels_of_usual": Column("Day's pixels against usual", "In the 5 km square"),
}
_ATLAS = {
    "atlas_km": Column("Distance to a place in the atlas", "At most 2.5", "km"),
    "atlas_days_close": Column("Atlas: hot days within 800 m", "A year's, summed over cells"),
    "atlas_days_near": Column("Atlas: hot days within 2.5 km", "A year's, summed over cells"),
    "atlas_months": Column("Atlas: hot months a year", "The most of any cell within 800 m"),
    "atlas_quiet_years": Column("Atlas: quiet years", "Watched since it was hot within 2.5 km"),
    "atlas_night_share": Column("Atlas: share seen at night", "Of pixels within 2.5 km"),
    "atlas_static_share": Column("Atlas: share labelled static", "Of pixels within 2.5 km"),
    "atlas_volcano_share": Column("Atlas: share labelled volcano", "Of pixels within 2.5 km"),
    "atlas_frp_a_pixel": Column("Atlas: power of a pixel", "The mean within 2.5 km", "MW"),
    "atlas_sample_km": Column(
        "Distance to a sampled site", "In the atlas's random VIIRS rows. At most 15", "km"
    ),
    "atlas_sample_close": Column("Atlas: sampled rows within 800 m", "Older years weigh less"),
    "atlas_sample_near": Column("Atlas: sampled rows within 2.5 km", "Older years weigh less"),
    "atlas_sample_wide": Column("Atlas: sampled rows within 15 km", "Older years weigh less"),
    "atlas_sample_years": Column("Atlas: years sampled", "First to last row within 2.5 km"),
    "atlas_sample_volcano_share": Column(
        "Atlas: sampled share labelled volcano", "Of sampled rows within 2.5 km"
    ),
}
_LISTS = {
    "flare_km": Column("Distance to a surveyed flare", "At most 3", "km"),
    "flare_recent_share": Column(
        "Share of surveys with a flare", "Of the latest three, within 1.5 km"
    ),
    "flare_missed_surveys": Column("Surveys since a flare", "Since one was within 1.5 km"),
    "flares_near": Column("Flares within 3 km", "In the latest survey"),
    "volcano_km": Column("Distance to a volcano", "To a listed one. At most 30", "km"),
}


def _in_squares(widths: Mapping[str, str], columns: Mapping[str, Column]) -> dict[str, Column]:
    """Each column for each square around the detection, under that square's prefix."""
    return {
        f"{prefix}_{name}": Column(f"{column.name}, {width} square", column.meaning, column.unit)
        for prefix, width in widths.items()
        for name, column in columns.items()
    }


# Without the context, whose groups are its sources.
GROUPS = {
    "pixel": _PIXEL,
    "ground": _GROUND,
    "cluster": _in_squares({"site": "1.5 km", "area": "5 km", "district": "20 km"}, _CLUSTER),
    "history": {
        **_WATCHED,
        **_in_squares({"spot": "450 m", "site": "1.5 km", "area": "5 km"}, _HISTORY),
        **_in_squares({"cell": "0.005°"}, _CELL_HISTORY),
        **_COMPARISONS,
    },
    "atlas": _ATLAS,
    "lists": _LISTS,
}
INPUTS = {name: column for group in GROUPS.values() for name, column in group.items()}
INPUTS |= CONTEXT_INPUTS
DANGER_INPUTS = {
    "x": Column("Grid column", "The place, as your table numbers it"),
    "y": Column("Grid row", "The place, as your table numbers it"),
    "month": Column("Month", "From 1 to 12"),
    "day": Column("Day of the month", "From 1 to 31"),
    "weekday": Column("Day of the week", "From 1, Monday, to 7"),
    **FIRE_WEATHER,
    "area": Column("Burnt area", "As your table gives it"),
}
