import numpy as np
from roaring_landmask import LandmaskProvider, RoaringMask

from firesift.features.sea import is_far_offshore, is_open_sea, km_from_land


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


def test_platforms_in_the_caspian_and_lake_maracaibo_are_at_sea():
    azeri, cheleken, filanovsky = (51.35, 40.03), (52.75, 39.48), (48.48, 45.0)
    kashagan, maracaibo = (52.27, 46.44), (-71.5, 10.0)
    assert is_open_sea(*np.array([azeri, cheleken, filanovsky, kashagan, maracaibo]).T).all()


def test_shallows_and_dried_lakes_are_land():
    volga_reeds, ural_delta, north_east = (48.7, 45.6), (51.6, 46.85), (52.8, 46.0)
    garabogaz, aral, chad = (53.5, 41.3), (59.8, 45.0), (14.3, 13.1)
    places = np.array([volga_reeds, ural_delta, north_east, garabogaz, aral, chad])
    assert not is_open_sea(*places.T).any()


def test_the_distance_from_land_grows_out_to_sea():
    east = np.linspace(34.9, 34.3, 60)  # west from Tel Aviv, 1 km a step
    north = np.full(60, 32.1)
    distance = km_from_land(east, north)
    assert (np.diff(distance) >= 0).all()
    assert distance[0] == 0
    assert 12 < (34.77 - east[is_far_offshore(east, north)].max()) * 94 < 19
