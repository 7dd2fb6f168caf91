"""Slope and aspect from a pixel's four neighbours, as Zevenbergen and Thorne define them."""

import numpy as np

from firesift.core.cells import Floats

_METRES_PER_DEGREE = 111_120


def terrain(heights: Floats, spacing_degrees: Floats, latitude: Floats) -> dict[str, Floats]:
    """The elevation, slope and aspect of each point.

    `heights` has columns for the pixel, then east, west, north and south. The spacing has x and y.
    Level ground faces no way, and a void beside a pixel leaves it without a slope.
    """
    centre, east, west, north, south = heights.T
    width, height = spacing_degrees.T * _METRES_PER_DEGREE
    eastward = (east - west) / (2 * width * np.cos(np.radians(latitude)))
    northward = (north - south) / (2 * height)
    steepness = np.where(np.isnan(centre), np.nan, np.hypot(eastward, northward))
    downhill = np.degrees(np.arctan2(-eastward, -northward)).round(3) % 360
    return {
        "elevation": centre.round(3),
        "slope": np.degrees(np.arctan(steepness)).round(3),
        "aspect": np.where(steepness > 0, downhill, np.nan),
    }
