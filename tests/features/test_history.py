import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firesift.core import schema
from firesift.core.cells import PixelGrid
from firesift.features.history import pixels as pixels_module
from firesift.features.history import summary as summary_module
from firesift.features.history.day_sums import KEYS_PER_SERIES, SERIES_PER_CELL, DaySums
from firesift.features.history.pixels import Pixels
from firesift.features.history.summary import SCALES, HistorySummary, summarise
from firesift.features.inputs import input_bands
from tests.support import daily, detections, watched

ALWAYS = [watched("2020-01-01", "2025-12-31")]
# Three years, half a year, a month and three days before 14 August 2025 are each a period's edge.
DAYS = [
    *("2022-08-14", "2022-08-15", "2022-08-16", "2024-08-01", "2025-03-16", "2025-03-17"),
    *("2025-07-14", "2025-07-15", "2025-08-10", "2025-08-11", "2025-08-13", "2025-08-14"),
]
CHANGES = st.fixed_dictionaries(
    {
        "latitude": st.sampled_from([39.5, 39.501, 39.506, 39.52]),
        "longitude": st.sampled_from([179.99, 179.999, 180, -179.999]),
        "acq_date": st.sampled_from(DAYS),
        "satellite": st.sampled_from(["N", "N20", "Aqua"]),
        "frp": st.sampled_from([-3.5, 0.4, 250.25, 900_000]),
        "bright_ti5": st.sampled_from([280, 400]),
        "daynight": st.sampled_from("DN"),
        "type": st.integers(0, 3),
    }
)


def inputs_of(rows, past, summaries=()):
    ((_, inputs),) = input_bands(rows, past, ALWAYS, {}, summaries=summaries)
    return inputs


@pytest.mark.parametrize("scale", ["spot", "site", "area"])
@pytest.mark.parametrize(("east", "north"), [(22.1, 39.5), (180, -16.8), (0, 0), (-60, 89.97)])
def test_a_cells_sums_are_of_the_pixels_in_its_neighbourhood(scale, east, north, monkeypatch):
    monkeypatch.setattr(pixels_module, "_PAIRS_PER_STEP", 700)
    grid, random = SCALES[scale], np.random.default_rng(0)
    shifts = random.uniform(-0.02, 0.02, (2, 3000))
    longitude = ((east + shifts[0] + 180) % 360 - 180).round(5)
    latitude = (north + shifts[1]).round(5)
    rows = detections({}).loc[[0] * 3000].assign(longitude=longitude, latitude=latitude)
    cells = np.unique(grid.cells(longitude, latitude))

    sums = DaySums.joined(list(Pixels.of(rows).day_sums(cells, grid.rectangles(cells))))

    expected = pd.Series(grid.neighbourhoods(longitude, latitude).ravel()).value_counts()
    assert list(sums.keys // KEYS_PER_SERIES // SERIES_PER_CELL) == list(cells)
    assert list(sums.values["pixels"]) == list(expected[cells])


@given(st.integers(-17_999_999, 17_999_999), st.integers(-9_000_000, 9_000_000))
def test_a_point_lies_in_the_rectangle_of_its_pixel_cell(east, north):
    grid = PixelGrid()
    found = grid.rectangles(grid.cells(np.array([east / 1e5]), np.array([north / 1e5])))
    assert found.west <= east < found.east == found.west + 500
    assert found.south <= north < found.north == found.south + 500


@given(
    st.lists(CHANGES, min_size=1, max_size=60),
    st.lists(st.integers(0, 2), min_size=len(DAYS), max_size=len(DAYS)),
    st.sampled_from([1, 4, 1000]),
    st.sampled_from([0, 1000]),
)
def test_summaries_give_the_inputs_that_the_rows_give(changes, owners, busy_from, most_spans):
    asked = [change | {"acq_date": day} for change in changes[:4] for day in DAYS[-2:]]
    rows, past = detections(*asked), detections(*changes, *asked)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(summary_module, "_BUSY_PIXELS_NEAR", busy_from)
        patch.setattr(summary_module, "_MOST_SPANS", most_spans)
        assert_summaries_change_nothing(rows, past, owners)


def assert_summaries_change_nothing(rows, past, owners):
    day = schema.days(past)
    numbers = pd.to_datetime(DAYS).to_numpy("datetime64[D]").astype(int)
    arrays = summarise(Pixels.of(past))
    # Two summaries share the earlier days with the rows, and each must leave out the others' days.
    summaries = [HistorySummary(arrays, numbers[:-2][np.equal(owners[:-2], n)]) for n in (0, 1)]
    is_summarised = np.isin(day, np.concatenate([each.days for each in summaries]))

    pd.testing.assert_frame_equal(
        inputs_of(rows, past[~is_summarised], summaries), inputs_of(rows, past), check_exact=True
    )


def test_totals_that_outgrow_their_type_still_give_exact_sums():
    plants = [{"longitude": 22 + n, "frp": 0.6} for n in range(9)]
    past = pd.concat([detections(*daily("2025-08-13", 100, **plant)) for plant in plants])
    rows = detections(*(plant | {"acq_date": "2025-08-15"} for plant in plants))
    arrays = summarise(Pixels.of(past))
    assert arrays["site_pixels"].dtype == np.int8

    inputs = inputs_of(rows, rows, [HistorySummary(arrays, np.unique(schema.days(past)))])
    assert list(inputs["site_days_365d"]) == [100] * 9
    assert list(inputs["site_frp_a_pixel"]) == pytest.approx([0.6] * 9)


def test_where_every_cell_is_busy_a_summary_has_no_more_entries_than_pixels():
    random = np.random.default_rng(0)
    rows = detections(*daily("2025-08-13", 100)).sample(20_000, replace=True, random_state=0)
    longitude, latitude = random.uniform(22, 22.1, (2, len(rows)))
    arrays = summarise(Pixels.of(rows.assign(longitude=longitude, latitude=latitude)))
    assert 0 < len(arrays["site_entries"]) <= len(rows)
