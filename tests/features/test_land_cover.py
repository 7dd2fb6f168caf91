import numpy as np
import pytest

from firesift.features.land_cover import Cover, coarse_cover


@pytest.mark.parametrize(
    ("longitude", "latitude", "cover"),
    [
        pytest.param(-65, -5, Cover.FOREST, id="Amazon"),
        pytest.param(125, 63, Cover.FOREST, id="taiga, a savanna to IGBP"),
        pytest.param(-8.2, 39.95, Cover.FOREST, id="Portuguese pines, a woody savanna to IGBP"),
        pytest.param(27.9, 36.1, Cover.SHRUBS, id="Rhodes, a savanna to IGBP"),
        pytest.param(-47, -12, Cover.GRASS, id="Cerrado"),
        pytest.param(75.5, 30.5, Cover.CROPS, id="Punjab"),
        pytest.param(139.7, 35.7, Cover.BUILT, id="Tokyo"),
        pytest.param(10, 25, Cover.BARE, id="Sahara"),
        pytest.param(33, -1, Cover.WATER, id="Lake Victoria"),
        pytest.param(180, 0, Cover.WATER, id="antimeridian"),
        pytest.param(-40, 75, Cover.SNOW, id="Greenland"),
    ],
)
def test_known_places(longitude, latitude, cover):
    assert coarse_cover(np.array([longitude], float), np.array([latitude], float)) == [cover]


def test_a_shore_has_the_cover_of_its_land():
    along_evia = np.linspace(23.2, 23.45, 20), np.linspace(39.03, 38.9, 20)
    assert not np.isin(coarse_cover(*along_evia), [Cover.WATER, Cover.UNKNOWN]).any()
