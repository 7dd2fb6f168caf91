import numpy as np
import pytest
import shapely
from pyproj import Geod

from firesift.features.distances import may_be_within, shapes_within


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


@pytest.mark.parametrize(("east", "north"), [(23, 38), (180, -17), (-180, 70), (0, 86)])
def test_sifting_points_drops_most_and_none_that_is_near(east, north):
    random = np.random.default_rng(0)
    longitude = (east + random.uniform(-20, 20, 20_000) + 180) % 360 - 180
    latitude, km = north + random.uniform(-4, 4, 20_000), random.uniform(0, 40, 20_000)
    x, y, size = longitude[:12], latitude[:12], np.geomspace(0.001, 1.5, 12)
    boxes = shapely.box(x, y, np.minimum(x + size, 180), np.minimum(y + size, 90))
    shapes = np.append(boxes, shapely.Polygon())
    near = shapes_within(km, shapely.points(longitude, latitude), shapes)["shape"].unique()
    kept = may_be_within(km, longitude, latitude, shapes)
    assert len(near) > 100
    assert kept[near].all()
    assert kept.mean() < 0.7
