"""Where the sun stood at each row's place and time."""

import numpy as np
import pandas as pd

from firesift.core.cells import Floats


def sun_elevation(rows: pd.DataFrame) -> Floats:
    """In degrees above the horizon, to within about four."""
    when = rows["acquired_at"].dt
    declination = np.radians(-23.44) * np.cos(2 * np.pi * (when.day_of_year + 10) / 365.25)
    hour_angle = np.radians(15 * (when.hour + when.minute / 60 - 12) + rows["longitude"])
    latitude = np.radians(rows["latitude"])
    height = np.sin(latitude) * np.sin(declination)
    height += np.cos(latitude) * np.cos(declination) * np.cos(hour_angle)
    return np.asarray(np.degrees(np.arcsin(np.clip(height, -1, 1))))
