import numpy as np
from roaring_landmask import LandmaskProvider, RoaringMask

from firesift.features.sea import is_open_sea


def test_the_mask_agrees_with_the_shoreline_that_it_was_made_from():
    land = RoaringMask.new(LandmaskProvider.Gshhg)
    random = np.random.default_rng(0)
    east, north = random.uniform(19, 29, 4000), random.uniform(34, 42, 4000)
    offsets = np.mgrid[-4:4.1:0.2, -4:4.1:0.2].reshape(2, -1)
    nearest_km = np.full(len(east), np.inf)
    for x, y in offsets.T:
        found = land.contains_many(east + x / 111.2 / np.cos(np.radians(north)), north + y / 111.2)
        nearest_km[found] = np.minimum(nearest_km[found], np.hypot(x, y))
    sea = is_open_sea(east, north)
    assert not sea[nearest_km < 1.3].any()
    assert sea[nearest_km > 2.9].all()


def test_the_ends_of_the_earth():
    places = np.array([(180, 0), (-180, 0), (180, -16.8), (-180, -16.8), (0, 90), (0, -85)], float)
    assert is_open_sea(*places.T).tolist() == [True, True, False, False, True, False]
