import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firesift.core.cells import DegreeGrid, WeatherGrid


@given(st.floats(-180, 180), st.floats(-90, 90), st.sampled_from([0.05, 0.25, 1]))
def test_a_point_lies_in_its_cell(longitude, latitude, degrees):
    grid = DegreeGrid(degrees)
    corner = grid.corners(grid.cells(np.array([longitude]), np.array([latitude])))
    for point, edge in zip((longitude, latitude), corner, strict=True):
        assert -1e-9 <= point - edge[0] <= degrees + 1e-9


def test_the_weather_keys_that_workspaces_store():
    cells = WeatherGrid().cells(np.array([22.84, 179.99]), np.array([38.46, -90]))
    assert cells.tolist() == [1285 * 3600 + 2028, 0]
    assert WeatherGrid().centres(cells[0]) == pytest.approx((22.8, 38.5))
