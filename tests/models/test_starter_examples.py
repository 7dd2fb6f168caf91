import numpy as np
import pandas as pd

from firesift.features.atlas import Atlas
from firesift.features.inputs import model_inputs
from firesift.features.world import World
from firesift.models.examples import Examples
from scripts.starter.examples import borrowed_inputs, sites_laid_on_flares
from tests.support import daily, detections
from tests.world import published


def test_neither_its_label_nor_its_years_survey_shapes_a_sampled_rows_inputs():
    lenders = detections(*daily("2020-12-31", 60))
    inputs = model_inputs(lenders, lenders, [], {})
    viirs = Examples(lenders, inputs, inputs, np.repeat([0, 2], 30), np.zeros(60, bool), {})
    earlier = [(22.1 + n / 200, 39.5, 2019) for n in range(3)]

    def borrowed(label, flares):
        rows = detections(*({"acq_date": "2020-08-01", "latitude": y} for y in (39.5, 41)))
        world = World(Atlas.empty(), published(flares))
        return borrowed_inputs(rows.assign(type=label), viirs, world, np.random.default_rng(0))[0]

    as_fires = borrowed(0, earlier)
    assert as_fires["area_day_pixels"][0] == 3 * as_fires["area_day_pixels"][1]
    pd.testing.assert_frame_equal(as_fires, borrowed(2, [*earlier, (22.1, 41, 2020)]))


def test_a_site_laid_on_a_flare_knows_nothing_of_the_survey_that_placed_it():
    rows = detections(*daily("2020-12-31", 60))
    inputs = model_inputs(rows, rows, [], {})
    viirs = Examples(rows, inputs, inputs, np.repeat([0, 2], 30), np.zeros(60, bool), {})
    world = World(Atlas.empty(), published([(47, 30, 2019), (10, 28, 2020)]))
    laid = sites_laid_on_flares(viirs, inputs, world, np.random.default_rng(0))
    assert np.allclose(laid.rows[["longitude", "latitude"]], (10, 28), atol=0.01)
    assert not laid.is_fire.any()
    assert laid.inputs["mostly_bare"].all()
    assert (laid.inputs["flares_near"] == 0).all()
    assert set(laid.inputs["site_days_365d"]) <= set(inputs["site_days_365d"][30:])
