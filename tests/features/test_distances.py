import numpy as np
import pytest
import shapely
from pyproj import Geod

from firesift.features.distances import shapes_within


@pytest.mark.parametrize(("east", "north"), [(23, 38), (180, -17), (180, 70), (0, 0)])
def test_distances_agree_with_the_ellipsoid(east, north):
    random = np.random.default_rng(0)
    longitude = (east + random.uniform(-0.1, 0.1, 60) + 180) % 360 - 180
    latitude = north + random.uniform(-0.1, 0.1, 60)
    points = shapely.points(longitude, latitude)
    pairs = shapes_within(5, points, points)
    a, b = np.indices((60, 60))
    true = Geod(ellps="WGS84").inv(longitude[a], latitude[a], longitude[b], latitude[b])[2] / 1000
    found = np.full((60, 60), np.inf)
    found[pairs["shape"], pairs["target"]] = pairs["km"]
    assert found[true < 4.9] == pytest.approx(true[true < 4.9], rel=0.015)
    assert np.isinf(found[true > 5.1]).all()
